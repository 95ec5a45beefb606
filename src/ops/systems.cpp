// Linear systems, inverses and determinants.
#include <cfloat>

#include "meta/shapes.h"
#include "ops/matrices.h"

namespace argand::ops {

namespace {

// Gives `solve` equal batch shapes. One matrix is factored once, for all the right sides together.
template <class Solve>
Tensor broadcast_system(const Tensor& a, const Tensor& b, const Solve& solve) {
  Stack left = meta::square_stack(a.shape(), "the matrix");
  const Stack right(b.shape(), "the right side");
  if (left.rows != right.rows)
    fail<ValueError>("the matrices ", a.shape(), " do not fit the right sides ", b.shape());
  if (left.batch == right.batch) return solve(a, b);
  const int64_t n = left.rows;
  const bool single = left.count() == 1;
  left.batch = meta::broadcast_shapes(left.batch, right.batch);
  const Tensor sides = broadcast_to(b, left.with({n, right.columns}));
  if (!single) return solve(broadcast_to(a, left.with({n, n})), sides);
  const Tensor gathered = moveaxis(sides, {-2}, {0});
  const Tensor solved =
      solve(_reshape(a, {n, n}), _reshape(gathered, {n, left.count() * right.columns}));
  return clone(moveaxis(_reshape(solved, gathered.shape()), {0}, {-2}));
}

// U's diagonal, negated at each exchange of rows. Its product is the determinant.
Tensor signed_pivots(const Tensor& x) {
  const Stack stack = meta::square_stack(x.shape());
  const std::vector<Tensor> parts = unpacked(_lu(x), meta::lu_parts(stack));
  const Tensor diagonal = diagonal_of(parts[0]);
  const Tensor places =
      arange(stack.rows, std::nullopt, 1, detail::real_dtype(x.dtype()), x.device());
  return where(equal(real(parts[1]), places), diagonal, -diagonal);
}

Tensor as_matrices(const Tensor& numbers) { return expand_dims(numbers, {-2, -1}); }

// The size up to which a singular value counts as 0, for each matrix.
Tensor cutoff(const Tensor& values, const Tensor& rtol) {
  return as_column(rtol) * columns_of(values, 0, 1);
}

Tensor tolerance(const Tensor& x, const std::optional<Operand>& rtol) {
  const Stack stack(x.shape());
  const DType dtype = detail::real_dtype(x.dtype());
  const double epsilon = dtype == DType::float32 ? FLT_EPSILON : DBL_EPSILON;
  const Operand given =
      rtol.value_or(epsilon * static_cast<double>(std::max(stack.rows, stack.columns)));
  if (const auto* number = std::get_if<Scalar>(&given.value()))
    return full({}, *number, dtype, x.device());
  const auto& tensor = std::get<Tensor>(given.value());
  meta::check_broadcasts_to(tensor.shape(), stack.batch);
  return astype(tensor.detach(), dtype, false);
}

// The singular values, with infinity for those that count as 0.
Tensor divisors(const Tensor& values, const Tensor& rtol) {
  return where(less_equal(values, cutoff(values, rtol)), HUGE_VAL, values);
}

Tensor rank_of(const Tensor& values, const Tensor& rtol) {
  return count_nonzero(greater(values, cutoff(values, rtol)), Shape{-1});
}

}  // namespace

Tensor solve_composite(const Tensor& x1, const Tensor& x2) {
  if (x2.ndim() == 1) return squeeze(broadcast_system(x1, as_column(x2), _solve), {-1});
  return broadcast_system(x1, x2, _solve);
}

Tensor inv_composite(const Tensor& x) { return _inv(x); }

Tensor triangular_solve_composite(const Tensor& x, const Tensor& y, bool upper, bool transpose,
                                  bool unitriangular) {
  return broadcast_system(x, y, [&](const Tensor& a, const Tensor& b) {
    return _triangular_solve(transpose ? matrix_transpose(a) : a, b, upper != transpose,
                             unitriangular);
  });
}

Tensor triangular_solve_backward_composite(const Tensor& grad, const Tensor& a, const Tensor& out,
                                           bool upper, bool unit) {
  const Tensor whole = -times_adjoint(_triangular_solve(adjoint(a), grad, !upper, unit), out);
  return upper ? triu(whole, unit ? 1 : 0) : tril(whole, unit ? -1 : 0);
}

Tensor cholesky_solve_composite(const Tensor& x, const Tensor& y, bool upper) {
  return broadcast_system(y, x, [&](const Tensor& factor, const Tensor& b) {
    const Tensor other = adjoint(factor);
    return _triangular_solve(upper ? factor : other,
                             _triangular_solve(upper ? other : factor, b, false, false), true,
                             false);
  });
}

Tensor det_composite(const Tensor& x) { return prod(signed_pivots(x), Shape{-1}); }

Tensor det_backward_composite(const Tensor& grad, const Tensor& x, const Tensor& out) {
  if (all(out).item().to<bool>()) return as_matrices(grad * conj(out)) * adjoint(_inv(x));
  // A singular matrix has cofactors too: each singular value becomes the product of the others.
  const std::vector<Tensor> factors = linalg::svd(x);
  const Tensor &u = factors[0], &values = factors[1], &vh = factors[2];
  const Tensor others =
      _prod_backward(ones(out.shape(), values.dtype(), x.device()), values, Shape{-1});
  return as_matrices(grad * conj(linalg::det(u) * linalg::det(vh))) * times(u * as_row(others), vh);
}

Tensor packed_slogdet(const Tensor& x) {
  const Tensor pivots = astype(signed_pivots(x), detail::widest_dtype(x.dtype()), false);
  // Adding 0 clears the sign of a zero.
  return astype(stack({prod(sgn(pivots), Shape{-1}) + 0, sum(log(abs(pivots)), Shape{-1})}, -1),
                x.dtype());
}

std::vector<Tensor> slogdet_composite(const Tensor& x) {
  const std::vector<Tensor> parts = unstack(_slogdet(x), -1);
  return {clone(parts[0]), clone(real(parts[1]))};
}

Tensor slogdet_backward_composite(const Tensor& grad, const Tensor& x, const Tensor& out) {
  if (grad.shape() != out.shape() || out.ndim() == 0 || out.shape().back() != 2)
    fail<ValueError>("expected two stacks of pairs, not ", grad.shape(), " and ", out.shape());
  const std::vector<Tensor> seeds = unstack(grad, -1);
  Tensor factor = real(seeds[1]);
  if (is_complex(x.dtype())) factor = complex(factor, imag(seeds[0] * conj(unstack(out, -1)[0])));
  return as_matrices(factor) * adjoint(_inv(x));
}

Tensor wide_pinv(const Tensor& x, const Tensor& rtol) {
  const std::vector<Tensor> factors = linalg::svd(x, false);
  const Tensor &u = factors[0], &values = factors[1], &vh = factors[2];
  return _matmul(matrix_transpose(vh / as_column(divisors(values, rtol))), matrix_transpose(u),
                 true, true);
}

Tensor pinv_composite(const Tensor& x, const std::optional<Operand>& rtol) {
  const Tensor wide = widened(x);
  return rounded_like(_pinv(wide, tolerance(wide, rtol)), x);
}

// Golub and Pereyra's derivative, with the products ordered so that none has the longer side twice.
Tensor pinv_backward_composite(const Tensor& grad, const Tensor& x, const Tensor& out) {
  const Stack stack(x.shape());
  if (stack.rows < stack.columns)
    return matrix_transpose(
        _pinv_backward(matrix_transpose(grad), matrix_transpose(x), matrix_transpose(out)));
  const Tensor left = adjoint_times(grad, times_adjoint(out, out));
  const Tensor both = times_adjoint(out, grad);
  const Tensor right = adjoint_times(out, both);
  return left - times(x, times(out, left)) + right - times(right, times(out, x)) -
         adjoint_times(out, adjoint(both));
}

Tensor matrix_rank_composite(const Tensor& x, const std::optional<Operand>& rtol) {
  const Tensor wide = widened(x.detach());
  return rank_of(linalg::svdvals(wide), tolerance(wide, rtol));
}

std::vector<Tensor> lstsq_composite(const Tensor& x, const Tensor& y, std::optional<double> rcond,
                                    const std::optional<std::string>& driver) {
  if (driver && *driver != "gels" && *driver != "gelsy" && *driver != "gelsd" && *driver != "gelss")
    fail<ValueError>("the driver is gels, gelsy, gelsd or gelss, not '", *driver, "'");
  const Stack stack(x.shape());
  const Tensor sides = y.ndim() == 1 ? as_column(y) : y;
  if (Stack(sides.shape(), "y").rows != stack.rows)
    fail<ValueError>("the numbers of rows differ: x is ", x.shape(), ", y is ", y.shape());
  const Tensor rtol = tolerance(x, rcond);
  const std::vector<Tensor> factors = linalg::svd(x, false);
  const Tensor& values = factors[1];
  // A product with the pseudo-inverse would leave a residual that grows with the condition number.
  const Tensor scaled = adjoint_times(factors[0], sides) / as_column(divisors(values, rtol));
  Tensor solution = adjoint_times(factors[2], scaled);
  if (solution.requires_grad()) {
    // Its gradient, though, holds where singular values repeat.
    const Tensor product = times(_pinv(x, rtol), sides);
    solution = solution.detach() + (product - product.detach());
  }
  const Tensor error = sides - times(x, solution);
  const Tensor residuals = sum(real(error * conj(error)), Shape{-2});
  return {y.ndim() == 1 ? squeeze(solution, {-1}) : solution,
          stack.rows > stack.columns ? residuals : columns_of(residuals, 0, 0),
          astype(rank_of(values, rtol), DType::int32), values};
}

}  // namespace argand::ops
