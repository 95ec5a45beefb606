# Reading and writing by index, as new tensors. Where indices repeat, the last value wins.

- op: scatter
  args: (Tensor x, Indices index, Tensor updates, bool overwrite=True)
  doc: >
    x with the updates as its rows at the index. Without overwrite, the updates of one row are
    summed.
  in_place: true
  composite: true

- op: scatter_nd_add
  args: (Tensor x, Indices index, Tensor updates)
  doc: >
    x with the updates added. The last axis of the index holds positions along the first axes of x.
  domain: numeric
  composite: true

- op: scatter_nd
  args: (Indices index, Tensor updates, int[] shape)
  doc: scatter_nd_add to zeros of this shape.
  domain: numeric
  composite: true

- op: gather_nd
  args: (Tensor x, Indices index)
  doc: The parts of x at the positions that the last axis of the index holds.
  composite: true

- op: index_put
  args: (Tensor x, Tensor[] indices, Operand value, bool accumulate=False)
  doc: x after x[indices] = value, or with accumulate after adding every value.
  promotion: each
  in_place: true
  composite: true

- op: index_fill
  args: (Tensor x, Indices index, int axis, Operand value)
  doc: x with the value at these positions along the axis.
  promotion: each
  in_place: true
  composite: true

- op: masked_select
  args: (Tensor x, Condition mask)
  doc: The elements where the mask is set. The two broadcast.
  composite: true

- op: masked_scatter
  args: (Tensor x, Condition mask, Tensor value)
  doc: x with the first elements of value, in turn, where the mask is set.
  in_place: true
  composite: true

- op: slice_scatter
  args: (Tensor x, Tensor value, int[] axes, int[] starts, int[] ends, int[] strides)
  doc: x with the value in a slice.
  composite: true

- op: select_scatter
  args: (Tensor x, Tensor values, int axis, int index)
  doc: x with the values at one position along the axis.
  composite: true

- op: diagonal_scatter
  args: (Tensor x, Tensor y, Offset offset=0, int axis1=0, int axis2=1)
  doc: x with y on a diagonal.
  composite: true
