// The SIMD loops of cross-entropy with a class for each row.
#pragma once

#include "argand/dtype.h"
#include "cpu/isa.h"

namespace argand::cpu {

// The rows are dense, and each label is one of their places.
struct LabelledRows {
  const void* x;
  const int64_t* labels;
  int64_t length;
  // For each row, in the compute dtype: the log-probability, or its gradient.
  void* picked;
  // For a gradient: that of x, and room for a row in the compute dtype.
  void *out, *work;
};
using LikelihoodKernel = void (*)(const LabelledRows&, int64_t begin, int64_t end);

struct LikelihoodKernels {
  LikelihoodKernel forward, backward;
};

// For real floating dtypes.
ARGAND_PER_ISA(LikelihoodKernels likelihood_kernels(DType dtype))

}  // namespace argand::cpu
