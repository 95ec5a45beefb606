// Running totals, and the recurrences that give their gradients.
#include <cmath>

#include "core/fail.h"
#include "generated/composites.h"
#include "ops/fused.h"
#include "ops/reductions.h"

namespace argand::ops {

using plan::Program;
using plan::Term;

namespace {

// x after one more element, `first`, along the axis.
Tensor prepended(const Tensor& x, int64_t axis, const Scalar& first) {
  Shape shape = x.shape();
  shape[meta::normalize_axis(axis, x.ndim())] = 1;
  return concat({full(shape, first, x.dtype(), x.device()), x}, axis);
}

Tensor accumulate(Tensor (*running)(const Tensor&, int64_t), const Tensor& x,
                  std::optional<int64_t> axis, std::optional<DType> dtype,
                  std::optional<Scalar> initial) {
  if (!axis && x.ndim() > 1) detail::fail<ValueError>("x is ", x.shape(), ", so it needs an axis");
  const Tensor values = x.ndim() == 0 ? _reshape(x, {1}) : x;
  const Tensor totals =
      running(astype(values, total_dtype(x.dtype(), dtype), false), axis.value_or(0));
  return initial ? prepended(totals, axis.value_or(0), *initial) : totals;
}

// exp(x - peak), where equal infinities count as equal numbers.
Tensor scaled_exp(const Tensor& x, const Tensor& peak) {
  Program program;
  const Term value = program.input(x);
  const Term top = program.input(peak);
  const Term distance = where(logical_and(isinf(top), equal(real(value), top)), 0, value - top);
  return evaluate(program, exp(distance), x.dtype());
}

}  // namespace

Tensor cumulative_sum_composite(const Tensor& x, std::optional<int64_t> axis,
                                std::optional<DType> dtype, bool include_initial) {
  return accumulate(_running_sum, x, axis, dtype,
                    include_initial ? std::optional<Scalar>(0) : std::nullopt);
}

Tensor cumulative_prod_composite(const Tensor& x, std::optional<int64_t> axis,
                                 std::optional<DType> dtype, bool include_initial) {
  return accumulate(_running_product_in_range, x, axis, dtype,
                    include_initial ? std::optional<Scalar>(1) : std::nullopt);
}

// The sum is kept relative to the running maximum, and rescaled whenever that rises.
Tensor logcumsumexp_composite(const Tensor& x, std::optional<int64_t> axis,
                              std::optional<DType> dtype) {
  const DType result = dtype.value_or(x.dtype());
  if (!is_inexact(result)) detail::fail<TypeError>(result, " cannot hold a logarithm");
  const Tensor values =
      astype(astype(axis ? x : flatten(x), result, false), detail::widest_dtype(result), false);
  const int64_t along = axis.value_or(0);
  const Tensor peak = _running_maximum(real(values), along);
  const Tensor rescale = scaled_exp(_shifted(peak, along, -HUGE_VAL), peak);
  return astype(add(peak, log(_recurrence(rescale, scaled_exp(values, peak), along))), result,
                false);
}

Tensor reverse_recurrence_composite(const Tensor& factor, const Tensor& term, int64_t axis) {
  return _reversed(
      _recurrence(_shifted(_reversed(conj(factor), axis), axis, 0), _reversed(term, axis), axis),
      axis);
}

Tensor reversed_composite(const Tensor& x, int64_t axis) {
  return _slice(x, on_axis(axis, x.ndim(), Slice{.step = -1}));
}

Tensor shifted_composite(const Tensor& x, int64_t axis, const Scalar& first) {
  return _slice(prepended(x, axis, first), on_axis(axis, x.ndim(), Slice{.stop = -1}));
}

}  // namespace argand::ops
