#include "cpu/convolution/depthwise.h"

#include <algorithm>
#include <cstring>

#include "core/allocator.h"
#include "core/parallel.h"

namespace argand::cpu::convolution {
namespace {

// Cuts the target into stretches: places of one row and one phase at which the same taps lie inside
// the source.
class Stretches {
 public:
  Stretches(const Pass& pass, bool skips_padding)
      : pass_(pass), skips_padding_(skips_padding), zeros_(pass.groups * itemsize(pass.dtype)) {
    constexpr int64_t longest = 128;
    const Axis& across = pass.axes[column_axis];
    for (int64_t phase = 0; phase < across.phases(); ++phase) {
      const int64_t places = across.places(phase);
      std::vector<int64_t> cuts{places};
      for (int64_t place = 0; place < places; place += longest) cuts.push_back(place);
      for (const Tap& tap : across.taps) {
        for (const int64_t edge : {int64_t{0}, across.source_length}) {
          const int64_t place =
              pieces_of(std::max<int64_t>(edge - tap.shift, 0), across.source_stride);
          if (tap.phase == phase && place < places) cuts.push_back(place);
        }
      }
      std::ranges::sort(cuts);
      for (size_t i = 1; i < cuts.size(); ++i) {
        if (cuts[i] > cuts[i - 1]) in_row_.push_back({phase, cuts[i - 1], cuts[i] - cuts[i - 1]});
      }
    }
    for (int i = 0; i < column_axis; ++i) counts_[i] = pass.axes[i].target_length;
    counts_[column_axis] = std::ssize(in_row_);
  }

  int64_t count() const { return product_of(counts_); }

  // Runs the kernel on some stretches. `weights` has a line for each tap, `stride` apart.
  void run(void (*kernel)(const ChannelSums&), int64_t begin, int64_t end, std::byte* weights,
           int64_t stride, const std::byte* bias) const {
    const Axis& across = pass_.axes[column_axis];
    const int64_t step = std::min(across.source_stride, across.source_length) * across.source_bytes;
    std::vector<RowTap> rows;
    std::vector<ChannelTerm> terms;
    std::byte* target = nullptr;
    Upcoming next[2];
    for (int64_t number = begin; number < end; ++number) {
      const Position position = position_of(number, counts_);
      if (number == begin || position[column_axis] == 0) {
        rows.clear();
        list_rows(position, 0, {0, 0, true}, rows);
        target = pass_.target;
        for (int i = 0; i < column_axis; ++i) target += position[i] * pass_.axes[i].target_bytes;
        if (pass_.far) plan_next_row(position, rows, target, next);
      }
      const Stretch& stretch = in_row_[position[column_axis]];
      terms.clear();
      for (const RowTap& row : rows) {
        for (int64_t tap = 0; tap < std::ssize(across.taps); ++tap) {
          const RowTap term = advanced(row, across, tap, stretch.first);
          if (across.taps[tap].phase != stretch.phase || (skips_padding_ && !term.inside)) continue;
          terms.push_back({term.inside ? pass_.source + term.offset : zeros_.data(),
                           term.inside ? step : 0, weights + term.weight * stride});
        }
      }
      kernel({terms.data(), std::ssize(terms),
              target + (stretch.first * across.target_stride + stretch.phase) * across.target_bytes,
              across.phases() * across.target_bytes, stretch.count, pass_.groups, bias, next,
              pass_.far ? 2 : 0});
    }
  }

 private:
  struct Stretch {
    int64_t phase, first, count;
  };
  // A tap along the axes before the columns: where it reads, and its number in the weight.
  struct RowTap {
    int64_t offset, weight;
    bool inside;
  };

  static RowTap advanced(const RowTap& from, const Axis& axis, int64_t tap, int64_t place) {
    const int64_t position = place * axis.source_stride + axis.taps[tap].shift;
    const bool inside = from.inside && position >= 0 && position < axis.source_length;
    return {inside ? from.offset + position * axis.source_bytes : 0,
            from.weight + tap * axis.weight_step, inside};
  }

  void list_rows(const Position& position, int i, const RowTap& from,
                 std::vector<RowTap>& rows) const {
    if (i == column_axis) return rows.push_back(from);
    const Axis& axis = pass_.axes[i];
    const int64_t place = position[i] / axis.target_stride,
                  phase = position[i] % axis.target_stride;
    for (int64_t tap = 0; tap < std::ssize(axis.taps); ++tap) {
      if (axis.taps[tap].phase == phase)
        list_rows(position, i + 1, advanced(from, axis, tap, place), rows);
    }
  }

