// Reading and writing by index, as new tensors.
#include "argand/arithmetic.h"
#include "ops/arrays/arrays.h"
#include "ops/flags.h"
#include "ops/reductions.h"

namespace argand::ops {

namespace {

// The index's last axis holds positions along the first axes of x.
struct Addresses {
  Addresses(const Tensor& x, const Tensor& index) : span(index.shape()[meta::normalize_axis(-1, index.ndim())]) {
    if (span > x.ndim()) fail<ValueError>("the index ", index.shape(), " has too many positions for ", x.shape());
    const Shape leading(index.shape().begin(), index.shape().end() - 1);
    shape = meta::replace_axes(x.shape(), 0, span, leading);
    rows = regrouped(x, 0, span, {meta::spanned_size(x.shape(), 0, span)});
    numbers = zeros(leading, DType::int64, x.device());
    for (int64_t axis = 0; axis < span; ++axis) {
      const Tensor own = _checked_index(_slice(index, {Ellipsis(), axis}), x.shape()[axis], axis);
      numbers = axis == 0 ? own : numbers * x.shape()[axis] + own;
    }
  }

  int64_t span;
  // Of what they address.
  Shape shape;
  // x with those axes as one, and the row of it for each address.
  Tensor rows, numbers;
};

Tensor with_part(const Tensor& x, const Index& key, const Operand& value) {
  Tensor out = clone(x);
  set_item(out, key, value);
  return out;
}

}  // namespace

Tensor scatter_composite(const Tensor& x, const Tensor& index, const Tensor& updates, bool overwrite) {
  if (index.ndim() > 2 || (index.ndim() == 2 && index.shape()[1] != 1))
    fail<ValueError>("the index must be a vector, but is ", index.shape());
  const Shape shape = meta::replace_axes(x.shape(), 0, 1, {index.size()});
  const Tensor rows = index.ndim() == 0 ? expand_dims(updates, {0}) : updates;
  if (rows.shape() != shape) fail<ValueError>("the updates must be ", shape, ", but are ", updates.shape());
  return put_along_axis(x, laid_along(index, 0, x.ndim()), rows, 0, overwrite ? "assign" : "add", false);
}

Tensor scatter_nd_add_composite(const Tensor& x, const Tensor& index, const Tensor& updates) {
  const Addresses at(x, index);
  if (updates.shape() != at.shape) fail<ValueError>("the updates must be ", at.shape, ", but are ", updates.shape());
  const Tensor rows = regrouped(updates, 0, at.numbers.ndim(), {at.numbers.size()});
  return reshaped(index_add(at.rows, flattened(at.numbers), 0, rows), x.shape());
}

Tensor scatter_nd_composite(const Tensor& index, const Tensor& updates, const Shape& shape) {
  return scatter_nd_add(zeros(shape, updates.dtype(), updates.device()), index, updates);
}

Tensor gather_nd_composite(const Tensor& x, const Tensor& index) {
  const Addresses at(x, index);
  return take(at.rows, at.numbers, 0);
}

Tensor index_put_composite(const Tensor& x, const std::vector<Tensor>& indices, const Operand& value, bool accumulate) {
  if (indices.empty()) fail<ValueError>("there must be at least one index");
  const Index key(indices.begin(), indices.end());
  if (!accumulate) return with_part(x, key, value);
  // Only the indexed axes are numbered, so a row is added whole.
  int64_t span = 0;
  for (const Tensor& index : indices) span += index.dtype() == DType::boolean ? index.ndim() : 1;
  const int64_t count = meta::spanned_size(x.shape(), 0, span);
  const Shape indexed(x.shape().begin(), x.shape().begin() + span);
  const Tensor numbers = get_item(_reshape(positions_like(x, count), indexed), key);
  const Tensor values = broadcast_to(stored_like(value, x), meta::replace_axes(x.shape(), 0, span, numbers.shape()));
  return reshaped(index_add(regrouped(x, 0, span, {count}), flattened(numbers), 0,
                            regrouped(values, 0, numbers.ndim(), {numbers.size()})), x.shape());
}

Tensor index_fill_composite(const Tensor& x, const Tensor& index, int64_t axis, const Operand& value) {
  if (index.ndim() > 1) fail<ValueError>("the index must be a vector, but is ", index.shape());
  return with_part(x, on_axis(axis, x.ndim(), index), value);
}

Tensor masked_select_composite(const Tensor& x, const Tensor& mask) {
  const Shape shape = meta::broadcast_shapes(x.shape(), mask.shape());
  return get_item(broadcast_to(x, shape), {broadcast_to(mask, shape)});
}

Tensor masked_scatter_composite(const Tensor& x, const Tensor& mask, const Tensor& value) {
  const Tensor marks = broadcast_to(mask, x.shape());
  if (const Tensor needed = count_nonzero(marks); rarely(greater(needed, value.size())))
    fail<ValueError>("the mask is set ", greatest_element(needed), " times, but there are ", value.size(), " values");
  if (value.size() == 0) return clone(x);
  const Tensor turn = maximum(cumulative_sum(flattened(marks), 0, DType::int64) - 1, 0);
  return where(marks, reshaped(take(flattened(value), turn), x.shape()), x);
}

Tensor slice_scatter_composite(const Tensor& x, const Tensor& value, const Shape& axes, const Shape& starts,
                               const Shape& ends, const Shape& strides) {
  if (starts.size() != axes.size() || ends.size() != axes.size() || strides.size() != axes.size())
    fail<ValueError>("the starts ", starts, ", ends ", ends, " and strides ", strides, " do not fit the axes ", axes);
  meta::normalize_axes(axes, x.ndim());
  Index key(x.ndim(), Slice());
  for (size_t i = 0; i < axes.size(); ++i) key[meta::normalize_axis(axes[i], x.ndim())] = Slice{starts[i], ends[i], strides[i]};
  return with_part(x, key, value);
}

Tensor select_scatter_composite(const Tensor& x, const Tensor& values, int64_t axis, int64_t index) {
  return with_part(x, on_axis(axis, x.ndim(), index), values);
}

Tensor diagonal_scatter_composite(const Tensor& x, const Tensor& y, int64_t offset, int64_t axis1, int64_t axis2) {
  Tensor out = clone(x);
  assign(_diagonal(out, offset, axis1, axis2), y);
  return out;
}

}  // namespace argand::ops
