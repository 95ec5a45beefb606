// The gradients of the factorizations. A vector that the loss does not use has a gradient of zeros,
// which must stay zeros where values repeat or vanish.
#include "argand/autograd.h"
#include "ops/flags.h"
#include "ops/linalg/matrices.h"
#include "ops/linalg/phases.h"
#include "ops/ranges.h"

namespace argand::ops {

namespace {

// top / bottom, with 0 / 0 as 0. That is right for the value, but not for its derivative.
Tensor quotient(const Tensor& top, const Tensor& bottom) {
  const Tensor vanishes = equal(bottom, 0);
  if (is_grad_enabled() && bottom.requires_grad() && rarely(any(vanishes)))
    fail<RuntimeError>(
        "there is no higher derivative where values repeat or singular values are 0");
  return top / where(logical_and(equal(top, 0), vanishes), 1, bottom);
}

Tensor off_diagonal(const Tensor& x, int diagonal = 0) {
  const int64_t side = x.shape().back();
  return where(eye(side, side, 0, DType::boolean, x.device()), diagonal, x);
}

// Element (i, j) is values[j] - values[i], or 1 on the diagonal.
Tensor gaps(const Tensor& values) { return off_diagonal(as_row(values) - as_column(values), 1); }

Tensor less_adjoint(const Tensor& x) { return x - adjoint(x); }

// The Hermitian matrix with the lower triangle of x.
Tensor mirrored(const Tensor& x) {
  const Tensor below = tril(x, -1);
  return below + adjoint(below) + diag_embed(real(diagonal_of(x)));
}

// x U^-H for an upper triangular U.
Tensor over_adjoint(const Tensor& x, const Tensor& upper) {
  return adjoint(_triangular_solve(upper, adjoint(x), true, false));
}

void refuse_gradient(const Tensor& gradient, const char* advice) {
  if (gradient.size() > 0 && rarely(any(gradient)))
    fail<RuntimeError>(
        "the vectors that complete a basis are arbitrary and have no gradient; pass ", advice);
}

// Whether the values alone give the gradient. For a higher derivative they do not suffice: the full
// formula must run, so that it refuses values that repeat.
bool suffices(const std::optional<Tensor>& grad_values, const Tensor& values) {
  return grad_values && !is_on_tape(values);
}

}  // namespace

Tensor cholesky_backward_composite(const Tensor& grad, const Tensor& out) {
  const Tensor upper = adjoint(out);
  const Tensor middle = mirrored(adjoint_times(out, tril(grad))) * 0.5;
  return over_adjoint(_triangular_solve(upper, middle, true, false), upper);
}

Tensor lu_backward_composite(const std::optional<Tensor>& grad, const Tensor& factors,
                             const Tensor& pivots) {
  const Stack stack(factors.shape());
  const int64_t k = stack.shorter();
  if (pivots.shape() != stack.with({k}))
    fail<ValueError>("the pivots ", pivots.shape(), " do not fit the factors ", factors.shape());
  const Tensor seeds = or_zeros(grad, factors);
  const auto corner = [&](const Tensor& x) { return columns_of(rows_of(x, 0, k), 0, k); };
  const Tensor lower = tril(corner(factors), -1) + identity_like(factors, k);
  const Tensor upper = triu(corner(factors));
  const auto under_lower = [&](const Tensor& x) {
    return _triangular_solve(adjoint(lower), x, true, true);
  };

  // What lies beyond the square is a solve with one factor, and adds to that factor's gradient.
  const Tensor right = under_lower(columns_of(rows_of(seeds, 0, k), k));
  const Tensor bottom = over_adjoint(columns_of(rows_of(seeds, k), 0, k), upper);
  const Tensor for_lower =
      tril(corner(seeds) - times_adjoint(right, columns_of(rows_of(factors, 0, k), k)), -1);
  const Tensor for_upper =
      triu(corner(seeds) - adjoint_times(columns_of(rows_of(factors, k), 0, k), bottom));
  const Tensor square = over_adjoint(under_lower(tril(adjoint_times(lower, for_lower), -1) +
                                                 triu(times_adjoint(for_upper, upper))),
                                     upper);
  const Tensor permuted =
      stack.rows > k ? concat({square, bottom}, -2) : concat({square, right}, -1);
  const Tensor places = argsort(row_order(pivots - 1, stack.rows));
  return take_along_axis(permuted, broadcast_to(matrix_transpose(places), factors.shape()), -2);
}

Tensor qr_backward_composite(const std::optional<Tensor>& grad_q,
                             const std::optional<Tensor>& grad_r, const Tensor& q,
                             const Tensor& r) {
  const int64_t k = std::min(Stack(q.shape()).rows, Stack(r.shape()).columns);
  if (grad_q) refuse_gradient(columns_of(*grad_q, k), "mode='reduced'");
  const Tensor basis = columns_of(q, 0, k), upper = rows_of(r, 0, k),
               for_r = triu(rows_of(or_zeros(grad_r, r), 0, k));
  // The columns of a wide matrix past the square are Q times those of R.
  const Tensor for_q = columns_of(or_zeros(grad_q, q), 0, k) +
                       times(basis, times_adjoint(columns_of(upper, k), columns_of(for_r, k)));
  const Tensor square = columns_of(upper, 0, k);
  const Tensor middle =
      mirrored(times_adjoint(square, columns_of(for_r, 0, k)) - adjoint_times(for_q, basis));
  return concat(
      {over_adjoint(for_q + times(basis, middle), square), times(basis, columns_of(for_r, k))}, -1);
}

Tensor eigh_backward_composite(const std::optional<Tensor>& grad_values,
                               const std::optional<Tensor>& grad_vectors, const Tensor& values,
                               const Tensor& vectors, bool checks_phases) {
  meta::square_stack(vectors.shape(), "vectors");
  if (!grad_vectors && suffices(grad_values, values))
    return times_adjoint(vectors * as_row(*grad_values), vectors);
  const Tensor for_values = or_zeros(grad_values, values),
               for_vectors = or_zeros(grad_vectors, vectors);
  if (checks_phases && grad_vectors)
    check_eigen_phases({values, vectors}, {for_values, for_vectors});
  const Tensor turn = off_diagonal(less_adjoint(adjoint_times(vectors, for_vectors)));
  const Tensor middle = quotient(turn, gaps(values) * 2) + diag_embed(for_values);
  const Tensor result = times_adjoint(times(vectors, middle), vectors);
  // In a higher derivative, this removes a seed's anti-Hermitian part exactly. Its rounding error
  // would otherwise look like a dependence on phases.
  return is_complex(result.dtype()) && is_on_tape(result) ? (result + adjoint(result)) * 0.5
                                                          : result;
}

Tensor eig_backward_composite(const std::optional<Tensor>& grad_values,
                              const std::optional<Tensor>& grad_vectors, const Tensor& values,
                              const Tensor& vectors, bool checks_phases) {
  meta::square_stack(vectors.shape(), "vectors");
  if (!grad_vectors && suffices(grad_values, values))
    return _solve(adjoint(vectors), as_column(*grad_values) * adjoint(vectors));
  const Tensor for_values = or_zeros(grad_values, values),
               for_vectors = or_zeros(grad_vectors, vectors);
  if (checks_phases && grad_vectors)
    check_eigen_phases({values, vectors}, {for_values, for_vectors});
  const Tensor turn = adjoint_times(vectors, for_vectors);
  // The vectors keep their length, so the gradient along each is removed.
  const Tensor across = turn - adjoint_times(vectors, vectors) * as_row(real(diagonal_of(turn)));
  const Tensor middle = quotient(off_diagonal(across), conj(gaps(values))) + diag_embed(for_values);
  return _solve(adjoint(vectors), times_adjoint(middle, vectors));
}

Tensor svd_backward_composite(const std::optional<Tensor>& grad_values,
                              const std::optional<Tensor>& grad_u,
                              const std::optional<Tensor>& grad_vh, const Tensor& values,
                              const Tensor& u, const Tensor& vh, bool checks_phases) {
  const int64_t rows = Stack(u.shape()).rows, columns = Stack(vh.shape()).columns;
  const int64_t k = std::min(rows, columns);
  const Tensor left = columns_of(u, 0, k), right = rows_of(vh, 0, k);
  if (!grad_u && !grad_vh && suffices(grad_values, values))
    return times(left * as_row(*grad_values), right);
  const std::vector<Tensor> seeds{or_zeros(grad_values, values), or_zeros(grad_u, u),
                                  or_zeros(grad_vh, vh)};
  if (checks_phases && (grad_u || grad_vh)) check_singular_phases({values, u, vh}, seeds);
  if (grad_u) refuse_gradient(columns_of(*grad_u, k), "full_matrices=False");
  if (grad_vh) refuse_gradient(rows_of(*grad_vh, k), "full_matrices=False");
  const Tensor for_u = columns_of(seeds[1], 0, k), for_vh = rows_of(seeds[2], 0, k);
  const Tensor u_turn = adjoint_times(left, for_u), v_turn = times_adjoint(right, for_vh);

  // Partial fractions of 1 / (s_j^2 - s_i^2), so that nothing is squared.
  const Tensor middle =
      quotient(off_diagonal(less_adjoint(u_turn + v_turn)), gaps(values) * 2) +
      quotient(less_adjoint(u_turn - v_turn), (as_row(values) + as_column(values)) * 2) +
      diag_embed(seeds[0]);
  Tensor first = times(left, middle);
  if (rows > k) first = first + quotient(for_u - times(left, u_turn), as_row(values));
  if (columns == k) return times(first, right);
  return times(first, right) +
         times(left, quotient(for_vh - adjoint_times(v_turn, right), as_column(values)));
}

}  // namespace argand::ops
