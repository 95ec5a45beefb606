#include "cpu/convolution/patch.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/dtype_traits.h"

namespace argand::cpu::convolution {
namespace {

// How many more elements than places the windows cover along an axis, were its taps to share
// planes.
int64_t reach_of(const Axis& axis) {
  return std::abs(axis.taps.back().shift - axis.taps.front().shift) / axis.source_stride;
}

}  // namespace

PatchLayout::PatchLayout(const Pass& pass, int64_t most_places, int64_t most_cells,
                         int64_t column_unit)
    : pass_(pass) {
  choose_box(most_places, most_cells, column_unit);
  // Taps that a dilation puts far apart get planes of their own. A gap between rows costs only
  // memory, but one between columns adds spare places to every row.
  const Position widest_gaps{0, 0, rows_, rows_ == 1 ? columns_ : columns_ / 8 + 1};
  for (int i = 0; i < axis_count; ++i) {
    gather_runs(i, widest_gaps[i]);
    box_counts_[i] = pass.axes[i].places();
  }
  box_counts_[row_axis] = pieces_of(box_counts_[row_axis], rows_);
  box_counts_[column_axis] = pieces_of(box_counts_[column_axis], columns_);
  choose_pitch();
  const auto longest_reach = [&](int axis) {
    return std::ranges::max(runs_[axis], {}, &Run::reach).reach;
  };
  const int64_t lanes = pass.kernels.register_bytes / pass.element;
  plane_ = rounded_up((rows_ + longest_reach(row_axis) - 1) * pitch_ +
                          std::max(pitch_, columns_ + longest_reach(column_axis)),
                      lanes);
  channel_bytes_ = odd_lines(product_of(run_counts_) * plane_ * pass.element);
}

void PatchLayout::choose_box(int64_t most_places, int64_t most_cells, int64_t column_unit) {
  // With fewer places, the time would go to reading the weights.
  constexpr int64_t least_places = 64;
  int64_t cells = most_cells;
  for (int i = 0; i < axis_count; ++i) {
    const Axis& axis = pass_.axes[i];
    const int64_t taps = std::ssize(axis.taps);
    cells /= i < row_axis ? taps : std::min(taps, axis.source_stride);
  }
  const Axis &down = pass_.axes[row_axis], &across = pass_.axes[column_axis];
  // Boxes above one another share `reach` rows, so a box should have more than that of its own.
  const int64_t reach = std::min(reach_of(down), 2 * std::ssize(down.taps));
  const int64_t least_rows = std::min(down.places(), reach + 1);
  const int64_t widest = std::min(cells / (least_rows + reach), most_places / least_rows);
  columns_ = even_piece(across.places(), std::max(widest, least_places), column_unit);
  const int64_t tallest = std::min(cells / columns_ - reach, most_places / columns_);
  rows_ =
      even_piece(down.places(), std::max(tallest, std::max<int64_t>(least_places / columns_, 1)));
  // A line would be mostly spare places.
  if (std::min(reach_of(across), std::ssize(across.taps)) > 2 * columns_ + 16) rows_ = 1;
}

void PatchLayout::gather_runs(int axis, int64_t widest_gap) {
  const std::vector<Tap>& taps = pass_.axes[axis].taps;
  const int64_t stride = pass_.axes[axis].source_stride;
  const auto key = [&](int64_t tap) {
    return std::pair((taps[tap].shift % stride + stride) % stride, taps[tap].shift);
  };
  std::vector<int64_t> order(taps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, key);

  std::vector<Run>& runs = runs_[axis];
  tap_places_[axis].resize(taps.size());
  for (const int64_t tap : order) {
    const int64_t distance = runs.empty() ? 0 : taps[tap].shift - runs.back().shift;
    if (runs.empty() || distance % stride != 0 ||
        distance / stride - runs.back().reach > widest_gap) {
      runs.push_back({taps[tap].shift, 0});
    } else {
      runs.back().reach = distance / stride;
    }
    tap_places_[axis][tap] = {std::ssize(runs) - 1, runs.back().reach};
  }
  run_counts_[axis] = std::ssize(runs);
}

// Where a box has whole rows, the zeros before one row also serve as those after the row above.
void PatchLayout::choose_pitch() {
  pitch_ = columns_;
  for (const Run& run : runs_[column_axis]) {
    const Span span = inside(column_axis, run, 0, columns_);
    const int64_t shared = box_counts_[column_axis] == 1 ? span.begin : 0;
    pitch_ = std::max({pitch_, span.end, columns_ + run.reach - shared});
  }
}

PatchLayout::Span PatchLayout::inside(int axis, const Run& run, int64_t first_place,
                                      int64_t places) const {
  const Axis& along = pass_.axes[axis];
  const int64_t start = first_place * along.source_stride + run.shift;
  const auto elements_before = [&](int64_t position) {
    return std::min(pieces_of(std::max<int64_t>(position - start, 0), along.source_stride),
                    places + run.reach);
  };
  return {elements_before(0), elements_before(along.source_length)};
}

Box PatchLayout::box(int64_t number) const {
  Position first = position_of(number, box_counts_);
  first[row_axis] *= rows_;
  first[column_axis] *= columns_;
  return {first, std::min(rows_, pass_.axes[row_axis].places() - first[row_axis]),
          std::min(columns_, pass_.axes[column_axis].places() - first[column_axis])};
}

int64_t PatchLayout::line_bytes(const Box& box) const {
  return rounded_up(((box.rows - 1) * pitch_ + box.columns) * pass_.element,
                    pass_.kernels.register_bytes);
}

int64_t PatchLayout::line_offset(const Position& tap) const {
  int64_t plane = 0;
  for (int i = 0; i < axis_count; ++i) plane = plane * run_counts_[i] + tap_places_[i][tap[i]].run;
  return (plane * plane_ + tap_places_[row_axis][tap[row_axis]].offset * pitch_ +
          tap_places_[column_axis][tap[column_axis]].offset) *
         pass_.element;
}

Upcoming PatchLayout::source_of(const Box& box, int64_t first_channel, int64_t channels,
                                int64_t steps) const {
  int64_t offset = first_channel * pass_.source_channel_bytes;
  Position counts{1, 1, box.rows, box.columns}, strides{};
  for (int i = 0; i < axis_count; ++i) {
    const Axis& axis = pass_.axes[i];
    const auto [low, high] = std::minmax(axis.taps.front().shift, axis.taps.back().shift);
    const auto position = [&](int64_t place, int64_t shift) {
      return std::clamp<int64_t>(place * axis.source_stride + shift, 0, axis.source_length - 1);
    };
    // Along the outer axes, earlier boxes have read all but what the last tap reads.
    const int64_t first = position(box.first[i], i < row_axis ? high : low);
    const int64_t step = low == high ? std::min(axis.source_stride, axis.source_length) : 1;
    counts[i] = (position(box.first[i] + counts[i] - 1, high) - first) / step + 1;
    strides[i] = step * axis.source_bytes;
    offset += first * axis.source_bytes;
  }
  // With far taps, most of that is not read.
  if (counts[row_axis] * counts[column_axis] * pass_.element > 2 * channel_bytes_) return {};
  return upcoming(
      {pass_.source + offset, pass_.source_channel_bytes, strides[row_axis], strides[column_axis]},
      {channels, counts[row_axis], counts[column_axis]}, itemsize(pass_.dtype), steps);
}

Patch::Patch(const PatchLayout& layout, int64_t most_channels)
    : layout_(layout),
      most_channels_(most_channels),
      // The last register of the last line may reach past its channel.
      bytes_(most_channels * layout.channel_bytes() + cache_line),
      memory_(detail::is_low_precision(layout.pass_.dtype) ? 2 * bytes_ : bytes_),
      stored_(memory_.as<std::byte>()),
      written_(product_of(layout.run_counts_)) {
  const Pass& pass = layout.pass_;
  const int64_t size = itemsize(pass.dtype), cells = layout.channel_bytes() / pass.element;
  // Spare places get zeros too, since stray subnormal numbers could slow the arithmetic. Without
  // windows, there are only those in the last register of a line.
  if (size == pass.element && pass.taps() == 1) {
    for (int64_t channel = 0; channel < most_channels; ++channel) {
      std::memset(stored_ + (channel * cells + layout.plane_) * size - pass.kernels.register_bytes,
                  0, pass.kernels.register_bytes);
    }
    written_[0] = {{0, layout.rows_}, {0, layout.columns_}};
    return;
  }
  std::memset(stored_, 0, bytes_);
  if (size < pass.element) std::memset(stored_ += bytes_, 0, most_channels * cells * size);
}

// Zeroes what earlier boxes wrote outside the area that the next one will write.
void Patch::clear(std::byte* plane, const Area& written, const Area& kept) const {
  const Pass& pass = layout_.pass_;
  const int64_t size = itemsize(pass.dtype), pitch = layout_.pitch_ * size;
  const int64_t stride = layout_.channel_bytes() / pass.element * size;
  const auto clear_rows = [&](int64_t begin, int64_t end) {
    for (int64_t channel = 0; channel < most_channels_ && begin < end; ++channel)
      std::memset(plane + channel * stride + begin * pitch, 0, (end - begin) * pitch);
  };
  if (written.columns != kept.columns) return clear_rows(written.rows.begin, written.rows.end);
  clear_rows(written.rows.begin, kept.rows.begin);
  clear_rows(kept.rows.end, written.rows.end);
}

void Patch::fill(const Box& box, int64_t first_channel, int64_t channels) {
  const Pass& pass = layout_.pass_;
  const Axis &down = pass.axes[row_axis], &across = pass.axes[column_axis];
  const int64_t size = itemsize(pass.dtype), cells = layout_.channel_bytes() / pass.element;
  const Position places{1, 1, box.rows, box.columns};
  for (int64_t plane = 0; plane < std::ssize(written_); ++plane) {
    const Position runs = position_of(plane, layout_.run_counts_);
    int64_t offset = first_channel * pass.source_channel_bytes;
    bool padded = false, empty = false;
    Span spans[axis_count];
    for (int i = 0; i < axis_count; ++i) {
      const Axis& axis = pass.axes[i];
      const PatchLayout::Run& run = layout_.runs_[i][runs[i]];
      const Span span = spans[i] = layout_.inside(i, run, box.first[i], places[i]);
      padded |= span.end - span.begin < places[i] + run.reach;
      empty |= span.end == span.begin;
      if (!empty)
        offset +=
            ((box.first[i] + span.begin) * axis.source_stride + run.shift) * axis.source_bytes;
    }

    const Area area = empty ? Area{} : Area{spans[row_axis], spans[column_axis]};
    const Target to{stored_ + plane * layout_.plane_ * size, cells * size, layout_.pitch_ * size,
                    size};
    Area& written = written_[plane];
    const auto joined = [](Span a, Span b) {
      if (a.begin == a.end || b.begin == b.end) return a.begin == a.end ? b : a;
      return Span{std::min(a.begin, b.begin), std::max(a.end, b.end)};
    };
    written = {joined(written.rows, area.rows), joined(written.columns, area.columns)};
    if (padded && written != area) {
      clear(to.data, written, area);
      written = area;
    }
    if (empty) continue;
    // A stride that is never taken may be too large to count in bytes.
    const auto step = [](const Axis& axis) {
      return std::min(axis.source_stride, axis.source_length) * axis.source_bytes;
    };
    copy_elements(
        {pass.source + offset, pass.source_channel_bytes, step(down), step(across)},
        to.at(0, area.rows.begin, area.columns.begin),
        {channels, area.rows.end - area.rows.begin, area.columns.end - area.columns.begin}, size);
  }
  if (const MoveKernel widen = ARGAND_ACTIVE(move_kernels)(pass.dtype).widen) {
    widen({stored_, 0, 0, size}, {memory_.as<std::byte>(), 0, 0, pass.element},
          {1, 1, channels * cells});
  }
}

}  // namespace argand::cpu::convolution
