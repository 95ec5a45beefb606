#pragma once

#include "argand/tensor.h"

namespace argand::meta {

// The shape of matmul's result, with 1-D operands and broadcast batches. Throws ValueError.
Shape matmul_shape(const Shape& x, const Shape& y);

}  // namespace argand::meta
