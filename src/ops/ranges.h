// For composites that compute the fast way, check that nothing left the range, and otherwise work
// again on numbers that powers of two have brought near 1.
#pragma once

#include <optional>

#include "argand/tensor.h"

namespace argand::ops {

// Sizes from low to high. That of a complex number is its larger part's.
struct SizeRange {
  double low, high;
};
// The finite numbers that have all their digits, in the type that `dtype` computes in.
SizeRange normal_range(DType dtype);
// Those of which any three can be multiplied or divided without leaving that range.
SizeRange moderate_range(DType dtype);

// These are false for NaN.
Tensor lies_within(const Tensor& x, SizeRange range);
bool all_within(const Tensor& x, SizeRange range);
// An outlier is a finite number that is neither moderate nor 0.
Tensor is_outlier(const Tensor& x);
bool has_outlier(const Tensor& x);

// _exponent of the largest element along the axes, which are kept and must not be empty.
Tensor largest_exponent(const Tensor& x, const std::optional<Shape>& axis);

// Whether the tape sees what is computed from x.
bool is_on_tape(const Tensor& x);

// fraction * 2^exponent, which need not fit any dtype.
struct ScaledTensor {
  Tensor fraction, exponent;
};
// The product along the last axis, which is kept, in 64 bits.
ScaledTensor scaled_product(const Tensor& x);

}  // namespace argand::ops
