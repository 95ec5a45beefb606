// Sums, extrema and their places, and tests of truth.
#include "ops/reductions.h"

#include "core/fail.h"
#include "executor/execute.h"
#include "generated/composites.h"
#include "ops/fused.h"

namespace argand::ops {

using plan::Program;
using plan::Reducer;
using plan::Term;

namespace {

Tensor reduce(Reducer reducer, const Tensor& x, const std::optional<Shape>& axis, bool keepdims,
              DType dtype) {
  const Along along(x.shape(), axis);
  Program program;
  const Term value = program.input(x);
  const Term term = is_inexact(dtype) ? program.convert(value, dtype) : value;
  return run_reduction(program, term, {reducer, along.axes()}, along.result(keepdims), dtype);
}

Tensor reduce_truth(Reducer reducer, const Tensor& x, const std::optional<Shape>& axis,
                    bool keepdims, DType dtype) {
  const Along along(x.shape(), axis);
  Program program;
  const Term truth = program.convert(program.input(x), DType::boolean);
  return run_reduction(program, truth, {reducer, along.axes()}, along.result(keepdims), dtype);
}

Tensor extremum(Reducer reducer, const Tensor& x, const std::optional<Shape>& axis, bool keepdims) {
  if (Along(x.shape(), axis).count() == 0) {
    detail::fail<ValueError>("there are no elements to choose from: x is ", x.shape());
  }
  return reduce(reducer, x, axis, keepdims, x.dtype());
}

// An extremum is NaN if any element is, and then the NaNs are the chosen ones.
Term is_chosen(Program& program, const Tensor& x, const Tensor& extreme) {
  const Term value = program.input(x);
  return logical_or(equal(value, program.input(extreme)), isnan(value));
}

// The least position among the chosen elements.
Tensor place_of(Reducer reducer, const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  const std::optional<Shape> axes = axis ? std::optional(Shape{*axis}) : std::nullopt;
  const Along along(x.shape(), axes);
  const Tensor extreme = extremum(reducer, x, axes, true);
  Shape shape = x.shape();
  for (int64_t i = 0; i < x.ndim(); ++i) shape[i] = meta::contains(along.axes(), i) ? shape[i] : 1;
  const DType dtype = along.count() <= INT32_MAX ? DType::int32 : DType::int64;
  const Tensor positions = _reshape(_iota(along.count(), dtype, x.device()), shape);
  Program program;
  const Term chosen = is_chosen(program, x, extreme);
  const Term place = where(chosen, program.input(positions), along.count());
  return run_reduction(program, place, {Reducer::minimum, along.axes()}, along.result(keepdims),
                       DType::int64);
}

}  // namespace

DType total_dtype(DType given, std::optional<DType> wanted) {
  return wanted.value_or(is_inexact(given) ? given : plan::accumulator_dtype(Reducer::sum, given));
}

Tensor cast_for_total(const Tensor& x, DType dtype) {
  // Integers wrap alike before and after a sum or product.
  const bool keeps_values = is_inexact(x.dtype())
                                ? promote_types(dtype, x.dtype()) == dtype
                                : is_integer(dtype) && is_unsigned(dtype) == is_unsigned(x.dtype());
  return keeps_values ? x : _cast(x, dtype);
}

Tensor as_inexact(const Tensor& x) { return is_inexact(x.dtype()) ? x : astype(x, DType::float64); }

Term squared_modulus(const Term& z) {
  return is_complex(z.dtype()) ? square(real(z)) + square(imag(z)) : square(z);
}

Index on_axis(int64_t axis, int64_t rank, const IndexItem& item) {
  Index key(meta::normalize_axis(axis, rank) + 1, item);
  std::fill(key.begin(), key.end() - 1, Slice());
  return key;
}

Tensor sum_composite(const Tensor& x, const std::optional<Shape>& axis, std::optional<DType> dtype,
                     bool keepdims) {
  const DType total = total_dtype(x.dtype(), dtype);
  return reduce(Reducer::sum, cast_for_total(x, total), axis, keepdims, total);
}

Tensor plain_product(const Tensor& x) {
  return reduce(Reducer::product, x, Shape{-1}, false, x.dtype());
}

Tensor max_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdims) {
  return extremum(Reducer::maximum, x, axis, keepdims);
}

Tensor min_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdims) {
  return extremum(Reducer::minimum, x, axis, keepdims);
}

Tensor argmax_composite(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return place_of(Reducer::maximum, x, axis, keepdims);
}

Tensor argmin_composite(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  return place_of(Reducer::minimum, x, axis, keepdims);
}

Tensor all_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdims) {
  return reduce_truth(Reducer::minimum, x, axis, keepdims, DType::boolean);
}

Tensor any_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdims) {
  return reduce_truth(Reducer::maximum, x, axis, keepdims, DType::boolean);
}

Tensor count_nonzero_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdims) {
  return reduce_truth(Reducer::sum, x, axis, keepdims, DType::int64);
}

Tensor unreduce_composite(const Tensor& x, const Shape& shape, const std::optional<Shape>& axis) {
  return broadcast_to(_reshape(x, Along(shape, axis).kept()), shape);
}

Tensor extremum_backward_composite(const Tensor& grad, const Tensor& x, const Tensor& out,
                                   const std::optional<Shape>& axis) {
  const Shape kept = Along(x.shape(), axis).kept();
  Program marks;
  const Tensor chosen = run(marks, is_chosen(marks, x, _reshape(out, kept)), DType::boolean);
  return where(chosen, divide(_reshape(grad, kept), count_nonzero(chosen, axis, true)), 0);
}

}  // namespace argand::ops
