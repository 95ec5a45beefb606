// Pooling of dense images whose channels lie side by side, with a lane for each channel.
#pragma once

#include "argand/tensor.h"

namespace argand::cpu {

bool pools_by_channel(const Tensor& image, const Shape& pooling);
void pool_by_channel(const Tensor& x, const Shape& pooling, const Tensor& out, bool largest);
// The gradient of the largest elements of x or, if x is undefined, of sums. `grad` is dense.
void spread_by_channel(const Tensor& grad, const Tensor& x, const Shape& pooling,
                       const Tensor& out);

}  // namespace argand::cpu
