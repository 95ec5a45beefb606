// Checks on the values in a tensor, which the shape rules cannot see.
#pragma once

#include <string_view>

#include "argand/tensor.h"

namespace argand::ops {

// Throws ValueError, with the value, unless every element is positive and finite.
void check_positive(const Tensor& x, std::string_view name);

// Throws IndexError, with the value, unless every element is from 0 to count - 1.
void check_indices(const Tensor& x, int64_t count, std::string_view name);

}  // namespace argand::ops
