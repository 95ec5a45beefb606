// Vectors run along the places of a box, and each weight is read where it lies and broadcast. A
// depthwise convolution is the case of one row for each group.
#include "cpu/convolution/images.h"

#include <algorithm>
#include <numeric>

#include "argand/settings.h"
#include "core/dtype_traits.h"
#include "core/parallel.h"
#include "cpu/convolution/patch.h"

namespace argand::cpu::convolution {
namespace {

// The terms of one phase of the target, for a block of channels.
struct Phase {
  Position remainders{};
  int64_t taps = 0, block_channels = 0;
  std::vector<TermOffsets> terms;
};

// A task is one box, for a block of groups or for some of one group's results. A strip is as many
// of a task's results as are summed before they move to the target. No result depends on these
// sizes.
struct ImagePlan {
  ImagePlan(const Pass& given, const Weights& given_weights);

  void list_phases();

  const Pass& pass;
  const Weights& weights;
  int64_t strip_rows, block_groups;
  PatchLayout layout;
  int64_t patches = 0, task_results = 0, strip_row_bytes = 0;
  std::vector<int64_t> row_offsets;
  std::vector<Phase> phases;
};

// A short strip stays in the first cache. A tall one uses each block of a deep patch many times,
// and fills whole cache lines of a target whose channels come last.
int64_t strip_rows_for(const Pass& pass) {
  const bool deep = pass.channels * pass.taps() > block_terms;
  return line_tile_rows * (deep || pass.has_channels_last() ? 12 : 4);
}

// About half of the second cache.
constexpr int64_t patch_bytes = 256 << 10;

ImagePlan::ImagePlan(const Pass& given, const Weights& given_weights)
    : pass(given),
      weights(given_weights),
      strip_rows(strip_rows_for(pass)),
      block_groups(pass.results > strip_rows ? 1 : groups_at_once(pass)),
      layout(pass, places_at_once(pass),
             patch_bytes / pass.element / (block_groups * pass.channels)) {
  patches = layout.box_count() * pieces_of(pass.groups, block_groups);
  task_results = block_groups > 1 ? pass.results : results_of_a_task(pass, patches);
  // One more row spares a strip that would hold it alone.
  if (block_groups > 1 || pass.results <= strip_rows + 1) strip_rows = pass.results;
  strip_row_bytes = odd_lines(layout.line_bytes(layout.box(0)));
  for (int64_t row = 0; row < strip_rows; ++row) row_offsets.push_back(weights.offset_of(row));
  list_phases();
}

void ImagePlan::list_phases() {
  const Position counts = pass.phase_counts();
  phases.resize(product_of(counts));
  const Position tap_counts = pass.tap_counts();
  for (int64_t number = 0; number < product_of(tap_counts); ++number) {
    const Position tap = position_of(number, tap_counts);
    int64_t phase = 0;
    bool exists = true;
    for (int i = 0; i < axis_count && exists; ++i) {
      const int64_t remainder = pass.axes[i].taps[tap[i]].phase;
      exists = remainder < counts[i];
      phase = phase * counts[i] + remainder;
    }
    if (exists)
      phases[phase].terms.push_back(
          {pass.weight_index(tap) * pass.element, layout.line_offset(tap)});
  }
  for (int64_t number = 0; number < std::ssize(phases); ++number) {
    Phase& phase = phases[number];
    phase.remainders = position_of(number, counts);
    phase.taps = std::ssize(phase.terms);
    phase.block_channels = pass.channels;
    if (phase.taps == 0) continue;
    phase.block_channels =
        even_piece(pass.channels, std::max<int64_t>(block_terms / phase.taps, 1));
    phase.terms.resize(phase.taps * phase.block_channels);
    for (size_t i = phase.taps; i < phase.terms.size(); ++i) {
      const TermOffsets& before = phase.terms[i - phase.taps];
      phase.terms[i] = {before.factor + weights.channel, before.line + layout.channel_bytes()};
    }
  }
}

// One thread's memory, and its work on a task.
class ImageWorker {
 public:
  explicit ImageWorker(const ImagePlan& plan)
      : plan_(plan),
        pass_(plan.pass),
        patch_(plan.layout, plan.block_groups * pass_.channels),
        strip_bytes_(plan.block_groups * plan.strip_rows * plan.strip_row_bytes),
        pairs_(pass_.axes[column_axis].target_stride == 2 && pass_.axes[column_axis].phases() == 2),
        strips_((pairs_ ? 4 : 2) * strip_bytes_) {}

