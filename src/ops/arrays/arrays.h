// What the operators that rearrange and index tensors share.
#pragma once

#include "core/fail.h"
#include "core/indices.h"
#include "core/operator.h"
#include "generated/composites.h"
#include "meta/arrays.h"

namespace argand::ops {

using detail::fail;

// These give x itself if it already has that shape.
Tensor reshaped(const Tensor& x, const Shape& shape);
Tensor flattened(const Tensor& x);
// A 1-D tensor laid along one of `rank` axes.
Tensor laid_along(const Tensor& x, int64_t axis, int64_t rank);
// A view of positions [start, stop) along an axis that is not negative.
Tensor narrowed(const Tensor& x, int64_t axis, int64_t start, int64_t stop);
// The int64 numbers from 0 to count - 1, on the device of x.
inline Tensor positions_like(const Tensor& x, int64_t count) {
  return _iota(count, DType::int64, x.device());
}
// The place in memory of each element of such a layout, on the device of x.
Tensor places_like(const Tensor& x, const Shape& shape, const Shape& strides, int64_t offset);
// x with these sizes in place of `span` axes.
inline Tensor regrouped(const Tensor& x, int64_t axis, int64_t span, const Shape& sizes) {
  return reshaped(x, meta::replace_axes(x.shape(), axis, span, sizes));
}
// Windows along an axis that is not negative: their places, and then their elements.
Tensor windows_along(const Tensor& x, int64_t axis, int64_t size, int64_t step);
// A number or tensor as a tensor with x's dtype.
Tensor stored_like(const Operand& value, const Tensor& x);
// target += x, off the tape.
void add_into(const Tensor& target, const Tensor& x);
// target += weight * (x - target), in one pass.
void lerp_into(const Tensor& target, const Tensor& x, double weight);
// Runs `_scatter` or `_scatter_add` with x as its own result, at the cost of the values alone. The
// tape follows it. The values have x's dtype, which for a sum must have at least 32 bits.
void scatter_into(const detail::Operator& op, const Tensor& x, const Tensor& index,
                  const Tensor& values, int64_t axis, int64_t span);
// `_gather`, where the index is known to be in range.
inline Tensor gather_trusted(const Tensor& x, const Tensor& index, int64_t axis) {
  const detail::TrustedIndices trusted;
  return _gather(x, index, axis);
}
// A size, or ValueError if int64 cannot count it.
int64_t checked_product(int64_t a, int64_t b);

// An integer Scalar's value, which may be beyond either int64 or uint64, and the way back.
__int128_t exact_integer(const Scalar& number);
Scalar integer_scalar(__int128_t value);

}  // namespace argand::ops
