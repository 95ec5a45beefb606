// A tile's window is 4 by 4 and moves by 2, so a patch for that window holds each of its 16
// elements as a line. Their transforms are 16 planes, each of which is multiplied by a matrix of
// transformed weights, and the 16 products are transformed back.
#include "cpu/convolution/winograd.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/dtype_traits.h"
#include "core/parallel.h"
#include "cpu/convolution/patch.h"

namespace argand::cpu::convolution {
namespace {

constexpr int planes = 16;
// A box has about this many registers of tiles. Its patch holds a few channels at a time, so that
// it stays in the first cache, and a strip is the results whose sums are transformed back together.
constexpr int64_t box_registers = 8, most_patch_channels = 16, most_strip_rows = 64;

// The same pass, with a tile at each place.
Pass in_tiles(Pass pass) {
  for (const int i : {row_axis, column_axis}) {
    Axis& axis = pass.axes[i];
    const int64_t first = std::min(axis.taps.front().shift, axis.taps.back().shift);
    axis.taps = {{first, 0}, {first + 1, 0}, {first + 2, 0}, {first + 3, 0}};
    axis.source_stride = axis.target_stride = 2;
  }
  return pass;
}

// A slice is one place along the axes before the rows: an image, or one layer of a volume.
Pass one_slice(Pass pass, int64_t slice) {
  const Position place = position_of(slice, {1, 1, pass.axes[0].places(), pass.axes[1].places()});
  for (int i = 0; i < row_axis; ++i) {
    Axis& axis = pass.axes[i];
    pass.target += place[2 + i] * axis.target_bytes;
    axis.target_length = 1;
    for (Tap& tap : axis.taps) tap.shift += place[2 + i] * axis.source_stride;
  }
  return pass;
}

struct TilePlan {
  TilePlan(const Pass& direct, const Weights& given_weights);

  void transform_weights(const Pass& direct) const;

  const Pass pass;
  const Weights& weights;
  WinogradKernels kernels;
  // The taps along the axes before the rows count as more channels.
  int64_t layers;
  int64_t patch_channels, strip_rows;
  PatchLayout layout;
  int64_t patches, task_results;
  // The transformed weights are [groups, planes, results, layers, channels].
  int64_t layer_bytes, weight_plane;
  detail::Scratch factors;
  int64_t line_stride;
  std::vector<int64_t> row_offsets, window_offsets;
  std::vector<TermOffsets> terms;
};

TilePlan::TilePlan(const Pass& direct, const Weights& given_weights)
    : pass(in_tiles(direct)),
      weights(given_weights),
      kernels(ARGAND_ACTIVE(winograd_kernels)(is_complex(pass.dtype))),
      layers(pass.taps() / planes),
      patch_channels(even_piece(pass.channels, most_patch_channels)),
      strip_rows(even_piece(pass.results, most_strip_rows, line_tile_rows)),
      layout(pass, box_registers * pass.kernels.register_bytes / 4, INT32_MAX, 1),
      patches(layout.box_count() * pass.groups),
      task_results(results_of_a_task(pass, patches)),
      layer_bytes(rounded_up(pass.channels * pass.element, pass.kernels.register_bytes)),
      weight_plane(odd_lines(pass.results * layers * layer_bytes)),
      factors(pass.groups * planes * weight_plane),
      // A row's last register may reach past the last tile.
      line_stride(odd_lines((layout.box(0).rows * layout.box(0).columns - 1) * pass.element +
                            pass.kernels.register_bytes)) {
  for (int64_t row = 0; row < strip_rows; ++row) row_offsets.push_back(row * layers * layer_bytes);
  for (int64_t tap = 0; tap < pass.taps(); ++tap)
    window_offsets.push_back(layout.line_offset(position_of(tap, pass.tap_counts())));
  for (int64_t layer = 0; layer < layers; ++layer) {
    for (int64_t channel = 0; channel < pass.channels; ++channel)
      terms.push_back(
          {layer * layer_bytes + channel * pass.element, std::ssize(terms) * line_stride});
  }
  transform_weights(direct);
}

void TilePlan::transform_weights(const Pass& direct) const {
  constexpr int64_t window = 9, grain_channels = 4096;
  // The transposed pass meets the taps in the opposite order.
  const std::vector<Tap>& taps = direct.axes[column_axis].taps;
  const bool reversed = taps.front().shift > taps.back().shift;
  const int64_t stride = odd_lines(layer_bytes);
  const auto transform = [&](int64_t begin, int64_t end) {
    std::vector<std::byte> by_tap(window * stride);
    for (int64_t row = begin; row < end; ++row) {
      const int64_t group = row / pass.results, result = row % pass.results;
      for (int64_t layer = 0; layer < layers; ++layer) {
        const std::byte* from = weights.data + group * weights.group + result * weights.result +
                                layer * window * pass.element;
        copy_elements({from, 0, pass.element, weights.channel},
                      {by_tap.data(), 0, stride, pass.element}, {1, window, pass.channels},
                      pass.element);
        kernels.transform_weights(by_tap.data() + (reversed ? (window - 1) * stride : 0),
                                  reversed ? -stride : stride,
                                  factors.as<std::byte>() + group * planes * weight_plane +
                                      (result * layers + layer) * layer_bytes,
                                  weight_plane, layer_bytes);
      }
    }
  };
  detail::parallel_for(pass.groups * pass.results, grain_channels / pass.channels + 1, transform);
}

// One thread's memory, and its work on a task.
class TileWorker {
 public:
  explicit TileWorker(const TilePlan& plan)
      : plan_(plan),
        pass_(plan.pass),
        patch_(plan.layout, plan.patch_channels),
        source_plane_(odd_lines(std::ssize(plan.terms) * plan.line_stride)),
        sums_plane_(odd_lines(plan.strip_rows * plan.line_stride)),
        pitch_(2 * rounded_up(plan.layout.box(0).columns * pass_.element,
                              pass_.kernels.register_bytes)),
        image_bytes_(odd_lines(2 * plan.layout.box(0).rows * pitch_)),
        source_(planes * source_plane_),
        sums_(planes * sums_plane_),
        images_(2 * plan.strip_rows * image_bytes_) {}

