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
  // Null, or two. A step is a tile.
  Upcoming* upcoming = nullptr;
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
  // Null, or two. A step is `dot_step_bytes` of some rows.
  Upcoming* upcoming = nullptr;
};

struct ConvolutionKernels {
  int64_t register_bytes;
  // The bytes of the sums that a tile usually has, at least.
  int64_t tile_bytes;
  void (*sum_lines)(const LineSums&);
  void (*dot_lines)(const LineDots&);
  // to += from, on any number of elements.
  void (*add)(std::byte* to, const std::byte* from, int64_t bytes);
  // Takes elements from two lines in turn. The lines have whole registers.
  void (*interleave)(std::byte* to, const std::byte* even, const std::byte* odd, int64_t line_bytes);
};

// Tiles are fastest on a multiple of this many rows.
inline constexpr int64_t line_tile_rows = 4;
inline constexpr int64_t dot_step_bytes = 256;

// For the compute dtype of an inexact dtype.
ARGAND_PER_ISA(ConvolutionKernels convolution_kernels(DType dtype))

}  // namespace argand::cpu
