- op: sum
  args: (Tensor x, /, *, int[]? axis=None, DType? dtype=None, bool keepdims=False)
  doc: The sum, accumulated in 64-bit parts and rounded once. Integers and bool give int64 or uint64.
  composite: true
  backward: {x: "_unreduce(grad, x.shape, axis)"}

- op: max
  args: (Tensor x, /, *, int[]? axis=None, bool keepdims=False)
  doc: The largest element; NaN if there is one. Tied elements share the gradient.
  domain: ordered
  composite: true
  backward: {x: "_extremum_backward(grad, x, out, axis)"}

- op: min
  args: (Tensor x, /, *, int[]? axis=None, bool keepdims=False)
  doc: The smallest element; NaN if there is one. Tied elements share the gradient.
  domain: ordered
  composite: true
  backward: {x: "_extremum_backward(grad, x, out, axis)"}

- op: _unreduce
  args: (Tensor x, int[] shape, int[]? axis)
  doc: A reduction's result, repeated along the reduced axes to its input's shape.
  composite: true

- op: _extremum_backward
  args: (Tensor grad, Tensor x, Tensor out, int[]? axis)
  doc: The gradient of max and min.
  composite: true