  void run(int64_t task) {
    const int64_t shares = pieces_of(pass_.results, plan_.task_results);
    if (task / shares != filled_) fill(task / shares);
    const int64_t begin = task % shares * plan_.task_results;
    const int64_t end = std::min(begin + plan_.task_results, pass_.results);
    for (first_result_ = begin; first_result_ < end; first_result_ += results_) {
      results_ = std::min(plan_.strip_rows, end - first_result_);
      for (size_t i = 0; i < plan_.phases.size(); i += pairs_ ? 2 : 1)
        write_strip(&plan_.phases[i]);
    }
  }

 private:
  // Patches are numbered in the order of the images in memory.
  std::pair<Box, int64_t> box_and_group_of(int64_t patch) const {
    const int64_t blocks = pieces_of(pass_.groups, plan_.block_groups);
    const int64_t inner = pass_.has_channels_last() ? 1 : plan_.layout.boxes_in_image();
    return {plan_.layout.box(patch / (blocks * inner) * inner + patch % inner),
            patch / inner % blocks * plan_.block_groups};
  }
  int64_t groups_from(int64_t first) const {
    return std::min(plan_.block_groups, pass_.groups - first);
  }
  int64_t tiles_of(int64_t results) const {
    return pass_.kernels.tiles_in(groups_ * results * plan_.layout.line_bytes(box_));
  }

  void fill(int64_t patch) {
    filled_ = patch;
    std::tie(box_, first_group_) = box_and_group_of(patch);
    groups_ = groups_from(first_group_);
    patch_.fill(box_, first_group_ * pass_.channels, groups_ * pass_.channels);
    if (!pass_.far || patch + 1 == plan_.patches) return;
    const auto [box, group] = box_and_group_of(patch + 1);
    const int64_t blocks = pieces_of(pass_.channels, plan_.phases[0].block_channels);
    upcoming_[0] =
        plan_.layout.source_of(box, group * pass_.channels, groups_from(group) * pass_.channels,
                               tiles_of(plan_.task_results) * blocks * std::ssize(plan_.phases));
  }

  // With a stride of 2, two phases are interleaved first, so that whole vectors reach the target.
  void write_strip(const Phase* phase) {
    const int64_t ways = pairs_ ? 2 : 1, rows = groups_ * results_;
    const int64_t size = itemsize(pass_.dtype);
    int64_t offset = (first_group_ * pass_.results + first_result_) * pass_.target_channel_bytes;
    for (int i = 0; i < axis_count; ++i) {
      const Axis& axis = pass_.axes[i];
      const int64_t position = box_.first[i] * axis.target_stride + phase->remainders[i];
      if (position >= axis.target_length) return;
      offset += position * axis.target_bytes;
    }
    const auto places = [&](int axis, int64_t most, int64_t way) {
      return std::min(most,
                      pass_.axes[axis].places(phase[way].remainders[axis]) - box_.first[axis]);
    };
    const Axis &down = pass_.axes[row_axis], &across = pass_.axes[column_axis];
    const Target target{pass_.target + offset, pass_.target_channel_bytes,
                        down.phases() * down.target_bytes,
                        (pairs_ ? 1 : across.phases()) * across.target_bytes};
    const Extent extent{
        rows, places(row_axis, box_.rows, 0),
        places(column_axis, box_.columns, 0) + (pairs_ ? places(column_axis, box_.columns, 1) : 0)};
    if (pass_.far)
      upcoming_[1] = upcoming(target.as_source(), extent, size, ways * tiles_of(results_));

    std::byte *sums = strips_.as<std::byte>(), *spare = sums + ways * strip_bytes_;
    for (int64_t way = 0; way < ways; ++way) sum(phase[way], sums + way * strip_bytes_);
    const int64_t line = plan_.layout.line_bytes(box_), row_bytes = ways * plan_.strip_row_bytes;
    if (pairs_) {
      for (int64_t row = 0; row < rows; ++row) {
        const std::byte* even = sums + row * plan_.strip_row_bytes;
        pass_.kernels.interleave(spare + row * row_bytes, even, even + strip_bytes_, line);
      }
      std::swap(sums, spare);
    }
    if (narrow_) {
      narrow_({sums, 0, row_bytes, pass_.element}, {spare, 0, row_bytes, size},
              {1, rows, ways * line / pass_.element});
      sums = spare;
    }
    copy_elements({sums, row_bytes, ways * plan_.layout.pitch() / pass_.element * size, size},
                  target, extent, size);
  }

