// Operators that pass over each row of a matrix several times, while it is in the nearest cache.
#pragma once

#include "argand/dtype.h"
#include "cpu/isa.h"

namespace argand::cpu {

// Rows follow one another without gaps. Up to max_lanes elements past the last are read, and
// written too where the output has rows. `work` has room for as many doubles more than a row has.
struct DenseRows {
  void* out;
  const void* in[2];
  int64_t count, length;
  void* work;
};
using RowKernel = void (*)(const DenseRows&);

struct RowKernels {
  RowKernel softmax, log_softmax;
  // From the result's gradient and the result.
  RowKernel softmax_backward;
  // From the result's gradient and the input.
  RowKernel log_softmax_backward;
  // An int64 for each row: the first place of its extremum, or of a NaN.
  RowKernel argmax, argmin;
};

// For real floating dtypes.
ARGAND_PER_ISA(RowKernels row_kernels(DType dtype))

}  // namespace argand::cpu
