// Elimination and substitution for a matrix whose pivots are too large or too small for the fast
// kernels, in which a multiplier or a reciprocal may then have left the range.
#pragma once

#include <cstddef>

#include "cpu/linalg/panels.h"

namespace argand::cpu {

// One matrix of `rows` by `columns`, and `sides` right sides. `b` is null if the job reads none.
// All are row-major, and `out` is laid out as the operator's result.
struct ExtremeSystem {
  PanelJob job;
  DType dtype;
  int64_t rows, columns, sides;
  const std::byte *a, *b;
  std::byte* out;
  bool unit_diagonal = false;
  // For `lu`. They count from 1.
  int32_t* pivots = nullptr;
};

// Does any job but `cholesky` in long double, whose exponent has room for every product of two
// doubles. Returns false if a solve meets a pivot of 0.
bool solve_extreme(const ExtremeSystem& system);

}  // namespace argand::cpu
