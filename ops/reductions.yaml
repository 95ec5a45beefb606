- op: sum
  args: (Tensor x, /, *, int[]? axis=None, DType? dtype=None, bool keepdims=False)
  doc: The sum, accumulated pairwise in 64-bit totals. Integers and bool give int64 or uint64.
  amp: wide
  composite: true
  batch: leading
  linear: jointly
  backward: {x: "_unreduce(grad, x.shape, axis)"}

- op: prod
  args: (Tensor x, /, *, int[]? axis=None, DType? dtype=None, bool keepdims=False)
  doc: The product, accumulated as sum is.
  amp: wide
  composite: true
  batch: leading
  backward: {x: "_prod_backward(grad, x, axis)"}

- op: _prod_backward
  args: (Tensor grad, Tensor x, int[]? axis)
  doc: The gradient of prod. It divides by nothing, so zeros are no special case.
  promotion: widest
  composite: true

- op: max
  args: (Tensor x, /, *, int[]? axis=None, bool keepdims=False)
  doc: The largest element; NaN if there is one. Tied elements share the gradient.
  domain: ordered
  composite: true
  batch: leading
  backward: {x: "_extremum_backward(grad, x, out, axis)"}

- op: min
  args: (Tensor x, /, *, int[]? axis=None, bool keepdims=False)
  doc: The smallest element; NaN if there is one. Tied elements share the gradient.
  domain: ordered
  composite: true
  batch: leading
  backward: {x: "_extremum_backward(grad, x, out, axis)"}

- op: argmax
  args: (Tensor x, /, *, int? axis=None, bool keepdims=False)
  doc: The index of the first largest element, or of the first NaN; into the flattened x if no axis is given.
  domain: ordered
  composite: true
  infer_meta: position_meta
  kernel: argmax_kernel(x, axis)
  accepts: {cpu: "position_accepts(x, axis)", cuda: "position_accepts(x, axis)"}
  deferrable: true
  batch: position

- op: argmin
  args: (Tensor x, /, *, int? axis=None, bool keepdims=False)
  doc: The index of the first smallest element, or of the first NaN; into the flattened x if no axis is given.
  domain: ordered
  composite: true
  infer_meta: position_meta
  kernel: argmin_kernel(x, axis)
  accepts: {cpu: "position_accepts(x, axis)", cuda: "position_accepts(x, axis)"}
  deferrable: true
  batch: position

- op: all
  args: (Tensor x, /, *, int[]? axis=None, bool keepdims=False)
  doc: Whether every element is non-zero.
  composite: true

- op: any
  args: (Tensor x, /, *, int[]? axis=None, bool keepdims=False)
  doc: Whether some element is non-zero.
  composite: true

- op: count_nonzero
  args: (Tensor x, /, *, int[]? axis=None, bool keepdims=False)
  doc: How many elements are non-zero.
  composite: true

- op: _unreduce
  args: (Tensor x, int[] shape, int[]? axis)
  doc: A reduction's result, repeated along the reduced axes to its input's shape.
  composite: true

- op: _extremum_backward
  args: (Tensor grad, Tensor x, Tensor out, int[]? axis)
  doc: The gradient of max and min.
  composite: true
