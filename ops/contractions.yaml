- op: einsum
  args: (str equation, Tensor[] *operands)
  doc: >
    Einstein's summation, with NumPy's notation. The operands are contracted in pairs, smallest result
    first, as matrix products. A mere rearrangement of one operand is a view.
  domain: numeric
  amp: narrow
  composite: true

- op: tensordot
  args: (Tensor x1, Tensor x2, /, *, AxisPairs axes=2)
  doc: The sum of products over pairs of axes, or over the last few of x1 and the first few of x2.
  domain: numeric
  amp: narrow
  composite: true

- op: vecdot
  args: (Tensor x1, Tensor x2, /, *, int axis=-1)
  doc: The sum of conj(x1) * x2 along the axis. The other axes broadcast.
  domain: numeric
  composite: true

- op: addmm
  args: (Tensor input, Tensor x, Tensor y, Scalar beta=1, Scalar alpha=1)
  doc: beta * input + alpha * (x @ y) for matrices x and y. With a beta of 0, NaN in the input is ignored.
  domain: numeric
  promotion: wide
  amp: narrow
  composite: true
  in_place: true

- op: kron
  args: (Tensor x, Tensor y)
  doc: The Kronecker product. The shorter shape gets leading ones.
  domain: numeric
  composite: true

- op: outer
  args: (Tensor x, Tensor y)
  doc: The matrix of the products of every element of x with every element of y.
  domain: numeric
  composite: true

- op: trace
  args: (Tensor x, Offset offset=0, int axis1=0, int axis2=1)
  doc: The sum along a diagonal, in the dtype that sum gives.
  composite: true

- op: baddbmm
  args: (Tensor input, Tensor x, Tensor y, Scalar beta=1, Scalar alpha=1)
  doc: beta * input + alpha * bmm(x, y). With a beta of 0 the input is not read.
  domain: numeric
  promotion: wide
  amp: narrow
  in_place: true
  composite: true