  // Gives false if a result is not finite.
  bool run(int64_t box_number, int64_t group, int64_t first_result) {
    const Box box = plan_.layout.box(box_number);
    if (filled_ != std::pair(box_number, group)) fill(box, group);
    filled_ = {box_number, group};
    bool finite = true;
    const int64_t end = std::min(first_result + plan_.task_results, pass_.results);
    for (int64_t result = first_result; result < end; result += plan_.strip_rows) {
      const int64_t count = std::min(plan_.strip_rows, end - result);
      multiply(box, group, result, count);
      finite &= write(box, group * pass_.results + result, count);
    }
    return finite;
  }

 private:
  void fill(const Box& box, int64_t group) {
    for (int64_t first = 0; first < pass_.channels; first += plan_.patch_channels) {
      const int64_t count = std::min(plan_.patch_channels, pass_.channels - first);
      patch_.fill(box, group * pass_.channels + first, count);
      for (int64_t layer = 0; layer < plan_.layers; ++layer) {
        std::byte* lines =
            source_.as<std::byte>() + (layer * pass_.channels + first) * plan_.line_stride;
        plan_.kernels.transform_source(
            {lines, source_plane_, plan_.line_stride, count, box.rows, box.columns * pass_.element,
             plan_.layout.channel_bytes(), plan_.layout.pitch()},
            patch_.data(), &plan_.window_offsets[layer * planes]);
      }
    }
  }

  void multiply(const Box& box, int64_t group, int64_t result, int64_t count) const {
    constexpr int64_t second_cache = 256 << 10;
    const int64_t depth = std::ssize(plan_.terms), block = even_piece(depth, block_terms);
    const int64_t row_bytes = plan_.layers * plan_.layer_bytes;
    const int64_t line =
        rounded_up(box.rows * box.columns * pass_.element, pass_.kernels.register_bytes);
    const int64_t tiles = pieces_of(depth, block) * pass_.kernels.tiles_in(count * line);
    const std::byte* factors =
        plan_.factors.as<std::byte>() + group * planes * plan_.weight_plane + result * row_bytes;
    for (int plane = 0; plane < planes; ++plane, factors += plan_.weight_plane) {
      Upcoming next;
      if (plane + 1 < planes && planes * plan_.weight_plane > second_cache)
        next =
            upcoming({factors + plan_.weight_plane, 0, 0, 1}, {1, 1, count * row_bytes}, 1, tiles);
      for (int64_t done = 0; done < depth; done += block) {
        pass_.kernels.sum_lines({.factors = factors,
                                 .lines = source_.as<std::byte>() + plane * source_plane_,
                                 .out = sums_.as<std::byte>() + plane * sums_plane_,
                                 .row_offsets = plan_.row_offsets.data(),
                                 .terms = &plan_.terms[done],
                                 .rows = count,
                                 .term_count = std::min(block, depth - done),
                                 .line_bytes = line,
                                 .out_row = plan_.line_stride,
                                 .accumulate = done > 0,
                                 .upcoming = &next,
                                 .upcoming_count = 1});
      }
    }
  }

