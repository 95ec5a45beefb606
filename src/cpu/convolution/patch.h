// A pass works on a box of places at a time: some rows by some columns. The part of the source that
// their windows cover is copied to a patch, which is laid out so that what one tap reads for the
// whole box is one contiguous line.
//
// For that, a patch holds the padding as zeros, and each channel has a plane for each remainder
// that the taps leave when divided by the stride. Taps of one plane read lines that overlap, so no
// window is copied. A line runs on from row to row, and so passes over a few spare places at the
// end of each.
#pragma once

#include "core/allocator.h"
#include "cpu/convolution/pass.h"

namespace argand::cpu::convolution {

struct Box {
  Position first;
  int64_t rows, columns;
};

class PatchLayout {
 public:
  // A box has at most about `most_places`, and fewer if a patch would hold more than `most_cells`
  // elements for each channel. Where it has part of a row, that is a multiple of `column_unit`.
  PatchLayout(const Pass& pass, int64_t most_places, int64_t most_cells, int64_t column_unit = 16);

  int64_t box_count() const { return product_of(box_counts_); }
  int64_t boxes_in_image() const { return box_counts_[row_axis] * box_counts_[column_axis]; }
  // The first box is the largest.
  Box box(int64_t number) const;
  // The bytes from one row of a line to the next.
  int64_t pitch() const { return pitch_ * pass_.element; }
  // The bytes of a line, in whole registers.
  int64_t line_bytes(const Box& box) const;
  int64_t channel_bytes() const { return channel_bytes_; }
  // Where a tap's line starts in a channel, in bytes.
  int64_t line_offset(const Position& tap) const;

  // The part of the source that a box's patch will read first from memory.
  Upcoming source_of(const Box& box, int64_t first_channel, int64_t channels, int64_t steps) const;

 private:
  friend class Patch;

  // The taps along one axis that share a plane. For a box that starts at place 0, the plane starts
  // at `shift` in the source, and has `reach` more elements than the box has places.
  struct Run {
    int64_t shift, reach;
  };
  struct TapPlace {
    int64_t run, offset;
  };
  // The elements of a plane that lie inside the source.
  struct Span {
    int64_t begin = 0, end = 0;
    bool operator==(const Span&) const = default;
  };

  void choose_box(int64_t most_places, int64_t most_cells, int64_t column_unit);
  void gather_runs(int axis, int64_t widest_gap);
  void choose_pitch();
  Span inside(int axis, const Run& run, int64_t first_place, int64_t places) const;

  const Pass& pass_;
  int64_t rows_ = 0, columns_ = 0;
  Position box_counts_{}, run_counts_{};
  std::array<std::vector<Run>, axis_count> runs_;
  std::array<std::vector<TapPlace>, axis_count> tap_places_;
  // In elements.
  int64_t pitch_ = 0, plane_ = 0;
  int64_t channel_bytes_ = 0;
};

// One thread's patch.
class Patch {
 public:
  Patch(const PatchLayout& layout, int64_t most_channels);

  void fill(const Box& box, int64_t first_channel, int64_t channels);
  // In the compute dtype.
  const std::byte* data() const { return memory_.as<std::byte>(); }

 private:
  using Span = PatchLayout::Span;
  struct Area {
    Span rows, columns;
    bool operator==(const Area&) const = default;
  };

  void clear(std::byte* plane, const Area& written, const Area& kept) const;

  const PatchLayout& layout_;
  int64_t most_channels_, bytes_;
  // A 16-bit source is first laid out in a second part of this, and widened from there.
  detail::Scratch memory_;
  std::byte* stored_;
  // For each plane, an area outside which it holds zeros.
  std::vector<Area> written_;
};

}  // namespace argand::cpu::convolution
