# The kernels behind linalg.yaml, in 32 or 64 bits. A kernel has one result, so one with several
# lays them end to end along a last axis, each row-major; meta/linalg.h gives their shapes.

- op: _solve
  args: (Tensor a, Tensor b)
  doc: The solution of a @ result = b. The batch shapes are equal.
  domain: inexact
  infer_meta: system_meta
  kernel: solve_kernel
  backward:
    a: negative(_matmul(_solve(conj(matrix_transpose(a)), grad), matrix_transpose(out), false, true))
    b: _solve(conj(matrix_transpose(a)), grad)

- op: _inv
  args: (Tensor x)
  doc: The inverse.
  domain: inexact
  infer_meta: square_meta
  backward:
    x: negative(_matmul(_matmul(matrix_transpose(out), grad, true, false), matrix_transpose(out), false, true))

- op: _triangular_solve
  args: (Tensor a, Tensor b, bool upper, bool unit)
  doc: The same as _solve for one triangle of a, with ones on its diagonal if unit is set.
  domain: inexact
  infer_meta: system_meta(a, b)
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
  backward: {x: "_cholesky_backward(grad, out)"}

- op: _cholesky_backward
  args: (Tensor grad, Tensor out)
  doc: The Hermitian gradient of _cholesky.
  composite: true

- op: _lu
  args: (Tensor x)
  doc: L and U in one matrix, then the row exchanged with each, counted from 0.
  domain: inexact
  infer_meta: true
  backward: {x: "_lu_backward(grad, out, x.shape)"}

- op: _lu_backward
  args: (Tensor grad, Tensor out, int[] shape)
  doc: The gradient of _lu.
  composite: true

- op: _qr
  args: (Tensor x, bool complete)
  doc: Q, then R, whose diagonal is real.
  domain: inexact
  infer_meta: true
  backward: {x: "_qr_backward(grad, out, x.shape, complete)"}

- op: _qr_backward
  args: (Tensor grad, Tensor out, int[] shape, bool complete)
  doc: The gradient of _qr.
  composite: true

- op: _eigh
  args: (Tensor x, bool vectors)
  doc: The eigenvalues from the lower triangle, then the vectors if asked. Only then has it a gradient.
  domain: inexact
  infer_meta: true
  backward: {x: "_eigh_backward(grad, out, x.shape)"}

- op: _eigh_backward
  args: (Tensor grad, Tensor out, int[] shape)
  doc: The Hermitian gradient of _eigh.
  composite: true

- op: _eig
  args: (Tensor x, bool vectors)
  doc: The same as _eigh for any square matrix. The result is complex.
  domain: inexact
  infer_meta: true
  backward: {x: "_eig_backward(grad, out, x.shape)"}

- op: _eig_backward
  args: (Tensor grad, Tensor out, int[] shape)
  doc: The gradient of _eig.
  composite: true

- op: _svd
  args: (Tensor x, bool vectors, bool full)
  doc: The singular values, then U and Vh if asked. Only then has it a gradient.
  domain: inexact
  infer_meta: true
  backward: {x: "_svd_backward(grad, out, x.shape, full)"}

- op: _svd_backward
  args: (Tensor grad, Tensor out, int[] shape, bool full)
  doc: The gradient of _svd.
  composite: true

# Where complex vectors reach the user, the backward pass first checks how the loss has used them.

- op: _eigh_vectors
  args: (Tensor x)
  doc: _eigh with its vectors, for a loss that must not depend on their phases.
  domain: inexact
  composite: true
  backward: {x: "_eigh_backward(_without_eigen_phases(grad, out, x.shape), out, x.shape)"}

- op: _eig_vectors
  args: (Tensor x)
  doc: _eig with its vectors, for a loss that must not depend on their phases.
  domain: inexact
  composite: true
  backward: {x: "_eig_backward(_without_eigen_phases(grad, out, x.shape), out, x.shape)"}

- op: _without_eigen_phases
  args: (Tensor grad, Tensor out, int[] shape)
  doc: grad itself, or an error if it would turn the phase of an eigenvector.
  composite: true

- op: _svd_vectors
  args: (Tensor x, bool full)
  doc: _svd with its vectors, for a loss that must not depend on their phases.
  domain: inexact
  composite: true
  backward: {x: "_svd_backward(_without_singular_phases(grad, out, x.shape, full), out, x.shape, full)"}

- op: _without_singular_phases
  args: (Tensor grad, Tensor out, int[] shape, bool full)
  doc: grad itself, or an error if it would turn the common phase of a pair of singular vectors.
  composite: true