  // The rows of the source after those that this row of the target reads, and the target's next
  // row.
  void plan_next_row(const Position& position, const std::vector<RowTap>& rows,
                     const std::byte* target, Upcoming (&next)[2]) const {
    const Axis &down = pass_.axes[row_axis], &across = pass_.axes[column_axis];
    next[0] = next[1] = {};
    if (rows.empty() || position[row_axis] + 1 == down.target_length) return;
    const int64_t size = itemsize(pass_.dtype);
    const int64_t width = ARGAND_ACTIVE(depthwise_kernels)(pass_.dtype).width;
    const int64_t steps = across.target_length * pieces_of(pass_.groups, width);
    const int64_t last = std::ranges::max(rows, {}, &RowTap::offset).offset;
    next[0] = upcoming(
        {pass_.source + last + down.source_bytes, size, down.source_bytes, across.source_bytes},
        {pass_.groups, std::min<int64_t>(down.source_stride, std::ssize(down.taps)),
         across.source_length},
        size, steps);
    next[1] = upcoming({target + down.target_bytes, size, 0, across.target_bytes},
                       {pass_.groups, 1, across.target_length}, size, steps);
  }

  const Pass& pass_;
  bool skips_padding_;
  std::vector<std::byte> zeros_;
  std::vector<Stretch> in_row_;
  Position counts_{};
};

}  // namespace

bool is_depthwise_with_channels_last(const Pass& pass) {
  const int64_t size = itemsize(pass.dtype);
  // The loops do not cut a long sum into blocks.
  constexpr int64_t most_taps = 1024;
  return pass.channels == 1 && pass.results == 1 && pass.source_channel_bytes == size &&
         pass.target_channel_bytes == size && pass.taps() <= most_taps &&
         pass.groups >= ARGAND_ACTIVE(depthwise_kernels)(pass.dtype).width;
}

void write_depthwise_images(const Pass& pass, const Weights& weights, bool transposed) {
  const int64_t stride = odd_lines(pass.groups * pass.element);
  const detail::Scratch by_tap(pass.taps() * stride);
  copy_elements({weights.data, 0, pass.element, weights.group},
                {by_tap.as<std::byte>(), 0, stride, pass.element}, {1, pass.taps(), pass.groups},
                pass.element);
  const Stretches stretches(pass, transposed);
  const auto kernel = ARGAND_ACTIVE(depthwise_kernels)(pass.dtype).sum;
  const int64_t count = stretches.count();
  detail::parallel_for(count, pass.grain(count), [&](int64_t begin, int64_t end) {
    stretches.run(kernel, begin, end, by_tap.as<std::byte>(), stride, weights.bias);
  });
}

void write_depthwise_gradient(const Pass& pass, std::byte* out) {
  const DepthwiseKernels kernels = ARGAND_ACTIVE(depthwise_kernels)(pass.dtype);
  const Stretches stretches(pass, false);
  const int64_t count = stretches.count(), taps = pass.taps(), size = pass.element;
  const int64_t stride = odd_lines(rounded_up(pass.groups, kernels.width) * size);
  const int64_t bytes = taps * stride;
  const int64_t slabs = slab_count(count, count / 16, 1, bytes);
  // The last part takes the sums in the weight's order.
  const detail::Scratch memory((slabs + 1) * bytes);
  std::byte *const totals = memory.as<std::byte>(), *const ordered = totals + slabs * bytes;
  detail::parallel_for(slabs, pass.grain(slabs), [&](int64_t begin, int64_t end) {
    for (int64_t slab = begin; slab < end; ++slab) {
      std::memset(totals + slab * bytes, 0, bytes);
      stretches.run(kernels.add_gradient, count * slab / slabs, count * (slab + 1) / slabs,
                    totals + slab * bytes, stride, nullptr);
    }
  });
  add_slabs(pass, totals, slabs, bytes, bytes);

  const Source from{totals, 0, size, stride};
  const Target to{ordered, 0, taps * size, size};
  const int64_t whole = pass.groups / kernels.width * kernels.width;
  copy_elements(from, to, {1, whole, taps}, size);
  if (whole < pass.groups) {
    copy_elements(from.at(0, whole, 0), to.at(0, pass.groups - kernels.width, 0),
                  {1, kernels.width, taps}, size);
  }
  store_rounded(pass, ordered, out, pass.groups * taps);
}

}  // namespace argand::cpu::convolution
