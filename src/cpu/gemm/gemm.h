// Batched matrix products on the CPU.
#pragma once

#include <cstdint>

#include "argand/dtype.h"

namespace argand::cpu {

// Strides count elements. They may be negative, or 0 for a broadcast axis.
struct MatrixBatch {
  const void* data;
  int64_t batch_stride, row_stride, column_stride;
  bool conjugate;
};

// out = a b, where a is [batch, rows, depth], b is [batch, depth, columns] and out is a contiguous
// [batch, rows, columns] that overlaps neither. `dtype` is that of a, and is not bool.
struct GemmProblem {
  DType dtype;
  int64_t batch, rows, columns, depth;
  MatrixBatch a, b;
  void* out;
  // These may differ from `dtype` if all three compute in the same one.
  DType b_dtype = dtype, out_dtype = dtype;
};

// Integers wrap. The 16-bit floats and complex32 accumulate in float32 and round once. A depth of 0
// gives zeros. The result does not depend on the number of threads.
void gemm(const GemmProblem& problem);

}  // namespace argand::cpu
