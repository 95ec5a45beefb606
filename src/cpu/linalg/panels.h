// Small square matrices, a vector's worth at a time: each lane works on its own matrix, so no
// loop is too short to vectorise and pivoting is a select.
#pragma once

#include "argand/dtype.h"
#include "cpu/isa.h"

namespace argand::cpu {

inline constexpr int64_t largest_panel_side = 16;
inline constexpr int64_t most_panel_columns = 32;

enum class PanelJob : uint8_t { lu, solve, invert, lower, upper, cholesky };

// Element e of the matrix in lane l is at [e * lanes + l]. The rows of `a` are `side` long, and
// those of `b` `columns`.
struct Panel {
  PanelJob job;
  int side;
  int columns = 0;
  bool unit_diagonal = false;
  // `lu` leaves its result in `a`, with the pivots in one more row, and so does `cholesky`. The
  // others leave theirs in `b`.
  void* a = nullptr;
  void* b = nullptr;
};

// A pivot other than 0 is extreme if it or its reciprocal exceeds this. The quotient of any two
// other pivots is a normal number.
inline constexpr double largest_single_pivot = 0x1p55, largest_double_pivot = 0x1p480;

// A bit for each lane whose matrix is singular or not positive definite, and for each that met an
// extreme pivot and must be done again.
struct PanelReport {
  unsigned failed, extreme;
};
using PanelKernel = PanelReport (*)(const Panel&);
ARGAND_PER_ISA(PanelKernel panel_kernel(DType dtype))

}  // namespace argand::cpu
