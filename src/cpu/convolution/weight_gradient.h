// The gradient of a convolution's weight.
#pragma once

#include "cpu/convolution/pass.h"

namespace argand::cpu::convolution {

// `given` is the forward pass, with the result's gradient as its target. `out` is a dense weight of
// the pass's dtype. The order of a sum follows from the shapes and strides alone.
void write_weight_gradient(const Pass& given, std::byte* out);

}  // namespace argand::cpu::convolution
