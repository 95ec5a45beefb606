# The kernels behind linalg.yaml, in 32 or 64 bits, and their gradients.

- op: _solve
  args: (Tensor a, Tensor b)
  doc: The solution of a @ result = b. The batch shapes are equal.
  domain: inexact
  infer_meta: system_meta
  kernel: solve_kernel
  batch: solve
  backward:
    "a, b": _solve_backward(grad, a, out)

- op: _solve_backward
  args: (Tensor grad, Tensor a, Tensor out)
  doc: Both gradients of _solve, from one more factorization.
  returns: Tensor[]
  composite: true

- op: _inv
  args: (Tensor x)
  doc: The inverse.
  domain: inexact
  infer_meta: square_meta
  batch: leading
  backward:
    x: negative(_matmul(_matmul(matrix_transpose(out), grad, true, false), matrix_transpose(out), false, true))

- op: _triangular_solve
  args: (Tensor a, Tensor b, bool upper, bool unit)
  doc: The same as _solve for one triangle of a, with ones on its diagonal if unit is set.
  domain: inexact
  infer_meta: system_meta(a, b)
  batch: solve
  backward:
    a: _triangular_solve_backward(grad, a, out, upper, unit)
    b: _triangular_solve(conj(matrix_transpose(a)), grad, !upper, unit)

- op: _triangular_solve_backward
  args: (Tensor grad, Tensor a, Tensor out, bool upper, bool unit)
  doc: The gradient of _triangular_solve for its matrix.
  composite: true

- op: _cholesky
  args: (Tensor x)
  doc: The lower factor, from the lower triangle.
  domain: inexact
  infer_meta: square_meta
  batch: leading
  backward: {x: "_cholesky_backward(grad, out)"}

- op: _cholesky_backward
  args: (Tensor grad, Tensor out)
  doc: The Hermitian gradient of _cholesky.
  composite: true

- op: _lu
  args: (Tensor x)
  doc: L and U in one matrix, and the row exchanged with each, as an int32 counted from 1.
  domain: inexact
  infer_meta: true
  results: [factors, pivots]
  batch: leading
  backward: {x: "_lu_backward(grad_factors, factors, pivots)"}

- op: _lu_backward
  args: (Tensor? grad, Tensor factors, Indices pivots)
  doc: The gradient of _lu.
  composite: true

- op: _lu_unpack
  args: (Tensor x, Indices pivots)
  doc: P, L and U from the results of _lu.
  domain: inexact
  composite: unpack_factors
  infer_meta: true
  results: [p, lower, upper]
  accepts: {cpu: true}
  batch: leading

- op: _qr
  args: (Tensor x, bool complete)
  doc: Q and R, whose diagonal is real.
  domain: inexact
  infer_meta: true
  results: [q, r]
  batch: leading
  backward: {x: "_qr_backward(grad_q, grad_r, q, r)"}

- op: _qr_backward
  args: (Tensor? grad_q, Tensor? grad_r, Tensor q, Tensor r)
  doc: The gradient of _qr.
  composite: true

# Without their vectors, the next three give one result and have no gradient. Where complex vectors
# reach the user, `checks_phases` makes the backward pass refuse a loss that depends on their phases.

- op: _eigh
  args: (Tensor x, bool with_vectors, bool checks_phases)
  doc: The real eigenvalues from the lower triangle, and the vectors if asked.
  domain: inexact
  infer_meta: eigh_meta(x, with_vectors)
  kernel: eigh_kernel(x, with_vectors)
  results: [values, vectors]
  batch: leading
  backward: {x: "_eigh_backward(grad_values, grad_vectors, values, vectors, checks_phases)"}

- op: _eigh_backward
  args: (Tensor? grad_values, Tensor? grad_vectors, Tensor values, Tensor vectors, bool checks_phases)
  doc: The Hermitian gradient of _eigh.
  promotion: none
  composite: true

- op: _eig
  args: (Tensor x, bool with_vectors, bool checks_phases)
  doc: The same as _eigh for any square matrix. Both results are complex.
  domain: inexact
  infer_meta: eig_meta(x, with_vectors)
  kernel: eig_kernel(x, with_vectors)
  results: [values, vectors]
  batch: leading
  backward: {x: "_eig_backward(grad_values, grad_vectors, values, vectors, checks_phases)"}

- op: _eig_backward
  args: (Tensor? grad_values, Tensor? grad_vectors, Tensor values, Tensor vectors, bool checks_phases)
  doc: The gradient of _eig.
  composite: true

- op: _svd
  args: (Tensor x, bool with_vectors, bool full, bool checks_phases)
  doc: The real singular values, and U and Vh if asked.
  domain: inexact
  infer_meta: svd_meta(x, with_vectors, full)
  kernel: svd_kernel(x, with_vectors, full)
  results: [values, u, vh]
  batch: leading
  backward: {x: "_svd_backward(grad_values, grad_u, grad_vh, values, u, vh, checks_phases)"}

- op: _svd_backward
  args: (Tensor? grad_values, Tensor? grad_u, Tensor? grad_vh, Tensor values, Tensor u, Tensor vh, bool checks_phases)
  doc: The gradient of _svd.
  promotion: none
  composite: true

- op: _cross
  args: (Tensor x1, Tensor x2, int axis)
  doc: The cross product, as one node on the tape.
  domain: numeric
  composite: cross_product
  batch: cross
  linear: each
  infer_meta: like_meta(x1)
  kernel: cross_kernel(x1, x2)
  accepts: {cpu: true}
  deferrable: true
  backward:
    x1: _cross(conj(x2), grad, axis)
    x2: _cross(grad, conj(x1), axis)
