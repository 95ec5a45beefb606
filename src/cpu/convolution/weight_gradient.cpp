// Each element of the gradient is a sum over all places, of the source at one tap times the target.
// Where a group has enough results to fill vectors, those run along the results, and the elements
// of the patch are broadcast. Otherwise, as in a depthwise convolution, they run along the places.
#include "cpu/convolution/weight_gradient.h"

#include <algorithm>
#include <cstring>

#include "core/dtype_traits.h"
#include "core/parallel.h"
#include "cpu/convolution/patch.h"

namespace argand::cpu::convolution {
namespace {

// A task sums one block of the gradient over one slab, which is a run of boxes. The slabs' sums are
// added pairwise at the end.
struct GradientPlan {
  explicit GradientPlan(const Pass& given);

  int64_t block_count() const { return product_of(block_counts); }

  const Pass& pass;
  int64_t taps;
  bool along_places;
  // The size of a block.
  int64_t groups, results, channels;
  Position block_counts;
  PatchLayout layout;
  int64_t slabs = 1;
  // For each channel of a block and each tap, in the weight's order: where its line starts.
  std::vector<int64_t> row_offsets;
};

// A block's sums, its patch and its part of the target share the second cache.
constexpr int64_t block_rows = 288, block_result_bytes = 512, block_places = 256;
constexpr int64_t block_patch_bytes = 160 << 10;

GradientPlan::GradientPlan(const Pass& given)
    : pass(given),
      taps(pass.taps()),
      along_places(pass.results * pass.element < pass.kernels.register_bytes || pass.results == 1),
      groups(along_places ? groups_at_once(pass) : 1),
      results(even_piece(pass.results, block_result_bytes / pass.element,
                         2 * cache_line / pass.element)),
      channels(groups > 1 ? pass.channels
                          : even_piece(pass.channels, std::max<int64_t>(block_rows / taps, 1),
                                       line_tile_rows)),
      block_counts{1, pieces_of(pass.groups, groups), pieces_of(pass.results, results),
                   pieces_of(pass.channels, channels)},
      layout(pass, along_places ? places_at_once(pass) : block_places,
             block_patch_bytes / pass.element / (groups * channels)) {
  constexpr int64_t least_slab_places = 512;
  const Box box = layout.box(0);
  const int64_t boxes = layout.box_count();
  slabs = slab_count(boxes, boxes * box.rows * box.columns / least_slab_places, block_count(),
                     pass.groups * pass.results * pass.channels * taps * pass.element);

  row_offsets.resize(channels * taps);
  for (int64_t number = 0; number < taps; ++number) {
    const Position tap = position_of(number, pass.tap_counts());
    row_offsets[pass.weight_index(tap)] = layout.line_offset(tap);
  }
  for (int64_t row = taps; row < channels * taps; ++row)
    row_offsets[row] = row_offsets[row - taps] + layout.channel_bytes();
}

// One thread's memory, and its work on a task.
class GradientWorker {
 public:
  explicit GradientWorker(const GradientPlan& plan)
      : plan_(plan),
        pass_(plan.pass),
        largest_(plan.layout.box(0)),
        patch_(plan.layout, plan.groups * plan.channels),
        line_stride_(odd_lines(plan.along_places ? plan.layout.line_bytes(largest_)
                                                 : plan.results * pass_.element)),
        lines_bytes_(line_stride_ * (plan.along_places ? plan.groups * plan.results
                                                       : largest_.rows * largest_.columns)),
        lines_(widen_ ? 2 * lines_bytes_ : lines_bytes_),
        sums_(plan.along_places ? line_stride_ : plan.channels * plan.taps * line_stride_) {
    std::memset(lines_.as<void>(), 0, widen_ ? 2 * lines_bytes_ : lines_bytes_);
  }

  // `totals` has a dense weight in the compute dtype for each slab.
  void run(int64_t task, std::byte* totals) {
    const int64_t slab = task / plan_.block_count();
    const Position block = position_of(task % plan_.block_count(), plan_.block_counts);
    const int64_t group = block[1] * plan_.groups, result = block[2] * plan_.results;
    const int64_t channel = block[3] * plan_.channels;
    groups_ = std::min(plan_.groups, pass_.groups - group);
    results_ = std::min(plan_.results, pass_.results - result);
    const int64_t channels = std::min(plan_.channels, pass_.channels - channel);
    rows_ = channels * plan_.taps;

    const int64_t result_bytes = pass_.channels * plan_.taps * pass_.element;
    const Target out{totals +
                         ((slab * pass_.groups + group) * pass_.results + result) * result_bytes +
                         channel * plan_.taps * pass_.element,
                     pass_.results * result_bytes, result_bytes, pass_.element};
    if (plan_.along_places) {
      for (int64_t row = 0; row < groups_ * results_; ++row)
        std::memset(out.data + row * out.row, 0, rows_ * pass_.element);
    }
    const int64_t boxes = plan_.layout.box_count();
    const int64_t begin = boxes * slab / plan_.slabs, end = boxes * (slab + 1) / plan_.slabs;
    for (int64_t number = begin; number < end; ++number) {
      const Box box = plan_.layout.box(number);
      patch_.fill(box, group * pass_.channels + channel, groups_ * channels);
      copy_target(box, group * pass_.results + result);
      if (box.rows != listed_.rows || box.columns != listed_.columns) list_places(box);
      plan_.along_places ? add_dots(box, out) : add_sums(number > begin);
    }
    if (!plan_.along_places) {
      copy_elements({sums_.as<std::byte>(), 0, pass_.element, line_stride_}, out,
                    {1, results_, rows_}, pass_.element);
    }
  }

