// Matrix products whose operands have not been promoted.
#pragma once

#include <optional>

#include "argand/tensor.h"

namespace argand::ops {

// x @ y + bias in `dtype`, which holds every operand's values. A 16-bit result is rounded once, and
// a 16-bit matrix is not widened in memory. With a bias, y is a matrix.
Tensor affine_product(const Tensor& x, const Tensor& y, const std::optional<Tensor>& bias,
                      DType dtype);

}  // namespace argand::ops
