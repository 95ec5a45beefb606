// The eigenvalues of a symmetric tridiagonal matrix by bisection, with one in each lane.
#pragma once

#include <cstdint>

#include "cpu/isa.h"

namespace argand::cpu {

struct Tridiagonal {
  int64_t side;
  // Each element is under 2 in size. squares[i] is that of the element to the left of diagonal[i],
  // and squares[0] is 0.
  const float* diagonal;
  const float* squares;
};

// A smaller eigenvalue comes out as about this, and a zero too.
inline constexpr float bisection_floor = 0x1p-40F;
inline constexpr int64_t bisection_slack = 48;
// The `count` largest eigenvalues, ascending. `values` has room for bisection_slack more.
ARGAND_PER_ISA(void bisect_eigenvalues(const Tridiagonal& matrix, int64_t count, float* values))

}  // namespace argand::cpu
