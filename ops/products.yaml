- op: bmm
  args: (Tensor x, Tensor y)
  doc: The matrix products of two 3-D stacks with equal batch sizes. An inner size of 0 gives zeros.
  domain: numeric
  amp: narrow
  deferrable: true
  infer_meta: bmm_meta
  batch: product
  linear: each
  backward:
    x: _matmul(grad, matrix_transpose(y), false, true)
    y: _matmul(matrix_transpose(x), grad, true, false)

- op: matmul
  args: (Tensor x1, Tensor x2, /)
  doc: The matrix product, with broadcast batch axes. A 1-D operand is a row on the left and a column on the right.
  domain: numeric
  promotion: none
  amp: narrow
  composite: true

- op: _matmul
  args: (Tensor x, Tensor y, bool conj_x, bool conj_y)
  doc: The product of stacks of matrices, each conjugated as it is read if its flag is set.
  domain: numeric
  deferrable: true
  infer_meta: matmul_meta(x, y)
  batch: product
  linear: each
  backward:
    x: _matmul_for(grad, matrix_transpose(y), conj_x, conj_x == conj_y, x.shape)
    y: _matmul_for(matrix_transpose(x), grad, conj_x == conj_y, conj_y, y.shape)

- op: _matmul_for
  args: (Tensor x, Tensor y, bool conj_x, bool conj_y, int[] shape)
  doc: >
    _matmul, as the gradient of an operand of that shape. It may already be summed over the batch
    axes along which the operand was broadcast.
  domain: numeric
  composite: true

- op: _linear
  args: (Tensor x, Tensor weight, Tensor? bias, DType dtype)
  doc: >
    x @ weight + bias for matrices, rounded once to the dtype. Each may have a dtype of its own, if
    all compute in the same one of 32-bit parts.
  domain: inexact
  keeps_float8: true
  promotion: each
  composite: linear_rounded_once
  infer_meta: true
  accepts: {cpu: "linear_accepts(x)"}
  deferrable: true
  batch: linear
  linear: each
  backward:
    x: _matmul_as(grad, matrix_transpose(weight), false, true, x.dtype)
    weight: _matmul_as(matrix_transpose(x), grad, true, false, weight.dtype)
    bias: grad

- op: _matmul_as
  args: (Tensor x, Tensor y, bool conj_x, bool conj_y, DType dtype)
  doc: _matmul for the operands and dtypes that _linear takes.
  domain: inexact
  promotion: each
  composite: true
