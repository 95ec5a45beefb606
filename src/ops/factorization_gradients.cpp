// The gradients of the factorizations. A result that the loss does not use has a gradient of zeros
// here, which must stay zeros where values repeat or vanish.
#include "argand/autograd.h"
#include "ops/flags.h"
#include "ops/matrices.h"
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

}  // namespace

Tensor cholesky_backward_composite(const Tensor& grad, const Tensor& out) {
  const Tensor upper = adjoint(out);
  const Tensor middle = mirrored(adjoint_times(out, tril(grad))) * 0.5;
  return over_adjoint(_triangular_solve(upper, middle, true, false), upper);
}

Tensor lu_backward_composite(const Tensor& grad, const Tensor& out, const Shape& shape) {
  const Stack stack(shape);
  const int64_t k = stack.shorter();
  const std::vector<Tensor> parts = unpacked(out, meta::lu_parts(stack));
  const Tensor& factors = parts[0];
  const Tensor seeds = unpacked(grad, meta::lu_parts(stack))[0];
  const auto corner = [&](const Tensor& x) { return columns_of(rows_of(x, 0, k), 0, k); };
  const Tensor lower = tril(corner(factors), -1) + identity_like(out, k);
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
  const Tensor places = argsort(row_order(real(parts[1].detach()), stack.rows));
  return take_along_axis(permuted, broadcast_to(matrix_transpose(places), shape), -2);
}

Tensor qr_backward_composite(const Tensor& grad, const Tensor& out, const Shape& shape,
                             bool complete) {
  const Stack stack(shape);
  const int64_t k = stack.shorter();
  const std::vector<Tensor> parts = unpacked(out, meta::qr_parts(stack, complete));
  const std::vector<Tensor> seeds = unpacked(grad, meta::qr_parts(stack, complete));
  refuse_gradient(columns_of(seeds[0], k), "mode='reduced'");
  const Tensor q = columns_of(parts[0], 0, k), r = rows_of(parts[1], 0, k),
               for_r = triu(rows_of(seeds[1], 0, k));
  // The columns of a wide matrix past the square are Q times those of R.
  const Tensor for_q =
      columns_of(seeds[0], 0, k) + times(q, times_adjoint(columns_of(r, k), columns_of(for_r, k)));
  const Tensor square = columns_of(r, 0, k);
  const Tensor middle =
      mirrored(times_adjoint(square, columns_of(for_r, 0, k)) - adjoint_times(for_q, q));
  return concat({over_adjoint(for_q + times(q, middle), square), times(q, columns_of(for_r, k))},
                -1);
}

Tensor eigh_backward_composite(const Tensor& grad, const Tensor& out, const Shape& shape) {
  const meta::Parts layout = meta::eigen_parts(Stack(shape), true);
  const std::vector<Tensor> parts = unpacked(out, layout), seeds = unpacked(grad, layout);
  const Tensor& vectors = parts[1];
  const Tensor turn = off_diagonal(less_adjoint(adjoint_times(vectors, seeds[1])));
  const Tensor middle = quotient(turn, gaps(real(parts[0])) * 2) + diag_embed(real(seeds[0]));
  const Tensor result = times_adjoint(times(vectors, middle), vectors);
  // In a higher derivative, this removes a seed's anti-Hermitian part exactly. Its rounding error
  // would otherwise look like a dependence on phases.
  return is_complex(result.dtype()) && is_on_tape(result) ? (result + adjoint(result)) * 0.5
                                                          : result;
}

Tensor eig_backward_composite(const Tensor& grad, const Tensor& out, const Shape& shape) {
  const meta::Parts layout = meta::eigen_parts(Stack(shape), true);
  const std::vector<Tensor> parts = unpacked(out, layout), seeds = unpacked(grad, layout);
  const Tensor& vectors = parts[1];
  const Tensor turn = adjoint_times(vectors, seeds[1]);
  // The vectors keep their length, so the gradient along each is removed.
  const Tensor across = turn - adjoint_times(vectors, vectors) * as_row(real(diagonal_of(turn)));
  const Tensor middle = quotient(off_diagonal(across), conj(gaps(parts[0]))) + diag_embed(seeds[0]);
  return _solve(adjoint(vectors), times_adjoint(middle, vectors));
}

Tensor svd_backward_composite(const Tensor& grad, const Tensor& out, const Shape& shape,
                              bool full) {
  const Stack stack(shape);
  const int64_t k = stack.shorter();
  const meta::Parts layout = meta::svd_parts(stack, true, full);
  const std::vector<Tensor> parts = unpacked(out, layout), seeds = unpacked(grad, layout);
  refuse_gradient(columns_of(seeds[1], k), "full_matrices=False");
  refuse_gradient(rows_of(seeds[2], k), "full_matrices=False");
  const Tensor values = real(parts[0]), u = columns_of(parts[1], 0, k),
               vh = rows_of(parts[2], 0, k);
  const Tensor for_u = columns_of(seeds[1], 0, k), for_vh = rows_of(seeds[2], 0, k);
  const Tensor u_turn = adjoint_times(u, for_u), v_turn = times_adjoint(vh, for_vh);

  // Partial fractions of 1 / (s_j^2 - s_i^2), so that nothing is squared.
  const Tensor middle =
      quotient(off_diagonal(less_adjoint(u_turn + v_turn)), gaps(values) * 2) +
      quotient(less_adjoint(u_turn - v_turn), (as_row(values) + as_column(values)) * 2) +
      diag_embed(real(seeds[0]));
  Tensor left = times(u, middle);
  if (stack.rows > k) left = left + quotient(for_u - times(u, u_turn), as_row(values));
  if (stack.columns == k) return times(left, vh);
  return times(left, vh) +
         times(u, quotient(for_vh - adjoint_times(v_turn, vh), as_column(values)));
}

}  // namespace argand::ops
