// Copies between devices, which every backend does alike.
#pragma once

#include "argand/tensor.h"

namespace argand::plan {

// `out` is contiguous and not empty, with x's shape and dtype.
void transfer(const Tensor& x, const Tensor& out);

}  // namespace argand::plan
