// QR, Hermitian eigenvalues and singular values of small matrices, one in each lane of a vector.
#pragma once

#include "argand/dtype.h"
#include "cpu/isa.h"

namespace argand::cpu {

enum class Factorization : uint8_t { qr, eigh, svd };

// Element e of the matrix in lane l is at [e * lanes + l], and matrices are in row-major order.
struct FactorPanel {
  Factorization job;
  // Whether there are vectors, and whether they complete a basis.
  bool vectors, full;
  int rows = 0, columns = 0;
  void* a = nullptr;
  // In the order and the shapes of the operator's results.
  void* results[3] = {};
  // Room for factor_work_elements() of the panel's elements.
  void* work = nullptr;
};

constexpr int64_t factor_work_elements(int64_t shorter_side) {
  return shorter_side * (2 * shorter_side + 5);
}

// Returns a bit for each lane that it leaves to LAPACK: one whose elements are not finite or differ
// too much in size, or that did not converge.
using FactorKernel = unsigned (*)(const FactorPanel&);
ARGAND_PER_ISA(FactorKernel factor_kernel(DType dtype))

}  // namespace argand::cpu
