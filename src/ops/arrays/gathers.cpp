// The named gathers and scatters.
#include "argand/autograd.h"
#include "generated/operators.h"
#include "ops/arrays/arrays.h"
#include "ops/precision.h"

namespace argand::ops {

using meta::normalize_axis;
using meta::replace_axes;

namespace {

// No kernel runs for an empty result, so the indices into an empty x need a check of their own.
Tensor checked_if_empty(const Tensor& index, const Tensor& x, int64_t axis) {
  return x.size() == 0 ? _checked_index(index, x.shape()[axis], axis) : index;
}

void check_vector(const Tensor& index) {
  if (index.ndim() != 1) fail<ValueError>("the index must be 1-D, but is ", index.shape());
}

void check_ranks(const Tensor& x, const Tensor& indices) {
  if (indices.ndim() != x.ndim())
    fail<ValueError>("the indices ", indices.shape(), " need as many axes as the tensor ",
                     x.shape());
}

// Sorts the values by index and multiplies each run of equal indices by doubling, so that the last
// of a run holds its product. Nothing is divided out, so zeros leave every derivative exact.
Tensor scatter_product(const Tensor& x, const Tensor& indices, const Tensor& values, int64_t axis,
                       bool include_self) {
  const Tensor positions = _checked_index(indices, x.shape()[axis], axis);
  const Tensor order = argsort(positions, axis);
  const Tensor index = _gather(positions, order, axis);
  Tensor totals = _gather(values, order, axis);
  const int64_t count = index.shape()[axis];
  for (int64_t step = 1; step < count; step *= 2) {
    const Tensor same = equal(narrowed(index, axis, step, count), narrowed(index, axis, 0, -step));
    const Tensor own = narrowed(totals, axis, step, count);
    // Factors that are not used are replaced, so that an infinity cannot spoil a gradient.
    const Tensor combined =
        multiply(where(same, narrowed(totals, axis, 0, -step), true), where(same, own, true));
    totals = concat({narrowed(totals, axis, 0, step), where(same, combined, own)}, axis);
  }
  if (include_self) totals = multiply(_gather(x, index, axis), totals);
  return _scatter(x, index, totals, axis);
}

Tensor scatter_total(const Tensor& x, const Tensor& indices, const Tensor& values, int64_t axis,
                     bool include_self) {
  const Tensor start = include_self ? x : _scatter(x, indices, stored_like(0, x), axis);
  return _scatter_add(start, indices, values, axis);
}

Tensor scatter_mean(const Tensor& x, const Tensor& indices, const Tensor& values, int64_t axis,
                    bool include_self) {
  const DType dtype = is_inexact(x.dtype())    ? detail::widest_dtype(x.dtype())
                      : is_unsigned(x.dtype()) ? DType::uint64
                                               : DType::int64;
  const Tensor ones = ones_like(x, detail::real_dtype(dtype));
  const Tensor counts = scatter_total(ones, indices, stored_like(1, ones), axis, include_self);
  const Tensor totals = scatter_total(astype(x, dtype, false), indices, values, axis, include_self);
  return is_inexact(dtype) ? divide(totals, counts) : floor_divide(totals, counts);
}

Tensor scatter_reduced(const Tensor& x, const Tensor& indices, const Tensor& values, int64_t axis,
                       const std::string& reduce, bool include_self) {
  if (reduce == "assign") return _scatter(x, indices, values, axis);
  if (reduce == "amax" || reduce == "amin") {
    const bool largest = reduce == "amax";
    if (include_self) return _scatter_extremum(x, indices, values, axis, largest);
    if (!is_floating_point(x.dtype()))
      return _scatter_extremum(_scatter(x, indices, values, axis), indices, values, axis, largest);
    // To start from one of the values would give that one two shares of the gradient.
    const Tensor wide = widened(x), beaten = stored_like(largest ? -HUGE_VAL : HUGE_VAL, wide);
    return rounded_like(_scatter_extremum(_scatter(wide, indices, beaten, axis), indices,
                                          widened(values), axis, largest),
                        x);
  }
  const bool product = reduce == "mul" || reduce == "multiply";
  if (!product && reduce != "add" && reduce != "mean") {
    fail<ValueError>(
        "reduce must be 'assign', 'add', 'mul', 'multiply', 'mean', 'amax' or 'amin', not '",
        reduce, "'");
  }
  if (x.dtype() == DType::boolean)
    fail<TypeError>("bool has no arithmetic; cast it with astype first");
  if (reduce == "add") return scatter_total(x, indices, values, axis, include_self);
  if (!product)
    return astype(scatter_mean(x, indices, values, axis, include_self), x.dtype(), false);
  const DType wide = detail::compute_dtype(x.dtype());
  return astype(scatter_product(astype(x, wide, false), indices, astype(values, wide, false), axis,
                                include_self),
                x.dtype(), false);
}

// take_along_axis, where x has size 1 along the `repeated` axes. They join the indexed axis, since
// the gradient of a broadcast x would have a whole copy of x for each position along them.
Tensor gather_without_repeating(const Tensor& x, const Tensor& indices, int64_t axis,
                                const Shape& repeated) {
  Shape joined = repeated;
  joined.push_back(axis);
  Shape last;
  for (int64_t i = -std::ssize(joined); i < 0; ++i) last.push_back(i);
  const int64_t first = x.ndim() - std::ssize(joined);
  const Tensor index = moveaxis(_checked_index(indices, x.shape()[axis], axis), joined, last);
  const Tensor found =
      _gather(flatten(moveaxis(x, joined, last), first, -1), flatten(index, first, -1), first);
  const Shape sizes(index.shape().begin() + first, index.shape().end());
  return clone(
      moveaxis(_reshape(found, replace_axes(found.shape(), first, 1, sizes)), last, joined));
}

// The first `sizes` positions along every axis.
Index leading_block(const Shape& sizes) {
  Index key;
  for (const int64_t size : sizes) key.emplace_back(Slice{.stop = size});
  return key;
}

}  // namespace

Tensor stored_like(const Operand& value, const Tensor& x) {
  if (const auto* number = std::get_if<Scalar>(&value.value()))
    return full({}, *number, x.dtype(), x.device());
  return astype(std::get<Tensor>(value.value()), x.dtype(), false);
}

Tensor take_composite(const Tensor& x, const Tensor& indices, std::optional<int64_t> axis) {
  if (!axis && x.ndim() > 1) fail<ValueError>("x is ", x.shape(), ", so it needs an axis");
  const int64_t along = normalize_axis(axis.value_or(0), x.ndim());
  const Tensor index = laid_along(checked_if_empty(indices, x, along), along, x.ndim());
  return reshaped(_gather(x, index, along), replace_axes(x.shape(), along, 1, indices.shape()));
}

Tensor take_along_axis_composite(const Tensor& x, const Tensor& indices, int64_t axis) {
  axis = normalize_axis(axis, x.ndim());
  check_ranks(x, indices);
  Shape shape = x.shape();
  Shape repeated;
  for (int64_t i = 0; i < x.ndim(); ++i) {
    if (i == axis || shape[i] != 1 || indices.shape()[i] == 1) continue;
    shape[i] = indices.shape()[i];
    repeated.push_back(i);
  }
  if (!repeated.empty() && is_grad_enabled() && x.requires_grad())
    return gather_without_repeating(x, indices, axis, repeated);
  return _gather(shape == x.shape() ? x : broadcast_to(x, shape),
                 checked_if_empty(indices, x, axis), axis);
}

Tensor gather_composite(const Tensor& x, const Tensor& index, std::optional<int64_t> axis) {
  const bool is_column = index.ndim() == 2 && index.shape()[1] == 1;
  if (index.ndim() > 0 && !is_column) check_vector(index);
  return take(x, is_column ? flattened(index) : index, axis.value_or(0));
}

Tensor index_select_composite(const Tensor& x, const Tensor& index, int64_t axis) {
  check_vector(index);
  return take(x, index, axis);
}

Tensor index_add_composite(const Tensor& x, const Tensor& index, int64_t axis, const Tensor& value,
                           const Scalar& alpha) {
  axis = normalize_axis(axis, x.ndim());
  check_vector(index);
  if (const Shape shape = replace_axes(x.shape(), axis, 1, {index.size()}); value.shape() != shape)
    fail<ValueError>("value must be ", shape, ", but is ", value.shape());
  const Tensor positions = laid_along(checked_if_empty(index, x, axis), axis, x.ndim());
  if (alpha.real() == 1 && alpha.imag() == 0) return _scatter_add(x, positions, value, axis);
  if (detail::kind_of(alpha.dtype()) > detail::kind_of(x.dtype()))
    fail<TypeError>("alpha is ", alpha, ", which does not suit ", x.dtype());
  const Tensor scaled = multiply(astype(value, detail::compute_dtype(x.dtype()), false), alpha);
  return astype(_scatter_add(x, positions, scaled, axis), x.dtype(), false);
}

Tensor put_along_axis_composite(const Tensor& arr, const Tensor& indices, const Operand& values,
                                int64_t axis, const std::string& reduce, bool include_self,
                                bool broadcast) {
  axis = normalize_axis(axis, arr.ndim());
  check_ranks(arr, indices);
  const Tensor index = checked_if_empty(indices, arr, axis);
  const Tensor given = stored_like(values, arr);
  if (broadcast) {
    const Shape shape = meta::gathered_shape(arr.shape(), index.shape(), axis, 1);
    return scatter_reduced(arr, index, broadcast_to(given, shape), axis, reduce, include_self);
  }
  const Shape block = replace_axes(index.shape(), axis, 1, {arr.shape()[axis]});
  const Tensor target = _slice(arr, leading_block(block));
  if (target.shape() != block)
    fail<ValueError>("the indices ", index.shape(), " exceed ", arr.shape(), " apart from axis ",
                     axis);
  const Tensor used =
      given.ndim() == arr.ndim() ? _slice(given, leading_block(index.shape())) : given;
  Tensor out = clone(arr);
  assign(_slice(out, leading_block(block)),
         scatter_reduced(target, index, broadcast_to(used, index.shape()), axis, reduce,
                         include_self));
  return out;
}

Tensor masked_fill_composite(const Tensor& x, const Tensor& mask, const Operand& value) {
  const Tensor filler = stored_like(value, x);
  meta::check_broadcasts_to(mask.shape(), x.shape());
  meta::check_broadcasts_to(filler.shape(), x.shape());
  return where(mask, filler, x);
}

std::vector<Tensor> nonzero_composite(const Tensor& x) {
  if (x.ndim() == 0) fail<ValueError>("expected at least 1 axis, but x is 0-D");
  std::vector<Tensor> indices(x.ndim());
  indices[0] = _true_positions(x);
  for (int64_t axis = x.ndim() - 1; axis > 0; --axis) {
    const Tensor outer = floor_divide(indices[0], x.shape()[axis]);
    indices[axis] = subtract(indices[0], multiply(outer, x.shape()[axis]));
    indices[0] = outer;
  }
  return indices;
}

Tensor true_positions_composite(const Tensor& mask) {
  return _first_true_positions(mask, count_nonzero(mask).item().to<int64_t>());
}

Tensor tied_share_composite(const Tensor& grad, const Tensor& x, const Tensor& index,
                            const Tensor& values, const Tensor& out, int64_t axis) {
  const Tensor ties = _scatter_add(astype(equal(x, out), DType::int64), index,
                                   equal(values, _gather(out, index, axis)), axis);
  // Nothing equals NaN.
  return divide(grad, maximum(ties, 1));
}

// Scattering each value's own number shows which were the last to reach their elements.
Tensor scatter_backward_composite(const Tensor& grad, const Tensor& index, int64_t axis,
                                  int64_t span) {
  meta::gathered_shape(grad.shape(), index.shape(), axis, span);
  const Tensor numbers =
      laid_along(_iota(index.shape()[axis], DType::int64, index.device()), axis, index.ndim());
  const Shape places =
      replace_axes(index.shape(), axis, 1, {meta::spanned_size(grad.shape(), axis, span)});
  // Only the places that are written are read, so a few values cost little in a long axis.
  const Tensor last = empty(places, DType::int64, index.device());
  scatter_into(op::_scatter, last, index, numbers, axis, 1);
  return where(equal(_gather(last, index, axis), numbers), _gather(grad, index, axis, span), 0);
}

}  // namespace argand::ops
