// An optimiser's update of one parameter, as one pass over its memory. Each backend's kernels for
// the operators in ops/optimizers.yaml turn their arguments into this.
#pragma once

#include "argand/dtype.h"
#include "math/optimizer.h"

namespace argand::plan {

// The arrays are dense and hold `count` real numbers. The weights have `dtype`, and the state, each
// array of which may be null, the dtype that it computes in.
struct Update {
  math::Method method;
  math::UpdateRule<double> rule;
  DType dtype;
  int64_t count;
  void* weights;
  // One of the two is null. The first has the weights' dtype, and the second that of the state.
  const void *gradient, *wide_gradient;
  // An element of the master copy that no longer rounds to its weight is out of date, and replaced.
  void *master, *first, *second;
};

}  // namespace argand::plan
