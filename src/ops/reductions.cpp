// Sums, products and extrema.
#include "core/fail.h"
#include "generated/composites.h"
#include "meta/promotion.h"
#include "ops/execute.h"

namespace argand::ops {

using plan::Reducer;

namespace {

Tensor reduce(Reducer reducer, const Tensor& x, const std::optional<Shape>& axis, bool keepdims,
              DType dtype) {
  const meta::AxisSet axes = meta::normalize_axes(axis, x.ndim());
  const bool needs_elements = reducer == Reducer::maximum || reducer == Reducer::minimum;
  if (needs_elements && meta::reduced_count(x.shape(), axes) == 0) {
    detail::fail<ValueError>("there are no elements to choose from: x is ", x.shape());
  }
  plan::Program program;
  return run_reduction(program, program.input(x), {reducer, axes},
                       meta::reduced_shape(x.shape(), axes, keepdims), dtype);
}

// The standard casts x to `dtype` first. That changes nothing where `dtype` holds x's values.
Tensor accumulate(Reducer reducer, const Tensor& x, const std::optional<Shape>& axis,
                  std::optional<DType> dtype, bool keepdims) {
  if (!dtype)
    dtype = is_inexact(x.dtype()) ? x.dtype() : plan::accumulator_dtype(reducer, x.dtype());
  const bool widens = *dtype == x.dtype() || (is_integer(*dtype) && !is_inexact(x.dtype())) ||
                      (is_inexact(x.dtype()) && promote_types(*dtype, x.dtype()) == *dtype);
  return reduce(reducer, widens ? x : _cast(x, *dtype), axis, keepdims, *dtype);
}

}  // namespace

Tensor sum_composite(const Tensor& x, const std::optional<Shape>& axis, std::optional<DType> dtype,
                     bool keepdims) {
  return accumulate(Reducer::sum, x, axis, dtype, keepdims);
}

Tensor max_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdims) {
  return reduce(Reducer::maximum, x, axis, keepdims, x.dtype());
}

Tensor min_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdims) {
  return reduce(Reducer::minimum, x, axis, keepdims, x.dtype());
}

Tensor unreduce_composite(const Tensor& x, const Shape& shape, const std::optional<Shape>& axis) {
  return broadcast_to(
      _reshape(x, meta::reduced_shape(shape, meta::normalize_axes(axis, std::ssize(shape)), true)),
      shape);
}

Tensor extremum_backward_composite(const Tensor& grad, const Tensor& x, const Tensor& out,
                                   const std::optional<Shape>& axis) {
  const Shape kept = meta::reduced_shape(x.shape(), meta::normalize_axes(axis, x.ndim()), true);
  const Tensor chosen = where(equal(x, _reshape(out, kept)), true, not_equal(x, x));
  const Tensor ties = sum(chosen, axis, std::nullopt, true);
  return where(chosen, divide(_reshape(grad, kept), ties), 0);
}

}  // namespace argand::ops
