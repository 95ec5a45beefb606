// The kernels of pooling. A padded image is staged as one plane for each phase of the strides, so
// that the same element of successive windows lies in successive places. All of its windows are
// then one contiguous run, with a few spare ones at the end of each row.
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/copy.h"
#include "cpu/gemm/product.h"
#include "cpu/loops.h"
#include "cpu/nn/channel_pooling.h"
#include "cpu/nn/pooling_kernels.h"
#include "generated/cpu.h"
#include "meta/layers.h"

namespace argand::cpu {
namespace {

// How a pooling is cut into tasks: each has one image's channel, or some that lie side by side.
struct PoolingTasks {
  PoolingTasks(const Shape& listed, const Shape& image)
      : pooling(listed, image),
        shape(image),
        channel_axis(pooling.axis == 1 ? 3 : 1),
        depth(channel_axis == 3 ? std::min<int64_t>(image[3], max_lanes) : 1),
        per_image(divide_up(image[channel_axis], depth)) {
    for (int i = 0; i < 2; ++i) {
      const meta::Sweep& sweep = pooling.sweeps[i];
      plane[i] = divide_up(sweep.before + image[pooling.axis + i] + sweep.after, sweep.stride);
    }
    for (int64_t i = 0; i < pooling.size[0]; ++i) {
      for (int64_t j = 0; j < pooling.size[1]; ++j) offsets.push_back(place_of(i, j));
    }
  }

  // Where a pixel of the padded image is staged.
  int64_t place_of(int64_t row, int64_t column) const {
    const int64_t down = pooling.sweeps[0].stride, across = pooling.sweeps[1].stride;
    const int64_t phase = row % down * across + column % across;
    return ((phase * plane[0] + row / down) * plane[1] + column / across) * depth;
  }
  int64_t staged_size() const {
    return pooling.sweeps[0].stride * pooling.sweeps[1].stride * plane[0] * plane[1] * depth +
           max_lanes;
  }
  int64_t windows() const {
    return ((pooling.pooled[pooling.axis] - 1) * plane[1] + pooling.pooled[pooling.axis + 1]) *
           depth;
  }

