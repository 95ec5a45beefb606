// Linear systems, inverses and least squares.
#include <cmath>

#include "meta/arrays.h"
#include "meta/shapes.h"
#include "ops/flags.h"
#include "ops/linalg/matrices.h"
#include "ops/ranges.h"

namespace argand::ops {

namespace {

// Gives `solve` equal batch shapes. Each matrix is factored once: the batch axes along which it
// repeats join the columns of the right sides.
template <class Solve>
Tensor broadcast_system(const Tensor& a, const Tensor& b, const Solve& solve) {
  Stack left = meta::square_stack(a.shape(), "the matrix");
  const Stack right(b.shape(), "the right side");
  if (left.rows != right.rows)
    fail<ValueError>("the matrices ", a.shape(), " do not fit the right sides ", b.shape());
  if (left.batch == right.batch) return solve(a, b);
  const int64_t n = left.rows;
  const Shape batch = meta::broadcast_shapes(left.batch, right.batch);
  const int64_t rank = std::ssize(batch), missing = rank - std::ssize(left.batch);
  Shape distinct, repeated, last;
  int64_t columns = right.columns;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (axis >= missing && a.shape()[axis - missing] != 1) {
      distinct.push_back(batch[axis]);
    } else {
      repeated.push_back(axis);
      columns *= batch[axis];
    }
  }
  for (int64_t i = std::ssize(repeated); i > 0; --i) last.push_back(-1 - i);
  left.batch = distinct;
  const Shape whole = meta::replace_axes(batch, rank, 0, {n, right.columns});
  const Tensor gathered = moveaxis(broadcast_to(b, whole), repeated, last);
  const Tensor solved =
      solve(_reshape(a, left.with({n, n})), _reshape(gathered, left.with({n, columns})));
  return clone(moveaxis(_reshape(solved, gathered.shape()), last, repeated));
}

// The exponent of each matrix's largest element if that is an outlier, and otherwise 0.
Tensor outlying_exponents(const Tensor& x) {
  const Tensor exponents = largest_exponent(x, Shape{-2, -1});
  return where(greater_equal(abs(exponents), std::log2(moderate_range(x.dtype()).high)), exponents,
               0);
}

// The reduced SVD of x / 2^exponents, which are undefined unless a singular value of x itself is
// near the end of the range.
struct ScaledSvd {
  ScaledSvd(const Tensor& x, bool vectors) {
    factor(x, vectors);
    const double high = normal_range(x.dtype()).high * 0x1p-24;
    if (all_within(columns_of(values, 0, 1), {1 / high * 0x1p24, high})) return;
    exponents = outlying_exponents(x);
    factor(_ldexp(x, -exponents), vectors);
  }

  void factor(const Tensor& x, bool vectors) {
    if (!vectors) return void(values = linalg::svdvals(x));
    const std::vector<Tensor> factors = linalg::svd(x, false);
    u = factors[0], values = factors[1], vh = factors[2];
  }

  // Divides by the power of two that x was divided by.
  Tensor scaled(const Tensor& y) const { return exponents.defined() ? _ldexp(y, -exponents) : y; }

