# The public linear algebra, on stacks of matrices in the last two axes. An entry named linalg_NAME
# is spelled NAME. The kernels are in factorizations.yaml.

- op: solve
  namespace: linalg
  args: (Tensor x1, Tensor x2, /)
  doc: The solution of x1 @ result = x2, where x2 is one vector or a stack of matrices.
  domain: inexact
  promotion: wide
  composite: true

- op: inv
  namespace: linalg
  args: (Tensor x, /)
  doc: The inverse.
  domain: inexact
  promotion: wide
  composite: true

- op: triangular_solve
  namespace: linalg
  args: (Tensor x, Tensor y, bool upper=True, bool transpose=False, bool unitriangular=False)
  doc: The solution of x @ result = y, or with the transpose of x. Only one triangle of x is read.
  domain: inexact
  promotion: wide
  composite: true

- op: cholesky_solve
  namespace: linalg
  args: (Tensor x, Tensor y, bool upper=False)
  doc: The solution of A @ result = x, where y is the Cholesky factor of A.
  domain: inexact
  promotion: wide
  composite: true

- op: lstsq
  namespace: linalg
  args: (Tensor x, Tensor y, float? rcond=None, str? driver=None)
  doc: >
    The least-squares solution of least norm, each column's squared residual if x is tall, the rank
    and the singular values. The driver makes no difference.
  domain: inexact
  promotion: wide
  composite: true
  returns: Tensor[]
  fields: [solution, residuals, rank, singular_values]

- op: det
  namespace: linalg
  args: (Tensor x, /)
  doc: The determinant.
  domain: inexact
  promotion: wide
  composite: true
  batch: matrices
  backward: {x: "_det_backward(grad, x, out)"}

- op: _det_backward
  args: (Tensor grad, Tensor x, Tensor out)
  doc: grad times the conjugated cofactors.
  composite: true

- op: slogdet
  namespace: linalg
  args: (Tensor x, /)
  doc: The determinant's sign or phase, and the logarithm of its modulus.
  domain: inexact
  promotion: wide
  composite: true
  returns: Tensor[]
  fields: [sign, logabsdet]

- op: _slogdet
  args: (Tensor x)
  doc: slogdet, as one node on the tape.
  composite: sign_and_logarithm
  results: [sign, logabsdet]
  batch: matrices
  backward: {x: "_slogdet_backward(grad_sign, grad_logabsdet, x, sign)"}

- op: _slogdet_backward
  args: (Tensor? grad_sign, Tensor? grad_logabsdet, Tensor x, Tensor sign)
  doc: The gradient of _slogdet.
  promotion: none
  composite: true

- op: cholesky
  namespace: linalg
  args: (Tensor x, /, *, bool upper=False)
  doc: The triangular factor of a Hermitian positive definite matrix, read from that same triangle.
  domain: inexact
  promotion: wide
  composite: true

- op: lu
  namespace: linalg
  args: (Tensor x, bool pivot=True, bool get_infos=False)
  doc: >
    L and U in one matrix, and the row that each was exchanged with, counted from 1. With get_infos
    also the place of the first zero pivot, or 0.
  domain: inexact
  promotion: wide
  composite: true
  returns: Tensor[]

- op: lu_unpack
  namespace: linalg
  args: (Tensor x, Indices y)
  doc: P, L and U from lu's two results, such that P @ L @ U is the matrix.
  domain: inexact
  composite: true
  returns: Tensor[]
  fields: [P, L, U]

- op: qr
  namespace: linalg
  args: (Tensor x, /, *, str mode="reduced")
  doc: Q with orthonormal columns and an upper triangular R. Q is square if mode is "complete".
  domain: inexact
  promotion: wide
  composite: true
  returns: Tensor[]
  fields: [Q, R]

- op: eigh
  namespace: linalg
  args: (Tensor x, /)
  doc: A Hermitian matrix's ascending eigenvalues, and its eigenvectors as columns. The lower triangle is read.
  domain: inexact
  promotion: wide
  composite: true
  returns: Tensor[]
  fields: [eigenvalues, eigenvectors]

- op: eigvalsh
  namespace: linalg
  args: (Tensor x, /)
  doc: A Hermitian matrix's ascending eigenvalues. The lower triangle is read.
  domain: inexact
  promotion: wide
  composite: true

- op: eig
  namespace: linalg
  args: (Tensor x, /)
  doc: The complex eigenvalues in no set order, and eigenvectors of unit length as columns.
  domain: inexact
  promotion: wide
  composite: true
  returns: Tensor[]
  fields: [eigenvalues, eigenvectors]

- op: eigvals
  namespace: linalg
  args: (Tensor x, /)
  doc: The complex eigenvalues in no set order.
  domain: inexact
  promotion: wide
  composite: true

- op: svd
  namespace: linalg
  args: (Tensor x, /, *, bool full_matrices=True)
  doc: U, the descending singular values S, and Vh, such that x is U @ diag(S) @ Vh.
  domain: inexact
  promotion: wide
  composite: true
  returns: Tensor[]
  fields: [U, S, Vh]

- op: svdvals
  namespace: linalg
  args: (Tensor x, /)
  doc: The descending singular values.
  domain: inexact
  promotion: wide
  composite: true

- op: pinv
  namespace: linalg
  args: (Tensor x, /, *, Operand? rtol=None)
  doc: >
    The pseudo-inverse. Singular values up to rtol times the largest count as 0; by default rtol is
    the longer side times the epsilon of the dtype that it computes in.
  domain: inexact
  promotion: each
  composite: true