  meta::Pooling pooling;
  Shape shape;
  int64_t channel_axis, depth, per_image, plane[2] = {};
  std::vector<int64_t> offsets;
};

// One thread's copy of a task's part of a tensor: of the image, or of the pooled result.
template <class C> class StagedImage {
 public:
  StagedImage(const PoolingTasks& tasks, const Tensor& x, bool pooled, C padding)
      : tasks_(tasks),
        data_(static_cast<std::byte*>(x.raw_data())),
        dtype_(x.dtype()),
        stager_(x.dtype()),
        strides_(x.strides()),
        rows_(x.shape()[tasks.pooling.axis]),
        columns_(x.shape()[tasks.pooling.axis + 1]),
        values_(pooled ? tasks.windows() + max_lanes : tasks.staged_size(), padding) {
    for (int64_t& stride : strides_) stride *= itemsize(dtype_);
    const auto [down, across] = pooled ? std::array<meta::Sweep, 2>() : tasks.pooling.sweeps;
    steps_ = {down.stride, across.stride};
    for (int64_t i = 0; i < std::min(down.stride, rows_); ++i) {
      for (int64_t j = 0; j < std::min(across.stride, columns_); ++j) {
        phases_.push_back({i, j, divide_up(rows_ - i, down.stride),
                           divide_up(columns_ - j, across.stride),
                           pooled ? 0 : tasks.place_of(i + down.before, j + across.before)});
      }
    }
  }

  C* data() { return values_.data(); }
  void fill(C value) { std::ranges::fill(values_, value); }

  // Sets the pixels, and leaves the padding.
  void fill_pixels(C value) {
    for (const Phase& phase : phases_) {
      for (int64_t row = 0; row < phase.rows; ++row)
        std::fill_n(data() + phase.place + row * tasks_.plane[1] * tasks_.depth,
                    phase.columns * tasks_.depth, value);
    }
  }

  void read(int64_t task) {
    const Target image = image_of(task);
    for (const Phase& phase : phases_)
      stager_.stage(pixels(image, phase).as_source(), staged(phase),
                    extent(phase.rows, phase.columns, task));
  }

  void write(int64_t task) {
    const Target image = image_of(task);
    const bool narrows = dtype_ != dtype_of<C>;
    const Target wide = narrows ? wide_.dense({rows_, columns_, tasks_.depth}, sizeof(C)) : image;
    for (const Phase& phase : phases_) {
      const Target to = pixels(wide, phase), from = staged(phase);
      const Extent size = extent(phase.rows, phase.columns, task);
      for (int64_t n = 0; n < size.count; ++n) {
        copy_block(to.at(n, 0, 0).data, {to.row, to.column}, from.at(n, 0, 0).data,
                   {from.row, from.column}, size.rows, size.columns, sizeof(C));
      }
    }
    if (narrows)
      stager_.narrow(as_matrices(wide).as_source(), as_matrices(image),
                     extent(rows_, columns_, task));
  }

 private:
  // Its first pixel in the image, how many it has, and where that pixel is staged.
  struct Phase {
    int64_t row, column, rows, columns, place;
  };

  // By row, column and channel.
  Target image_of(int64_t task) const {
    const int64_t axis = tasks_.pooling.axis, channel = strides_[tasks_.channel_axis];
    return {data_ + task / tasks_.per_image * strides_[0] +
                task % tasks_.per_image * tasks_.depth * channel,
            strides_[axis], strides_[axis + 1], channel};
  }
  // With one channel, the moves run along the columns.
  Target as_matrices(Target image) const {
    return tasks_.depth > 1 ? image : Target{image.data, 0, image.batch, image.row};
  }
  Extent extent(int64_t rows, int64_t columns, int64_t task) const {
    if (tasks_.depth == 1) return {1, rows, columns};
    return {rows, columns,
            std::min(tasks_.depth, tasks_.shape[3] - task % tasks_.per_image * tasks_.depth)};
  }
  Target pixels(Target image, const Phase& phase) const {
    return as_matrices({image.at(phase.row, phase.column, 0).data, image.batch * steps_[0],
                        image.row * steps_[1], image.column});
  }
  Target staged(const Phase& phase) {
    const int64_t pixel = tasks_.depth * sizeof(C);
    return as_matrices({reinterpret_cast<std::byte*>(data() + phase.place), tasks_.plane[1] * pixel,
                        pixel, sizeof(C)});
  }

  const PoolingTasks& tasks_;
  std::byte* data_;
  DType dtype_;
  Stager stager_;
  Shape strides_;
  int64_t rows_, columns_;
  std::array<int64_t, 2> steps_{};
  std::vector<C> values_;
  std::vector<Phase> phases_;
  Buffer wide_;
};

// Calls body.operator()<C>(tasks, kernels, begin, end), where C is the type that `image` computes
// in.
template <class Body>
void share_pooling(const Shape& pooling, const Tensor& image, const Body& body) {
  const PoolingTasks tasks(pooling, image.shape());
  const DType computed = detail::compute_dtype(image.dtype());
  const PoolingKernels kernels = ARGAND_ACTIVE(pooling_kernels)(computed);
  // Each range fills its own padding, which takes a few tasks to pay for.
  const int64_t count = image.shape()[0] * tasks.per_image;
  const int64_t grain = std::max((1 << 15) / tasks.staged_size() + 1, count / 64);
  detail::parallel_for(count, grain, [&](int64_t begin, int64_t end) {
    if (computed == DType::float64)
      return body.template operator()<double>(tasks, kernels, begin, end);
    body.template operator()<float>(tasks, kernels, begin, end);
  });
}

PooledRun pooled_run(const PoolingTasks& tasks, void* image, void* pooled) {
  return {tasks.offsets.data(), std::ssize(tasks.offsets), tasks.windows(), image, pooled};
}

void pool(const Tensor& x, const Shape& pooling, const Tensor& out, bool largest) {
  if (pools_by_channel(x, pooling)) return pool_by_channel(x, pooling, out, largest);
  share_pooling(
      pooling, x,
      [&]<class C>(const PoolingTasks& tasks, const PoolingKernels& kernels, int64_t begin,
                   int64_t end) {
        StagedImage<C> image(tasks, x, false, largest ? -INFINITY : 0), pooled(tasks, out, true, 0);
        for (int64_t task = begin; task < end; ++task) {
          image.read(task);
          (largest ? kernels.largest : kernels.sum)(pooled_run(tasks, image.data(), pooled.data()));
          pooled.write(task);
        }
      });
}

}  // namespace

// Large windows, and long strides over a small image, leave few windows to fill the lanes, and are
// better as reductions.
bool suits_pooling(const Tensor& x, const Shape& pooling) {
  constexpr int64_t short_stride = 4, longest_stride = 12, enough_windows = 32;
  if (!is_floating_point(x.dtype()) || x.size() == 0 || x.ndim() != 4 || pooling.size() != 9 ||
      std::max(pooling[1], pooling[5]) > largest_window)
    return false;
  const int64_t stride = std::max(pooling[2], pooling[6]);
  if (stride <= short_stride || pools_by_channel(x, pooling)) return true;
  const int64_t pixels = x.shape()[2] * x.shape()[pooling[0] == 1 ? 1 : 3];
  return stride <= longest_stride && pixels >= enough_windows * stride * stride;
}

void max_pool_kernel(const DeviceContext& /*context*/, const Tensor& x, const Shape& pooling,
                     const Tensor& out) {
  pool(x, pooling, out, true);
}

void sum_pool_kernel(const DeviceContext& /*context*/, const Tensor& x, const Shape& pooling,
                     const Tensor& out) {
  pool(x, pooling, out, false);
}

void max_pool_backward_kernel(const DeviceContext& context, const Tensor& grad, const Tensor& x,
                              const Shape& pooling, const Tensor& out) {
  if (pools_by_channel(x, pooling))
    return spread_by_channel(dense(context, grad, grad.dtype()), x, pooling, out);
  share_pooling(pooling, x,
                [&]<class C>(const PoolingTasks& tasks, const PoolingKernels& kernels,
                             int64_t begin, int64_t end) {
                  StagedImage<C> image(tasks, x, false, -INFINITY), inside(tasks, x, false, 0),
                      sums(tasks, out, false, 0);
                  StagedImage<C> pooled(tasks, grad, true, 0), shares(tasks, grad, true, 0);
                  inside.fill_pixels(1);
                  const PooledRun run = pooled_run(tasks, image.data(), pooled.data());
                  for (int64_t task = begin; task < end; ++task) {
                    image.read(task);
                    shares.read(task);
                    kernels.largest(run);
                    kernels.spread_to_largest(run, inside.data(), shares.data(), sums.data());
                    sums.write(task);
                    sums.fill(0);
                  }
                });
}

void sum_pool_transposed_kernel(const DeviceContext& context, const Tensor& x, const Shape& pooling,
                                const Shape& /*shape*/, const Tensor& out) {
  if (pools_by_channel(out, pooling))
    return spread_by_channel(dense(context, x, x.dtype()), Tensor(), pooling, out);
  share_pooling(pooling, out,
                [&]<class C>(const PoolingTasks& tasks, const PoolingKernels& kernels,
                             int64_t begin, int64_t end) {
                  StagedImage<C> sums(tasks, out, false, 0), pooled(tasks, x, true, 0);
                  for (int64_t task = begin; task < end; ++task) {
                    pooled.read(task);
                    kernels.spread(pooled_run(tasks, sums.data(), pooled.data()));
                    sums.write(task);
                    sums.fill(0);
                  }
                });
}

}  // namespace argand::cpu
