// Eigenvalues or singular values without vectors, in 32 bits. LAPACK reduces the matrix to two or
// three diagonals. Its iteration on those is one long chain of quotients, so bisection, which fills
// whole vectors, takes over from there.
#pragma once

#include <vector>

#include "cpu/linalg/lapack.h"
#include "cpu/linalg/matrices.h"

namespace argand::cpu {

class ValuesAlone {
 public:
  // LAPACK's drivers first shorten a long matrix, and scale one that is far from 1 in size.
  static bool suits(DType dtype, int64_t rows, int64_t columns);
  bool suits(const ColumnMatrix& a) const;

  ValuesAlone(DType dtype, int64_t rows, int64_t columns, bool hermitian);

  // Overwrites `a`, and returns whether it converged. Eigenvalues ascend, and singular values
  // descend.
  bool compute(const ColumnMatrix& a, float* values);

 private:
  bool bisect(float* values);

  DType dtype_;
  int64_t rows_, columns_, count_, work_size_;
  bool hermitian_;
  LapackRoutine reduce_, iterate_;
  std::vector<float> diagonal_, beside_, scaled_diagonal_, squares_, found_;
  detail::Scratch work_;
};

}  // namespace argand::cpu
