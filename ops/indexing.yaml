- op: take
  args: (Tensor x, Indices indices, /, *, int? axis=None)
  doc: The slices at the indices, whose shape replaces the axis. Negative indices count from the end. Only a 1-D x needs no axis.
  composite: true

- op: take_along_axis
  args: (Tensor x, Indices indices, /, *, int axis=-1)
  doc: The elements at the indices along one axis. The other axes broadcast.
  composite: true

- op: gather
  args: (Tensor x, Indices index, int? axis=None)
  doc: take, with a 0-D or 1-D index and along axis 0 by default.
  composite: true

- op: index_select
  args: (Tensor x, Indices index, int axis=0)
  doc: take, with a 1-D index.
  composite: true

- op: index_add
  args: (Tensor x, Indices index, int axis, Tensor value, Scalar alpha=1)
  doc: x with alpha times each slice of value added at its index. Repeated indices add up, in at least 32 bits.
  composite: true
  in_place: true

- op: put_along_axis
  args: (Tensor arr, Indices indices, Operand values, int axis, str reduce="assign", bool include_self=True, bool broadcast=True)
  doc: >
    arr with values put at the indices along one axis. With "assign" the last of repeated indices
    wins; "add", "mul" (or "multiply"), "mean", "amax" and "amin" combine them, and with arr's element
    too if include_self is set. Without broadcast, the indices address a leading block of arr.
  promotion: each
  composite: true
  in_place: true

- op: masked_fill
  args: (Tensor x, Condition mask, Operand value)
  doc: x with value, cast to its dtype, where the mask holds. The mask and value broadcast to x.
  promotion: each
  composite: true
  in_place: true

- op: nonzero
  args: (Tensor x, /)
  doc: The indices of the non-zero elements in row-major order, as one tensor for each axis.
  domain: logical
  returns: Tensor[]
  composite: true

# In the next three, `span` axes of x from `axis` on count as one, in row-major order. The index has
# one axis in their place, and broadcasts to the others.
- op: _gather
  args: (Tensor x, Indices index, int axis, int span=1)
  doc: The elements of x at the index.
  infer_meta: true
  batch: gather
  linear: jointly
  backward:
    x: "_scatter_add(broadcast_to(zeros({}, x.dtype, x.device), x.shape), index, grad, axis, span)"

- op: _scatter
  args: (Tensor x, Indices index, Tensor values, int axis, int span=1)
  doc: x with the values at the index, where the last of several wins.
  infer_meta: true
  batch: scatter
  linear: jointly
  backward:
    x: "_scatter(grad, index, zeros({}, x.dtype, x.device), axis, span)"
    values: _scatter_backward(grad, index, axis, span)

- op: _scatter_add
  args: (Tensor x, Indices index, Tensor values, int axis, int span=1)
  doc: x with the values added at the index, in their order.
  promotion: wide
  infer_meta: scatter_meta
  batch: scatter
  linear: jointly
  backward: {x: grad, values: "_gather(grad, index, axis, span)"}

- op: _scatter_extremum
  args: (Tensor x, Indices index, Tensor values, int axis, bool largest)
  doc: The largest or smallest of each element of x and the values at its index. Ties share the gradient.
  domain: ordered
  promotion: wide
  infer_meta: scatter_extremum_meta(x, index, values, axis)
  batch: scatter
  backward:
    x: where(equal(x, out), _tied_share(grad, x, index, values, out, axis), 0)
    values: >
      where(equal(values, _gather(out, index, axis)),
      _gather(_tied_share(grad, x, index, values, out, axis), index, axis), 0)

- op: _tied_share
  args: (Tensor grad, Tensor x, Indices index, Tensor values, Tensor out, int axis)
  doc: The gradient of each element of _scatter_extremum's result, divided among those that equal it.
  composite: true

- op: _scatter_backward
  args: (Tensor grad, Indices index, int axis, int span)
  doc: The gradient of _scatter's values, which is zero for those that were overwritten.
  composite: true

- op: _checked_index
  args: (Indices index, int size, int axis)
  doc: The index as int64 in [0, size). The axis is for the error.
  infer_meta: checked_index_meta(index, size)
  batch: unchanged

- op: _true_positions
  args: (Tensor mask)
  doc: The row-major numbers of a bool tensor's true elements.
  composite: true
  batch: refused
  backward: {mask: grad}

- op: _first_true_positions
  args: (Condition mask, int count)
  doc: _true_positions, given how many there are.
  infer_meta: first_true_positions_meta(count)
  kernel: first_true_positions_kernel(mask)
  batch: refused