  bool write(const Box& box, int64_t first_channel, int64_t count) const {
    std::byte* images = images_.as<std::byte>();
    const std::byte* bias = plan_.weights.bias;
    const bool finite =
        plan_.kernels.transform_sums({sums_.as<std::byte>(), sums_plane_, plan_.line_stride, count,
                                      box.rows, box.columns * pass_.element, image_bytes_, pitch_},
                                     bias ? bias + first_channel * pass_.element : nullptr, images);
    if (detail::is_low_precision(pass_.dtype)) {
      std::byte* rounded = images + plan_.strip_rows * image_bytes_;
      store_rounded(pass_, images, rounded, count * image_bytes_ / pass_.element);
      images = rounded;
    }
    int64_t offset = first_channel * pass_.target_channel_bytes;
    for (int i = 0; i < axis_count; ++i)
      offset += box.first[i] * pass_.axes[i].target_stride * pass_.axes[i].target_bytes;
    const Axis &down = pass_.axes[row_axis], &across = pass_.axes[column_axis];
    const int64_t size = itemsize(pass_.dtype), shrink = pass_.element / size;
    copy_elements(
        {images, image_bytes_ / shrink, pitch_ / shrink, size},
        {pass_.target + offset, pass_.target_channel_bytes, down.target_bytes, across.target_bytes},
        {count, std::min(2 * box.rows, down.target_length - 2 * box.first[row_axis]),
         std::min(2 * box.columns, across.target_length - 2 * box.first[column_axis])},
        size);
    return finite;
  }

  const TilePlan& plan_;
  const Pass& pass_;
  Patch patch_;
  int64_t source_plane_, sums_plane_, pitch_, image_bytes_;
  detail::Scratch source_, sums_, images_;
  // The box and the group whose transforms `source_` holds.
  std::pair<int64_t, int64_t> filled_{-1, -1};
};

}  // namespace

bool suits_winograd(const Pass& pass) {
  // With fewer channels, transforming the images costs what the products save. With fewer places,
  // transforming the weights does.
  constexpr int64_t least_channel_bytes = 64, least_side = 6, least_places = 100;
  const Axis &down = pass.axes[row_axis], &across = pass.axes[column_axis];
  const auto fits = [=](const Axis& axis, int64_t weight_step) {
    return axis.taps.size() == 3 && axis.source_stride == 1 && axis.weight_step == weight_step &&
           std::abs(axis.taps[1].shift - axis.taps[0].shift) == 1 && axis.places() >= least_side;
  };
  return detail::real_dtype(detail::compute_dtype(pass.dtype)) == DType::float32 &&
         std::ranges::all_of(pass.axes, [](const Axis& axis) { return axis.target_stride == 1; }) &&
         fits(down, 3) && fits(across, 1) && down.places() * across.places() >= least_places &&
         std::min(pass.channels, pass.results) * pass.element >= least_channel_bytes;
}

void write_winograd_images(const Pass& pass, const Weights& weights) {
  const TilePlan plan(pass, weights);
  std::vector<std::atomic<bool>> spoiled(pass.axes[0].places() * pass.axes[1].places());
  const int64_t shares = pieces_of(pass.results, plan.task_results), tasks = plan.patches * shares;
  detail::parallel_for(tasks, pass.grain(tasks), [&](int64_t begin, int64_t end) {
    TileWorker worker(plan);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t box = task / shares / pass.groups;
      if (!worker.run(box, task / shares % pass.groups, task % shares * plan.task_results))
        spoiled[box / plan.layout.boxes_in_image()] = true;
    }
  });
  // The transforms subtract, so an infinity comes out as NaN, and they can overflow by themselves.
  for (int64_t slice = 0; slice < std::ssize(spoiled); ++slice) {
    if (spoiled[slice]) write_images(one_slice(pass, slice), weights);
  }
}

}  // namespace argand::cpu::convolution
