# What graphs need beyond the other families. A place in memory is a shape, strides and a byte
# offset from the first element of x.

- op: _reduce
  args: (Tensor x, str reducer, int[] axes, int[] shape)
  doc: The sum, product, maximum or minimum along the axes, in the accumulator's dtype.
  composite: true

- op: _place
  args: (Tensor x, int[] shape, int[] strides, int byte_offset, DType dtype)
  doc: A view of a place in the memory of x.
  view: true

- op: _overwritten
  args: (Tensor x, Tensor value, int[] shape, int[] strides, int byte_offset)
  doc: A copy of x, with the same strides, in which a place holds the value.
  composite: true
  promotion: each

- op: _guard
  args: (Tensor x, Scalar expected)
  doc: Stops a graph unless the only element of x is the one that it was traced with.
  composite: true
  promotion: each
  returns: Tensor[]
