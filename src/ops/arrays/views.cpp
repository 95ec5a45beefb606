// Reshaping, and the adjoints of the view operators.
#include "argand/arithmetic.h"
#include "core/fail.h"
#include "generated/composites.h"
#include "generated/meta.h"
#include "meta/shapes.h"
#include "ops/arrays/arrays.h"

namespace argand::ops {

Tensor reshape_composite(const Tensor& x, const Shape& shape, std::optional<bool> copy) {
  if (copy == true) return _reshape(clone(x), shape);
  if (copy == false && !meta::reshape_view(x, shape)) {
    detail::fail<ValueError>("copy=False, but x is ", x.shape(), " with strides ", x.strides(),
                             ", which allow no view as ", shape);
  }
  return _reshape(x, shape);
}

Tensor unpermute_composite(const Tensor& x, const Shape& axes) {
  Shape inverse = axes;
  for (int64_t i = 0; i < std::ssize(axes); ++i)
    inverse[meta::normalize_axis(axes[i], x.ndim())] = i;
  return permute_dims(x, inverse);
}

Tensor unslice_composite(const Tensor& x, const Shape& shape, const Index& key) {
  Tensor out = zeros(shape, x.dtype(), x.device());
  assign(_slice(out, key), x);
  return out;
}

Tensor places_like(const Tensor& x, const Shape& shape, const Shape& strides, int64_t offset) {
  Tensor places = full({}, offset, DType::int64, x.device());
  for (size_t i = 0; i < shape.size(); ++i)
    places = expand_dims(places, {-1}) + positions_like(x, shape[i]) * strides[i];
  return places;
}

Tensor unwindow_composite(const Tensor& x, const Shape& shape, DType dtype, const Shape& strides,
                          int64_t byte_offset) {
  // Along a broadcast axis every index reaches the same element.
  Shape repeated;
  for (int64_t axis = 0; axis < x.ndim(); ++axis) {
    if (strides[axis] == 0) repeated.push_back(axis);
  }
  const Tensor values = repeated.empty() ? x : sum(x, repeated, std::nullopt, true);
  Tensor out = zeros(shape, dtype, x.device());
  const Tensor window = _window(out, values.shape(), strides, byte_offset, x.dtype());
  if (!detail::repeats_elements(window)) return assign(window, values), out;
  // So do the indices of windows that overlap.
  const int64_t size = itemsize(x.dtype()), start = byte_offset % size;
  const Tensor line =
      _window(out, {(out.size() * itemsize(dtype) - start) / size}, {1}, start, x.dtype());
  const Tensor places = places_like(x, values.shape(), strides, byte_offset / size);
  assign(line, _scatter_add(zeros_like(line), flattened(places), flattened(values), 0));
  return out;
}

}  // namespace argand::ops
