// grid_sample and its gradients. Each finds the samples around a block of points once, and then
// takes the channels a few at a time.
#include <cmath>

#include "core/parallel.h"
#include "cpu/backend.h"
#include "generated/cpu.h"

namespace argand::cpu {
namespace {

constexpr int64_t block_points = 256;

// Where a coordinate lies along one axis of the images.
struct GridPlace {
  int64_t below;
  // The weight of the next sample, and its derivative with respect to the coordinate.
  double share, slope;
};

struct GridRule {
  GridRule(bool is_nearest, const std::string& padding, bool align_corners)
      : nearest(is_nearest),
        reflects(padding == "reflection"),
        aligned(align_corners),
        margin(padding == "zeros" ? 2 : 0) {}

  GridPlace place_of(double coordinate, int64_t length) const {
    const auto last = static_cast<double>(length - 1);
    const double half = (aligned ? last : last + 1) / 2;
    double slope = half;
    if (reflects) {
      const double turn = coordinate + 1 - 4 * std::floor((coordinate + 1) / 4) - 2;
      coordinate = 1 - std::abs(turn);
      slope *= (turn < 0) - (turn > 0);
    }
    double place = coordinate * half + last / 2;
    if (!(place > -margin && place < last + margin)) [[unlikely]] {
      if (std::isnan(place)) return {-2, place, 0};
      place = std::clamp(place, -margin, last + margin), slope = 0;
    }
    if (nearest) return {std::lrint(place), 0, 0};
    auto below = static_cast<int64_t>(place);
    below -= static_cast<double>(below) > place;
    return {below, place - static_cast<double>(below), slope};
  }

