// An optimiser's step on one parameter, as one pass over its memory.
#pragma once

#include "argand/dtype.h"
#include "math/descent.h"

namespace argand::plan {

// The arrays are dense and hold `count` real numbers. The weights and the gradient have `dtype`,
// and the others, which may be null, the dtype that it computes in.
struct Descent {
  math::Method method;
  math::DescentRule<double> rule;
  DType dtype;
  int64_t count;
  void* weights;
  const void* gradient;
  // An element of the master copy that no longer rounds to its weight is out of date, and replaced.
  void *master, *first, *second;
};

}  // namespace argand::plan
