// Linear algebra that is written with the factorizations, the solvers and products.
#include <cmath>

#include "ops/arrays/arrays.h"
#include "ops/flags.h"
#include "ops/linalg/matrices.h"

namespace argand::ops {

namespace {

// The reflectors' product is I - V T V^H, where T^-1 = diag(1 / tau) + the upper part of V^H V.
struct Reflectors {
  Reflectors(const Tensor& x, const Tensor& tau) {
    const Stack stack(x.shape());
    const int64_t count = tau.ndim() > 0 ? tau.shape().back() : -1;
    if (tau.shape() != stack.with({count}) || count > stack.shorter())
      fail<ValueError>("tau ", tau.shape(), " does not fit the reflectors ", x.shape());
    v = tril(columns_of(x, 0, count), -1) + eye(stack.rows, count, 0, x.dtype(), x.device());
    t = linalg::triangular_solve(as_column(tau) * adjoint_times(v, v), diag_embed(tau), true, false, true);
  }

  Tensor applied_to(const Tensor& y, bool is_adjoint) const {
    return y - times(v, times(is_adjoint ? adjoint(t) : t, adjoint_times(v, y)));
  }

  Tensor v, t;
};

Tensor sample_weights(const std::optional<Tensor>& given, const char* name, const Tensor& rows) {
  if (!given) return ones({rows.shape()[1]}, detail::real_dtype(rows.dtype()), rows.device());
  if (given->shape() != Shape{rows.shape()[1]})
    fail<ValueError>(name, " is ", given->shape(), ", for ", rows.shape()[1], " samples");
  if (const Tensor wrong = less(*given, 0); rarely(any(wrong)))
    fail<ValueError>(name, " must not be negative, but holds ", first_where(*given, wrong));
  return astype(*given, detail::real_dtype(rows.dtype()), false);
}

Tensor chained(std::span<const Tensor> factors, const std::vector<size_t>& cuts, size_t first, size_t last) {
  if (first == last) return factors[first];
  const size_t cut = cuts[first * factors.size() + last];
  return matmul(chained(factors, cuts, first, cut), chained(factors, cuts, cut + 1, last));
}

}  // namespace

Tensor cholesky_inverse_composite(const Tensor& x, bool upper) {
  const Tensor identity = identity_like(x, meta::square_stack(x.shape()).rows);
  const Tensor inverse = linalg::triangular_solve(x, identity, upper);
  return upper ? times_adjoint(inverse, inverse) : adjoint_times(inverse, inverse);
}

Tensor lu_solve_composite(const Tensor& b, const Tensor& lu, const Tensor& pivots, const std::string& trans) {
  if (trans != "N" && trans != "T" && trans != "C") fail<ValueError>("trans is 'N', 'T' or 'C', not '", trans, "'");
  meta::square_stack(lu.shape(), "lu");
  const Tensor p = linalg::lu_unpack(lu.detach(), pivots)[0];
  // A gather, since a product with the zeros of P would spread an infinity.
  const auto permuted = [&](const Tensor& x, int64_t axis) {
    const Tensor order = as_column(argmax(real(p), axis));
    const Shape shape = meta::broadcast_shapes(x.shape(), order.shape());
    return take_along_axis(broadcast_to(x, shape), reshaped(order, meta::with_rank(order.shape(), std::ssize(shape))), -2);
  };
  if (lu.size() == 0) return linalg::triangular_solve(lu, b);
  if (trans == "N")
    return linalg::triangular_solve(lu, linalg::triangular_solve(lu, permuted(b, -2), false, false, true));
  const Tensor factors = trans == "C" ? conj(lu) : lu;
  return permuted(linalg::triangular_solve(factors, linalg::triangular_solve(factors, b, true, true), false, true, true), -1);
}

Tensor cond_composite(const Tensor& x, const std::optional<NormOrder>& p) {
  const NormOrder order = p.value_or(2.0);
  if (order == NormOrder(2.0) || order == NormOrder(-2.0)) {
    const Tensor values = linalg::svdvals(x), largest = max(values, Shape{-1}), least = min(values, Shape{-1});
    return order == NormOrder(2.0) ? largest / least : least / largest;
  }
  return linalg::matrix_norm(x, false, order) * linalg::matrix_norm(linalg::inv(x), false, order);
}

Tensor cov_composite(const Tensor& x, bool rowvar, bool ddof, const std::optional<Tensor>& fweights,
                     const std::optional<Tensor>& aweights) {
  if (x.ndim() < 1 || x.ndim() > 2) fail<ValueError>("expected 1 or 2 axes, but x is ", x.shape());
  const Tensor wide = widened(x);
  const Tensor rows = x.ndim() == 1 ? as_row(wide) : rowvar ? wide : matrix_transpose(wide);
  const Tensor importance = sample_weights(aweights, "aweights", rows);
  const Tensor weights = sample_weights(fweights, "fweights", rows) * importance, total = sum(weights);
  const bool is_weighted = fweights || aweights;
  const Tensor deviations = rows - (is_weighted ? sum(rows * weights, Shape{1}, std::nullopt, true) / total : mean(rows, Shape{1}, true));
  const Tensor freedom = ddof ? maximum(total - sum(weights * importance) / total, 0) : total;
  const Tensor matrix = times_adjoint(is_weighted ? deviations * weights : deviations, deviations) / freedom;
  return rounded_like(rows.shape()[0] == 1 ? _reshape(matrix, {}) : matrix, x);
}

Tensor corrcoef_composite(const Tensor& x, bool rowvar) {
  const Tensor matrix = linalg::cov(x, rowvar);
  if (matrix.ndim() == 0) return matrix / matrix;
  const Tensor spread = sqrt(real(diagonal_of(matrix))), ratios = matrix / as_column(spread) / as_row(spread);
  // Rounding may take one past 1, which must not cut its gradient.
  const Tensor plain = ratios.detach();
  const Tensor kept = is_complex(x.dtype()) ? complex(clip(real(plain), -1, 1), clip(imag(plain), -1, 1)) : clip(plain, -1, 1);
  return ratios + (kept - plain);
}

Tensor multi_dot_composite(const std::vector<Tensor>& x) {
  const size_t count = x.size();
  if (count < 2) fail<ValueError>("expected at least 2 tensors, but got ", count);
  // Factor i has sizes[i] rows.
  std::vector<double> sizes;
  for (size_t i = 0; i < count; ++i) {
    if (x[i].ndim() != 2 && (x[i].ndim() != 1 || (i > 0 && i + 1 < count)))
      fail<ValueError>("tensor ", i, " must be a matrix, but is ", x[i].shape());
    sizes.push_back(static_cast<double>(i == 0 && x[i].ndim() == 1 ? 1 : x[i].shape()[0]));
  }
  sizes.push_back(static_cast<double>(x.back().ndim() == 1 ? 1 : x.back().shape()[1]));
  std::vector<double> work(count * count, 0);
  std::vector<size_t> cuts(count * count, 0);
  for (size_t last = 1; last < count; ++last) {
    for (size_t first = last; first-- > 0;) {
      double& least = work[first * count + last] = HUGE_VAL;
      for (size_t cut = first; cut < last; ++cut) {
        const double own = work[first * count + cut] + work[(cut + 1) * count + last] +
                           sizes[first] * sizes[cut + 1] * sizes[last + 1];
        if (own < least) least = own, cuts[first * count + last] = cut;
      }
    }
  }
  return chained(x, cuts, 0, count - 1);
}

Tensor householder_product_composite(const Tensor& x, const Tensor& tau) {
  const Stack stack(x.shape());
  if (stack.rows < stack.columns) fail<ValueError>("x is ", x.shape(), ", which has more columns than rows");
  return Reflectors(x, tau).applied_to(eye(stack.rows, stack.columns, 0, x.dtype(), x.device()), false);
}

Tensor ormqr_composite(const Tensor& x, const Tensor& tau, const Tensor& y, bool left, bool transpose) {
  const Reflectors q(x, tau);
  return left ? q.applied_to(y, transpose) : adjoint(q.applied_to(adjoint(y), !transpose));
}

}  // namespace argand::ops