  bool nearest, reflects, aligned;
  double margin;
};

// R is the type of an element's parts. Corners is 1 for the nearest sample, and else 2^axes.
template <class R, int Parts, int Corners> class GridSampler {
 public:
  GridSampler(const Shape& images, const Tensor& grid, const GridRule& rule)
      : lengths_(images.begin() + 2, images.end()),
        batch_(images[0]),
        channels_(images[1]),
        plane_(detail::element_count(lengths_)),
        points_(grid.size() / (batch_ * std::ssize(lengths_))),
        grid_(static_cast<const double*>(grid.raw_data())),
        rule_(rule) {}

  void sample(const Tensor& x, const Tensor& out) const {
    for_each_block([&](const Block& block) {
      for_channels(0, channels_, [&]<int Count>(int64_t channel) {
        const R* images = image_in(x, block, channel);
        R* results = values_in(out, block, channel);
        for (int64_t q = 0; q < block.count; ++q) {
          R sums[Count * Parts] = {};
#pragma GCC unroll 8
          for (int k = 0; k < Corners; ++k) {
            const int64_t offset = block.corners[q][k].offset;
            const R weight = block.corners[q][k].weight;
            if (offset < 0) [[unlikely]] {
              // A weight that is NaN spreads.
              for_parts<Count>([&](int i, int, int) { sums[i] += 0 * weight; });
              continue;
            }
            for_parts<Count>([&](int i, int c, int p) {
              sums[i] += weight * images[(c * plane_ + offset) * Parts + p];
            });
          }
          for_parts<Count>(
              [&](int i, int c, int p) { results[(c * points_ + q) * Parts + p] = sums[i]; });
        }
      });
    });
  }

  // Each image is added to by one thread, in the order of the points.
  void spread(const Tensor& grad, const Tensor& out) const {
    std::memset(out.raw_data(), 0, out.size() * Parts * sizeof(R));
    const int64_t count = batch_ * channels_;
    const int64_t grain = std::max((1 << 14) / points_ + 1, count / get_num_threads());
    detail::parallel_for(count, grain, [&](int64_t begin, int64_t end) {
      Block block;
      for (int64_t n = begin / channels_; n * channels_ < end; ++n) {
        for (int64_t first = 0; first < points_; first += block_points) {
          find(block, n, first);
          for_channels(std::max<int64_t>(begin - n * channels_, 0),
                       std::min(end - n * channels_, channels_), [&]<int Count>(int64_t channel) {
                         spread_block<Count>(block, values_in(grad, block, channel),
                                             image_in(out, block, channel));
                       });
        }
      }
    });
  }

  void find_slopes(const Tensor& grad, const Tensor& x, const Tensor& out) const {
    for_each_block([&](const Block& block) {
      double aligned[block_points][Corners] = {};
      for_channels(0, channels_, [&]<int Count>(int64_t channel) {
        const R *images = image_in(x, block, channel), *pulls = values_in(grad, block, channel);
        for (int64_t q = 0; q < block.count; ++q) {
#pragma GCC unroll 8
          for (int k = 0; k < Corners; ++k) {
            const int64_t offset = block.corners[q][k].offset;
            if (offset < 0) continue;
            R sum = 0;
            for_parts<Count>([&](int, int c, int p) {
              sum +=
                  pulls[(c * points_ + q) * Parts + p] * images[(c * plane_ + offset) * Parts + p];
            });
            aligned[q][k] += sum;
          }
        }
      });
      double* slopes = static_cast<double*>(out.raw_data()) + block.number(points_) * Axes;
      for (int64_t q = 0; q < block.count; ++q) {
        for (int axis = 0; axis < Axes; ++axis)
          slopes[(q + 1) * Axes - 1 - axis] = slope_along(axis, block.places[q], aligned[q]);
      }
    });
  }

 private:
  static constexpr int Axes = std::countr_zero(unsigned{Corners});

  struct Block {
    int64_t sample, first, count;
    // The offset is negative outside the image.
    struct {
      int64_t offset;
      R weight;
    } corners[block_points][Corners];
    GridPlace places[block_points][std::max(Axes, 1)];

    int64_t number(int64_t points) const { return sample * points + first; }
  };

  // Bit i of a corner's number says whether it is the later sample along axis i.
  void find(Block& block, int64_t sample, int64_t first) const {
    block.sample = sample, block.first = first;
    block.count = std::min(block_points, points_ - first);
    const int64_t axes = Axes > 0 ? Axes : std::ssize(lengths_);
    const GridRule rule = rule_;
    for (int64_t q = 0; q < block.count; ++q) {
      const double* point = grid_ + (block.number(points_) + q) * axes;
      int64_t offsets[Corners] = {}, outside[Corners] = {};
      R weights[Corners];
      std::fill_n(weights, Corners, 1);
#pragma GCC unroll 3
      for (int axis = 0; axis < axes; ++axis) {
        const int64_t length = lengths_[axis];
        const GridPlace place = rule.place_of(point[axes - 1 - axis], length);
        if constexpr (Axes > 0) block.places[q][axis] = place;
        const auto share = static_cast<R>(place.share);
#pragma GCC unroll 8
        for (int k = 0; k < Corners; ++k) {
          const int64_t side = k >> axis & 1, own = place.below + side;
          offsets[k] = offsets[k] * length + own;
          outside[k] |= own | (length - 1 - own);
          weights[k] *= side ? share : 1 - share;
        }
      }
#pragma GCC unroll 8
      for (int k = 0; k < Corners; ++k)
        block.corners[q][k] = {offsets[k] | outside[k] >> 63, weights[k]};
    }
  }

  template <int Count> void spread_block(const Block& block, const R* values, R* images) const {
    for (int64_t q = 0; q < block.count; ++q) {
      R own[Count * Parts];
      for_parts<Count>(
          [&](int i, int c, int p) { own[i] = values[(c * points_ + q) * Parts + p]; });
#pragma GCC unroll 8
      for (int k = 0; k < Corners; ++k) {
        const int64_t offset = block.corners[q][k].offset;
        const R weight = block.corners[q][k].weight;
        if (offset < 0) continue;
        for_parts<Count>([&](int i, int c, int p) {
          images[(c * plane_ + offset) * Parts + p] += weight * own[i];
        });
      }
    }
  }

  static double slope_along(int axis, const GridPlace* places, const double* aligned) {
    if (places[axis].slope == 0) return 0;
    double total = 0;
#pragma GCC unroll 8
    for (int k = 0; k < Corners; ++k) {
      double term = k >> axis & 1 ? aligned[k] : -aligned[k];
      for (int other = 0; other < Axes; ++other) {
        if (other != axis) term *= k >> other & 1 ? places[other].share : 1 - places[other].share;
      }
      total += term;
    }
    return total * places[axis].slope;
  }

  template <class Body> void for_each_block(const Body& body) const {
    const int64_t blocks = (points_ + block_points - 1) / block_points;
    detail::parallel_for(batch_ * blocks, 32 / (channels_ + 4) + 1,
                         [&](int64_t begin, int64_t end) {
                           Block block;
                           for (int64_t i = begin; i < end; ++i) {
                             find(block, i / blocks, i % blocks * block_points);
                             body(block);
                           }
                         });
  }

  // Four channels share each load of an offset and a weight.
  template <class Body> static void for_channels(int64_t begin, int64_t end, const Body& body) {
    for (; begin + 4 <= end; begin += 4) body.template operator()<4>(begin);
    for (; begin < end; ++begin) body.template operator()<1>(begin);
  }

  // Calls body(number, channel, part).
  template <int Count, class Body> static void for_parts(const Body& body) {
#pragma GCC unroll 8
    for (int i = 0; i < Count * Parts; ++i) body(i, i / Parts, i % Parts);
  }

  R* image_in(const Tensor& x, const Block& block, int64_t channel) const {
    return static_cast<R*>(x.raw_data()) + (block.sample * channels_ + channel) * plane_ * Parts;
  }
  R* values_in(const Tensor& y, const Block& block, int64_t channel) const {
    return static_cast<R*>(y.raw_data()) +
           ((block.sample * channels_ + channel) * points_ + block.first) * Parts;
  }

  Shape lengths_;
  int64_t batch_, channels_, plane_, points_;
  const double* grid_;
  GridRule rule_;
};

template <class Body> void with_sampler(const DeviceContext& context, const Shape& images,
                                        DType dtype, const Tensor& grid, const GridRule& rule,
                                        const Body& body) {
  const Tensor points = dense(context, grid, DType::float64);
  detail::visit_dtype(dtype, [&]<class T>() {
    using R = detail::RealType<T>;
    if constexpr (std::is_floating_point_v<R>) {
      constexpr int parts = detail::is_complex_type<T> ? 2 : 1;
      if (rule.nearest) return body(GridSampler<R, parts, 1>(images, points, rule));
      if (images.size() == 4) return body(GridSampler<R, parts, 4>(images, points, rule));
      body(GridSampler<R, parts, 8>(images, points, rule));
    }
  });
}

}  // namespace

// Signals are rare enough to be left to the composite.
bool suits_grid_sampling(const Tensor& x) {
  return x.ndim() > 3 && x.size() > 0 && is_inexact(x.dtype()) &&
         x.dtype() == detail::compute_dtype(x.dtype());
}

bool sample_grid_slopes_accepts(const Tensor& x, bool nearest) {
  return !nearest && suits_grid_sampling(x);
}

void sample_grid_kernel(const DeviceContext& context, const Tensor& x, const Tensor& grid,
                        bool nearest, const std::string& padding, bool align_corners,
                        const Tensor& out) {
  const Tensor images = dense(context, x, x.dtype());
  with_sampler(context, x.shape(), x.dtype(), grid, {nearest, padding, align_corners},
               [&](const auto& sampler) { sampler.sample(images, out); });
}

void sample_grid_transposed_kernel(const DeviceContext& context, const Tensor& grad,
                                   const Tensor& grid, bool nearest, const std::string& padding,
                                   bool align_corners, const Tensor& out) {
  const Tensor values = dense(context, grad, grad.dtype());
  with_sampler(context, out.shape(), out.dtype(), grid, {nearest, padding, align_corners},
               [&](const auto& sampler) { sampler.spread(values, out); });
}

void sample_grid_slopes_kernel(const DeviceContext& context, const Tensor& grad, const Tensor& x,
                               const Tensor& grid, const std::string& padding, bool align_corners,
                               const Tensor& out) {
  const Tensor values = dense(context, grad, x.dtype()), images = dense(context, x, x.dtype()),
               slopes = detail::new_tensor(out.shape(), DType::float64);
  with_sampler(context, x.shape(), x.dtype(), grid, {false, padding, align_corners},
               [&](const auto& sampler) { sampler.find_slopes(values, images, slopes); });
  plan::Program program;
  program.finish(program.input(slopes), out.dtype());
  run_program(context, program, out);
}

}  // namespace argand::cpu