 private:
  // Gives each result a line like the patch's, or else each place a line of results.
  void copy_target(const Box& box, int64_t first_channel) {
    const int64_t size = itemsize(pass_.dtype), stride = line_stride_ / pass_.element * size;
    int64_t offset = first_channel * pass_.target_channel_bytes;
    for (int i = 0; i < axis_count; ++i) offset += box.first[i] * pass_.axes[i].target_bytes;
    Source from{pass_.target + offset, pass_.target_channel_bytes,
                pass_.axes[row_axis].target_bytes, pass_.axes[column_axis].target_bytes};
    std::byte* stored = lines_.as<std::byte>() + (widen_ ? lines_bytes_ : 0);
    Extent extent{groups_ * results_, box.rows, box.columns};
    if (plan_.along_places) {
      copy_elements(from, {stored, stride, plan_.layout.pitch() / pass_.element * size, size},
                    extent, size);
    } else {
      if (from.row == box.columns * from.column) extent = {results_, 1, box.rows * box.columns};
      copy_elements(from, {stored, size, box.columns * stride, stride}, extent, size);
    }
    if (widen_) {
      widen_({stored, 0, 0, size}, {lines_.as<std::byte>(), 0, 0, pass_.element},
             {1, 1, lines_bytes_ / pass_.element});
    }
  }

  // The spare places of a line take no part, so an infinity there reaches no wrong tap.
  void list_places(const Box& box) {
    listed_ = box;
    const int64_t pitch = plan_.layout.pitch();
    if (plan_.along_places) {
      std::memset(mask(), 0, line_stride_);
      for (int64_t row = 0; row < box.rows; ++row)
        std::memset(mask() + row * pitch, 0xff, box.columns * pass_.element);
      return;
    }
    terms_.resize(box.rows * box.columns);
    for (int64_t row = 0, place = 0; row < box.rows; ++row) {
      for (int64_t column = 0; column < box.columns; ++column, ++place)
        terms_[place] = {row * pitch + column * pass_.element, place * line_stride_};
    }
  }

  void add_sums(bool accumulate) const {
    pass_.kernels.sum_lines(
        {.factors = patch_.data(),
         .lines = lines_.as<std::byte>(),
         .out = sums_.as<std::byte>(),
         .row_offsets = plan_.row_offsets.data(),
         .terms = terms_.data(),
         .rows = rows_,
         .term_count = std::ssize(terms_),
         .line_bytes = rounded_up(results_ * pass_.element, pass_.kernels.register_bytes),
         .out_row = line_stride_,
         .accumulate = accumulate,
         .conjugate_factors = true});
  }

  void add_dots(const Box& box, const Target& out) const {
    for (int64_t result = 0; result < results_; ++result) {
      pass_.kernels.dot_lines({.factors = lines_.as<std::byte>() + result * line_stride_,
                               .lines = patch_.data(),
                               .mask = mask(),
                               .out = out.data + result * out.row,
                               .row_offsets = plan_.row_offsets.data(),
                               .rows = rows_,
                               .line_bytes = plan_.layout.line_bytes(box),
                               .groups = groups_,
                               .group_factors = results_ * line_stride_,
                               .group_lines = pass_.channels * plan_.layout.channel_bytes(),
                               .group_out = out.batch});
    }
  }

  // Dot products go straight to the totals, so the memory of the sums holds their mask.
  std::byte* mask() const { return sums_.as<std::byte>(); }

  const GradientPlan& plan_;
  const Pass& pass_;
  MoveKernel widen_ = ARGAND_ACTIVE(move_kernels)(pass_.dtype).widen;
  Box largest_, listed_{};
  Patch patch_;
  int64_t line_stride_, lines_bytes_;
  detail::Scratch lines_, sums_;
  std::vector<TermOffsets> terms_;
  // The size of the current block.
  int64_t groups_ = 0, results_ = 0, rows_ = 0;
};

}  // namespace

void write_weight_gradient(const Pass& given, std::byte* out) {
  // A tile that sums over fewer places spends its time on adding to the block.
  constexpr int64_t small_image = 24;
  const Pass pass = with_long_lines(given, small_image);
  const GradientPlan plan(pass);
  const int64_t count = pass.groups * pass.results * pass.channels * plan.taps;
  const int64_t bytes = count * pass.element;
  const bool direct = plan.slabs == 1 && !detail::is_low_precision(pass.dtype);
  const detail::Scratch memory(direct ? 0 : plan.slabs * bytes);
  std::byte* const totals = direct ? out : memory.as<std::byte>();

  const int64_t tasks = plan.slabs * plan.block_count();
  detail::parallel_for(tasks, pass.grain(tasks), [&](int64_t begin, int64_t end) {
    GradientWorker worker(plan);
    for (int64_t task = begin; task < end; ++task) worker.run(task, totals);
  });
  if (direct) return;

  const int64_t size = itemsize(pass.dtype);
  detail::parallel_for(count, (1 << 16) / plan.slabs + 1, [&](int64_t begin, int64_t end) {
    std::byte* const first = totals + begin * pass.element;
    add_slabs(pass, first, plan.slabs, bytes, (end - begin) * pass.element);
    store_rounded(pass, first, out + begin * size, end - begin);
  });
}

}  // namespace argand::cpu::convolution
