// The loops of convolutions that each instruction set supplies. The code that drives them knows no
// element type, so every offset and stride here counts bytes.
#pragma once

#include "cpu/moves.h"

namespace argand::cpu {

// Memory that will be needed after some arithmetic. The loops ask for `pace` cache lines of it at
// each step, so that waiting for it overlaps their work. It is blocks of runs of bytes.
struct Upcoming {
  const std::byte* block = nullptr;
  int64_t blocks = 0, block_stride = 0, runs = 0, run_stride = 0, run_bytes = 0;
  int64_t pace = 0;
  // How far the requests have come within `block`.
  int64_t run = 0, at = 0;
};

// Where one term of a sum finds its operands.
struct TermOffsets {
  int64_t factor, line;
};

// For each group and each row: out[row][:] = the sum over the terms of a factor times a line, where
// the factor is the element at factors + row_offsets[row] + term.factor, and the line starts at
// lines + term.line. This is a matrix product whose operands are found through tables, so the lines
// can be overlapping parts of one image. The order of a sum is that of the terms.
struct LineSums {
  const std::byte *factors, *lines;
  std::byte* out;
  const int64_t* row_offsets;
  const TermOffsets* terms;
  int64_t rows, term_count;
  int64_t line_bytes;  // whole registers
  int64_t out_row;
  // An element for each row, which is added last. It may be null.
  const std::byte* bias = nullptr;
  // Whether to add to what `out` holds.
  bool accumulate = false;
  bool conjugate_factors = false;
  // How far each operand moves from one group to the next. The rows of `out` and `bias` run on.
  int64_t groups = 1, group_factors = 0, group_lines = 0;
  // A step is a tile.
  Upcoming* upcoming = nullptr;
  int64_t upcoming_count = 0;
};

// For each group and each row: out[row] += the sum over the places of the conjugate of the line at
// lines + row_offsets[row], times the group's one line of factors. A place counts only if its bits
// in `mask` are set, whatever the lines hold there.
struct LineDots {
  const std::byte *factors, *lines, *mask;
  std::byte* out;
  const int64_t* row_offsets;
  int64_t rows;
  int64_t line_bytes;  // whole registers
  int64_t groups, group_factors, group_lines, group_out;
};

// What holds for every real number, and every part of a complex one, in some memory.
struct Survey {
  bool finite;
  // They are also neither zero nor so small that two halvings could round them.
  bool ordinary;
};

struct ConvolutionKernels {
  int64_t register_bytes;
  // The bytes of the sums in a full tile.
  int64_t tile_bytes;
  void (*sum_lines)(const LineSums&);
  void (*dot_lines)(const LineDots&);
  // to += from, on any number of elements.
  void (*add)(std::byte* to, const std::byte* from, int64_t bytes);
  Survey (*survey)(const std::byte* from, int64_t bytes);
  // Takes elements from two lines in turn. The lines have whole registers.
  void (*interleave)(std::byte* to, const std::byte* even, const std::byte* odd,
                     int64_t line_bytes);

  // About how many tiles make sums of this many bytes.
  int64_t tiles_in(int64_t bytes) const { return bytes / tile_bytes + 1; }
};

// Tiles are fastest on a multiple of this many rows.
inline constexpr int64_t line_tile_rows = 4;

// For the compute dtype of an inexact dtype.
ARGAND_PER_ISA(ConvolutionKernels convolution_kernels(DType dtype))

// Tiles of Winograd's method. Each of 16 planes has a line for each channel, with the rows of tiles
// one after another. The same tiles are also an image: a patch, or 2 by 2 results for each.
struct TileLines {
  std::byte* lines;
  int64_t plane, line_stride;
  int64_t channels, rows, row_bytes;
  int64_t image_channel, image_pitch;
};

// They work in whole registers, on float32 or complex64.
struct WinogradKernels {
  // From a line for each of 9 taps to one for each plane.
  void (*transform_weights)(const std::byte* taps, int64_t tap_stride, std::byte* out,
                            int64_t out_stride, int64_t bytes);
  // `offsets` has the start of the patch's line for each element of a tile's window.
  void (*transform_source)(const TileLines&, const std::byte* patch, const int64_t* offsets);
  // Adds the bias unless it is null. Gives false if a result is not finite, or nearly so.
  bool (*transform_sums)(const TileLines&, const std::byte* bias, std::byte* image);
};
ARGAND_PER_ISA(WinogradKernels winograd_kernels(bool is_complex))

// One tap of a depthwise convolution, whose channels lie side by side. The source is in the images'
// dtype and moves by `step` from place to place. The weights are in the compute dtype.
struct ChannelTerm {
  const std::byte* source;
  int64_t step;
  std::byte* weights;
};

struct ChannelSums {
  const ChannelTerm* terms;
  int64_t term_count;
  std::byte* target;
  int64_t target_step, places, channels;
  const std::byte* bias;  // or null
  // A step is a tile of channels at one place.
  Upcoming* upcoming;
  int64_t upcoming_count;
};

struct DepthwiseKernels {
  // The channels of a tile, and the fewest that there may be.
  int64_t width;
  // target = the sum of each source times its weights, plus the bias.
  void (*sum)(const ChannelSums&);
  // Adds to each term's weights the sum over the places of its source's conjugate times the target.
  // The last tile of channels may overlap the one before. Its sums still go after that one's.
  void (*add_gradient)(const ChannelSums&);
};
ARGAND_PER_ISA(DepthwiseKernels depthwise_kernels(DType dtype))

}  // namespace argand::cpu
