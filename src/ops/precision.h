// For composites whose operands have no common dtype, and so are not widened for them.
#pragma once

#include "argand/tensor.h"

namespace argand::ops {

// x in the dtype in which an inexact operator computes it.
Tensor widened(const Tensor& x);
// The result, real or complex as it is, in the precision of x.
Tensor rounded_like(const Tensor& result, const Tensor& x);

}  // namespace argand::ops