- op: _pinv
  args: (Tensor x, Tensor rtol)
  doc: pinv in the dtype of x. Its gradient holds where singular values repeat.
  promotion: each
  composite: wide_pinv
  batch: matrices
  backward: {x: "_pinv_backward(grad, x, out)"}

- op: _pinv_backward
  args: (Tensor grad, Tensor x, Tensor out)
  doc: The gradient of _pinv, for changes that keep the rank.
  composite: true

- op: matrix_rank
  namespace: linalg
  args: (Tensor x, /, *, Operand? rtol=None)
  doc: How many singular values exceed rtol times the largest. The default is that of pinv.
  domain: inexact
  promotion: each
  composite: true

- op: matrix_power
  namespace: linalg
  args: (Tensor x, int n, /)
  doc: The product of n copies of x, or of -n copies of its inverse.
  domain: numeric
  promotion: wide
  composite: true

- op: matrix_exp
  namespace: linalg
  args: (Tensor x)
  doc: The matrix exponential.
  domain: inexact
  promotion: wide
  composite: true

- op: vector_norm
  namespace: linalg
  args: (Tensor x, /, *, int[]? axis=None, bool keepdims=False, float ord=2)
  doc: The p-norm along the axes. An ord of 0 counts the elements that are not 0.
  domain: inexact
  promotion: none
  amp: wide
  composite: true

- op: _power_norm
  args: (Tensor x, int[]? axis, float ord)
  doc: The norm of a finite order other than 0, with the axes kept.
  composite: true
  batch: leading
  backward: {x: "_power_norm_backward(grad, x, out, axis, ord)"}

- op: _wide_norm
  args: (Tensor x, int[]? axis, float ord)
  doc: _power_norm in float64, so that the gradient finds a narrower dtype's norm in range.
  composite: true
  batch: leading
  backward: {x: "_power_norm_backward(grad, x, out, axis, ord)"}

- op: _power_norm_backward
  args: (Tensor grad, Tensor x, Tensor out, int[]? axis, float ord)
  doc: The gradient of _power_norm, which is 0 at 0.
  promotion: each
  composite: true

- op: matrix_norm
  namespace: linalg
  args: (Tensor x, /, *, bool keepdims=False, Order? ord="fro")
  doc: A norm of each matrix. ord is "fro", "nuc", or 1, 2 or inf with either sign.
  domain: inexact
  promotion: none
  amp: wide
  composite: true

- op: norm
  namespace: linalg
  args: (Tensor x, Order? p=None, int[]? axis=None, bool keepdim=False)
  doc: matrix_norm for two axes, and otherwise vector_norm. Without p it is the Euclidean norm.
  domain: inexact
  promotion: none
  amp: wide
  composite: true

- op: cross
  namespace: linalg
  args: (Tensor x1, Tensor x2, /, *, int axis=-1)
  doc: The cross product along an axis of size 3.
  domain: numeric
  promotion: wide
  composite: true

- op: diagonal
  namespace: linalg
  args: (Tensor x, /, *, Offset offset=0)
  doc: A view of each matrix's diagonal, or of one above it for a positive offset.
  composite: matrix_diagonal

- op: linalg_trace
  namespace: linalg
  args: (Tensor x, /, *, Offset offset=0, DType? dtype=None)
  doc: The sum of each matrix's diagonal.
  domain: numeric
  composite: true

- op: linalg_outer
  namespace: linalg
  args: (Tensor x1, Tensor x2, /)
  doc: The outer product of two vectors, with no conjugate.
  domain: numeric
  composite: true

- op: cholesky_inverse
  namespace: linalg
  args: (Tensor x, bool upper=False)
  doc: The inverse of the matrix whose Cholesky factor is x.
  domain: inexact
  promotion: wide
  composite: true

- op: lu_solve
  namespace: linalg
  args: (Tensor b, Tensor lu, Indices pivots, str trans="N")
  doc: Solves A x = b from the results of lu. With "T" or "C", A is transposed, or conjugated too.
  domain: inexact
  promotion: wide
  composite: true

- op: cond
  namespace: linalg
  args: (Tensor x, Order? p=None)
  doc: The condition number in a matrix norm, by default the spectral one.
  domain: inexact
  promotion: wide
  composite: true

- op: cov
  namespace: linalg
  args: (Tensor x, bool rowvar=True, bool ddof=True, Tensor? fweights=None, Tensor? aweights=None)
  doc: The covariances of the rows, as in NumPy. With ddof the estimate is unbiased.
  domain: inexact
  promotion: each
  composite: true

- op: corrcoef
  namespace: linalg
  args: (Tensor x, bool rowvar=True)
  doc: The correlation coefficients of the rows.
  domain: inexact
  promotion: wide
  composite: true

- op: multi_dot
  namespace: linalg
  args: (Tensor[] x)
  doc: >
    The product of matrices, in the order that takes least work. The first and the last may be
    vectors.
  domain: numeric
  promotion: wide
  amp: narrow
  composite: true

- op: householder_product
  namespace: linalg
  args: (Tensor x, Tensor tau)
  doc: The first columns of the Q that these reflectors form, as LAPACK stores them.
  domain: inexact
  promotion: wide
  composite: true

- op: ormqr
  namespace: linalg
  args: (Tensor x, Tensor tau, Tensor y, bool left=True, bool transpose=False)
  doc: Q y or y Q for that whole Q, or with transpose for its adjoint.
  domain: inexact
  promotion: wide
  composite: true