  Tensor u, values, vh, exponents;
};

// Golub and Pereyra's derivative for a matrix that is not wide, with the products ordered so that
// none has the longer side twice.
Tensor tall_pinv_gradient(const Tensor& grad, const Tensor& x, const Tensor& out) {
  const Tensor left = adjoint_times(grad, times_adjoint(out, out));
  const Tensor both = times_adjoint(out, grad);
  const Tensor right = adjoint_times(out, both);
  return left - times(x, times(out, left)) + right - times(right, times(out, x)) -
         adjoint_times(out, adjoint(both));
}

// The size up to which a singular value counts as 0, for each matrix.
Tensor cutoff(const Tensor& values, const Tensor& rtol) {
  return as_column(rtol) * columns_of(values, 0, 1);
}

Tensor tolerance(const Tensor& x, const std::optional<Operand>& rtol) {
  const Stack stack(x.shape());
  const DType dtype = detail::real_dtype(x.dtype());
  const double epsilon = detail::epsilon_of(dtype);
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

struct Fit {
  Tensor solution, rank, values;
};

Fit fit_by_svd(const Tensor& x, const Tensor& sides, const Tensor& rtol) {
  const ScaledSvd svd(x, true);
  const Tensor& values = svd.values;
  // A product with the pseudo-inverse would leave a residual that grows with the condition number.
  const Tensor scaled = adjoint_times(svd.u, svd.scaled(sides)) / as_column(divisors(values, rtol));
  Tensor solution = adjoint_times(svd.vh, scaled);
  if (solution.requires_grad()) {
    // Its gradient, though, holds where singular values repeat.
    const Tensor product = times(_pinv(svd.scaled(x), rtol), svd.scaled(sides));
    solution = solution.detach() + (product - product.detach());
  }
  return {solution, rank_of(values, rtol),
          svd.exponents.defined() ? _ldexp(values, squeeze(svd.exponents, {-1})) : values};
}

// A matrix whose columns are clearly independent needs no singular vectors: QR solves it.
Fit fit_tall(const Tensor& x, const Tensor& sides, const Tensor& rtol) {
  const Stack stack(x.shape());
  const auto by_qr = [&](const std::vector<Tensor>& factors, const Tensor& values) -> Fit {
    return {linalg::triangular_solve(factors[1], adjoint_times(factors[0], sides)),
            full(stack.batch, stack.columns, DType::int64, x.device()), values};
  };
  std::vector<Tensor> factors = linalg::qr(x);
  const Tensor values = linalg::svdvals(factors[1]);
  const Tensor largest = columns_of(values.detach(), 0, 1);
  const Tensor smallest = columns_of(values.detach(), stack.columns - 1);
  const double high = moderate_range(x.dtype()).high;
  const Tensor margin = maximum(rtol, detail::epsilon_of(values.dtype())) * 4;
  const Tensor easy =
      logical_and(greater(smallest, maximum(largest * margin, 1 / high)), less(largest, high));
  if (usually(all(easy))) return by_qr(factors, values);

  // Each matrix gets the bits that it would get alone.
  const Tensor stand_in = eye(stack.rows, stack.columns, 0, x.dtype(), x.device());
  factors = linalg::qr(where(as_column(easy), x, stand_in));
  const Fit quick = by_qr(factors, linalg::svdvals(factors[1]));
  const Fit careful = fit_by_svd(x, sides, rtol);
  return {where(as_column(easy), quick.solution, careful.solution),
          where(squeeze(easy, {-1}), quick.rank, careful.rank),
          where(easy, quick.values, careful.values)};
}

}  // namespace

Tensor solve_composite(const Tensor& x1, const Tensor& x2) {
  if (x2.ndim() == 1) return squeeze(broadcast_system(x1, as_column(x2), _solve), {-1});
  return broadcast_system(x1, x2, _solve);
}

std::vector<Tensor> solve_backward_composite(const Tensor& grad, const Tensor& a,
                                             const Tensor& out) {
  const Tensor for_b = _solve(adjoint(a), grad);
  return {times_adjoint(-for_b, out), for_b};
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

Tensor wide_pinv(const Tensor& x, const Tensor& rtol) {
  const ScaledSvd svd(x, true);
  return svd.scaled(_matmul(matrix_transpose(svd.vh / as_column(divisors(svd.values, rtol))),
                            matrix_transpose(svd.u), true, true));
}

Tensor pinv_composite(const Tensor& x, const std::optional<Operand>& rtol) {
  const Tensor wide = widened(x);
  return rounded_like(_pinv(wide, tolerance(wide, rtol)), x);
}

Tensor pinv_backward_composite(const Tensor& grad, const Tensor& x, const Tensor& out) {
  const Stack stack(x.shape());
  if (stack.rows < stack.columns)
    return matrix_transpose(
        _pinv_backward(matrix_transpose(grad), matrix_transpose(x), matrix_transpose(out)));
  if (!has_outlier(out)) return tall_pinv_gradient(grad, x, out);
  // The formula holds the square of `out`, which may leave the range although the result does not.
  const Tensor own = outlying_exponents(out), seeds = outlying_exponents(grad);
  return _ldexp(tall_pinv_gradient(_ldexp(grad, -seeds), _ldexp(x, own), _ldexp(out, -own)),
                own * 2 + seeds);
}

Tensor matrix_rank_composite(const Tensor& x, const std::optional<Operand>& rtol) {
  const Tensor wide = widened(x.detach());
  return rank_of(ScaledSvd(wide, false).values, tolerance(wide, rtol));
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
  const bool tall = stack.rows >= stack.columns && x.size() > 0;
  const auto [solution, rank, values] = (tall ? fit_tall : fit_by_svd)(x, sides, rtol);
  const Tensor error = sides - times(x, solution);
  const Tensor residuals = sum(real(error * conj(error)), Shape{-2});
  return {y.ndim() == 1 ? squeeze(solution, {-1}) : solution,
          stack.rows > stack.columns ? residuals : columns_of(residuals, 0, 0),
          astype(rank, DType::int32), values};
}

}  // namespace argand::ops