  void sum(const Phase& phase, std::byte* out) {
    const Weights& weights = plan_.weights;
    const int64_t channel_bytes = plan_.layout.channel_bytes();
    LineSums sums{
        .factors = weights.data + first_group_ * weights.group + weights.offset_of(first_result_),
        .lines = patch_.data(),
        .out = out,
        .row_offsets = plan_.row_offsets.data(),
        .terms = nullptr,
        .rows = results_,
        .term_count = 0,
        .line_bytes = plan_.layout.line_bytes(box_),
        .out_row = plan_.strip_row_bytes,
        .groups = groups_,
        .group_factors = weights.group,
        .group_lines = pass_.channels * channel_bytes,
        .upcoming = upcoming_,
        .upcoming_count = pass_.far ? 2 : 0};
    for (int64_t left = pass_.channels; left > 0;) {
      const int64_t channels = std::min(left, phase.block_channels), count = channels * phase.taps;
      left -= channels;
      // One channel of a long filter is several blocks. A phase without taps is still written.
      int64_t done = 0;
      do {
        sums.terms = phase.terms.data() + done;
        done += sums.term_count = std::min(block_terms, count - done);
        if (weights.bias && left == 0 && done == count)
          sums.bias = weights.bias + (first_group_ * pass_.results + first_result_) * pass_.element;
        pass_.kernels.sum_lines(sums);
        sums.accumulate = true;
      } while (done < count);
      sums.factors += channels * weights.channel;
      sums.lines += channels * channel_bytes;
    }
  }

  const ImagePlan& plan_;
  const Pass& pass_;
  Patch patch_;
  int64_t strip_bytes_;
  bool pairs_;
  detail::Scratch strips_;
  MoveKernel narrow_ = ARGAND_ACTIVE(move_kernels)(pass_.dtype).narrow;
  // The next patch's source, and the strip's part of the target.
  Upcoming upcoming_[2];
  // What the patch holds, and the results in the strip.
  int64_t filled_ = -1;
  Box box_{};
  int64_t first_group_ = 0, groups_ = 0, first_result_ = 0, results_ = 0;
};

}  // namespace

int64_t results_of_a_task(const Pass& pass, int64_t patches) {
  const int64_t threads = get_num_threads();
  const int64_t shares = patches >= 4 * threads ? 1 : threads / std::gcd(threads, patches);
  return std::min(pass.results, rounded_up(pieces_of(pass.results, shares), line_tile_rows));
}

void write_images(const Pass& given, const Weights& weights) {
  // The spare places are an eighth of a line at this size.
  constexpr int64_t small_image = 56;
  const Pass pass = with_long_lines(given, small_image);
  const ImagePlan plan(pass, weights);
  const int64_t tasks = plan.patches * pieces_of(pass.results, plan.task_results);
  detail::parallel_for(tasks, pass.grain(tasks), [&](int64_t begin, int64_t end) {
    ImageWorker worker(plan);
    for (int64_t task = begin; task < end; ++task) worker.run(task);
  });
}

}  // namespace argand::cpu::convolution
