// Determinants and their gradients. Each matrix takes the plain way or the careful one by its own
// numbers alone, so its neighbours in the batch never change its result.
#include <cmath>
#include <numbers>

#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/linalg/matrices.h"
#include "ops/ranges.h"
#include "ops/reductions.h"

namespace argand::ops {

using detail::widest_dtype;

namespace {

// U's diagonal, negated at each exchange of rows. Its product is the determinant.
Tensor signed_pivots(const Tensor& x) {
  const Stack stack = meta::square_stack(x.shape());
  const std::vector<Tensor> lu = _lu(x);
  const Tensor rows = _iota(stack.rows, DType::int32, x.device());
  plan::Program program;
  const plan::Term diagonal = program.input(diagonal_of(lu[0]));
  const plan::Term stays = equal(program.input(lu[1]) - 1, program.input(rows));
  return evaluate(program, where(stays, diagonal, negative(diagonal)), x.dtype());
}

Tensor as_matrices(const Tensor& numbers) { return expand_dims(numbers, {-2, -1}); }

// x where `chosen` holds, and elsewhere the identity, with which nothing can go wrong.
Tensor or_identity(const Tensor& chosen, const Tensor& x) {
  return where(chosen, x, identity_like(x, Stack(x.shape()).columns));
}

// A matrix in 64 bits, with each row and then each column divided by a power of two so that its
// largest element is near 1. Element (i, j) lacks exponents(i, j), and the determinant `total`.
struct Balanced {
  Tensor matrix, exponents, total;
};

// The largest of `exponents` along an axis, where -inf marks a 0. A line of zeros counts as the
// smallest other line. With `levelled`, the smallest line counts as the second smallest.
Tensor line_exponents(const Tensor& exponents, int64_t axis, bool levelled) {
  const int64_t across = -3 - axis;
  const Tensor largest = max(exponents, Shape{axis}, true), empty = isinf(largest);
  const Tensor least = min(where(empty, HUGE_VAL, largest), Shape{across}, true);
  Tensor lines = where(empty, where(isinf(least), 0, least), largest);
  if (!levelled || exponents.shape().back() < 2) return lines;
  const Tensor sorted = sort(lines, across);
  return maximum(lines, across == -1 ? columns_of(sorted, 1, 2) : rows_of(sorted, 1, 2));
}

Balanced balanced(const Tensor& x, bool levelled = false) {
  const Tensor wide = astype(x, widest_dtype(x.dtype()), false);
  const Tensor own = where(equal(x, 0), -HUGE_VAL, _exponent(wide.detach()));
  const Tensor rows = line_exponents(own, -1, levelled);
  const Tensor columns = line_exponents(own - rows, -2, levelled), both = rows + columns;
  return {_ldexp(wide, -both), both, sum(diagonal_of(both), Shape{-1})};
}

// Which matrices must be balanced before they are factored, or nothing if none must. Moderate
// pivots show that elimination stayed in range, and so do moderate elements.
Tensor needs_balancing(const Tensor& x, const Tensor& pivots) {
  const SizeRange moderate = moderate_range(x.dtype());
  if (all_within(pivots, moderate) || !has_outlier(x)) return {};
  return logical_and(logical_not(all(lies_within(pivots, moderate), Shape{-1})),
                     any(is_outlier(x), Shape{-2, -1}));
}

// The phase and the logarithm of the modulus of a product, along a last axis.
std::vector<Tensor> phase_and_logarithm(const Tensor& factors, const Tensor& exponent = {}) {
  const Tensor wide = astype(factors, widest_dtype(factors.dtype()), false);
  const Tensor logarithm = sum(log(abs(wide)), Shape{-1});
  // Adding 0 clears the sign of a zero.
  return {plain_product(sgn(wide)) + 0,
          exponent.defined() ? logarithm + exponent * std::numbers::ln2 : logarithm};
}

// B = U diag(S) Vh has the conjugated cofactors `turn` U C Vh, where C are those of diag(S).
struct SingularBasis {
  explicit SingularBasis(const Tensor& b) {
    const std::vector<Tensor> factors = linalg::svd(b.detach());
    u = factors[0], values = factors[1], vh = factors[2];
    turn = as_matrices(conj(linalg::det(u) * linalg::det(vh)));
  }

  Tensor u, values, vh, turn;
};

// In the cofactors of a diagonal matrix, each value becomes the product of the others.
ScaledTensor singular_cofactors(const Tensor& b) {
  const SingularBasis basis(b);
  const Tensor vanishes = equal(basis.values, 0), values = where(vanishes, 1, basis.values);
  const ScaledTensor product = scaled_product(values);
  const Tensor others_vanish =
      greater(count_nonzero(vanishes, Shape{-1}, true), astype(vanishes, DType::int64));
  const Tensor own = _exponent(values), least = min(own, Shape{-1}, true);
  const Tensor others =
      where(others_vanish, 0, _ldexp(product.fraction / _ldexp(values, -own), least - own));
  return {basis.turn * times(basis.u * as_row(others), basis.vh),
          as_column(product.exponent - least)};
}

// The conjugated cofactors of a balanced matrix, off the tape.
ScaledTensor cofactors_of(const Tensor& b) {
  const Tensor pivots = signed_pivots(b);
  const Tensor regular =
      as_matrices(all(lies_within(pivots, moderate_range(b.dtype())), Shape{-1}));
  const ScaledTensor product = scaled_product(pivots);
  ScaledTensor result{as_column(conj(product.fraction)) * adjoint(_inv(or_identity(regular, b))),
                      as_column(product.exponent)};
  if (usually(all(regular))) return result;
  const ScaledTensor singular = singular_cofactors(or_identity(logical_not(regular), b));
  return {where(regular, result.fraction, singular.fraction),
          where(regular, result.exponent, singular.exponent)};
}

// The same function, in a form whose derivatives do not cancel at low rank. If z times a step is
// added to the three least singular values, the cofactors are a cubic in z. They are interpolated
// to z = 0 from four points, at each of which the matrix is well conditioned.
ScaledTensor smooth_cofactors(const Tensor& b) {
  constexpr std::pair<double, double> nodes[] = {
      {1, 2.0 / 3}, {-1, 2.0 / 3}, {2, -1.0 / 6}, {-2, -1.0 / 6}};
  const int64_t side = b.shape().back(), next = std::max<int64_t>(side - 4, 0);
  const SingularBasis basis(b);
  const Tensor moved =
      greater_equal(arange(side, std::nullopt, 1, DType::int64, b.device()), side - 3);
  // Raising a value this far changes the matrix by much less than rounding has.
  const Tensor raised = maximum(basis.values, 0x1p-60);
  const Tensor units = where(moved, columns_of(raised, next, next + 1) * 2, raised);
  const Tensor change =
      times_adjoint(adjoint_times(basis.u, b - b.detach()), basis.vh) / as_column(units);
  Tensor total;
  for (const auto& [z, weight] : nodes) {
    const Tensor a = diag_embed(where(moved, basis.values / units + z, 1)) + change;
    const Tensor term = as_matrices(conj(linalg::det(a)) * weight) * adjoint(_inv(a));
    total = total.defined() ? total + term : term;
  }
  const ScaledTensor product = scaled_product(units);
  return {basis.turn * times(times(basis.u, total * as_column(product.fraction / units)), basis.vh),
          as_column(product.exponent)};
}

Tensor careful_det_gradient(const Tensor& grad, const Tensor& x) {
  const Tensor seeds = as_matrices(astype(grad, widest_dtype(x.dtype()), false));
  const Tensor own = _exponent(seeds.detach()), unit = _ldexp(seeds, -own);
  const auto unbalanced = [&](const Tensor& fraction, const Tensor& exponent, const Balanced& b) {
    return _ldexp(unit * fraction, exponent + own + as_matrices(b.total) - b.exponents);
  };
  const Balanced exact = balanced(x.detach());
  const ScaledTensor value = cofactors_of(exact.matrix);
  Tensor result = unbalanced(value.fraction, value.exponent, exact);
  if (is_on_tape(x)) {
    // A second derivative within one row is 0. Were the smallest row scaled up alone, the rounding
    // error of that 0 would outgrow all the others.
    const Balanced level = balanced(x, true);
    const ScaledTensor curve = smooth_cofactors(level.matrix);
    result = result + unbalanced(curve.fraction - curve.fraction.detach(), curve.exponent, level);
  }
  return astype(result, x.dtype(), false);
}

// The derivatives of det(x) inv(x) lose as many digits as the condition number has.
Tensor is_well_conditioned(const Tensor& x, const Tensor& inverse) {
  const int most_lost_bits = detail::real_dtype(x.dtype()) == DType::float64 ? 10 : 5;
  return less_equal(largest_exponent(x, Shape{-2, -1}) + largest_exponent(inverse, Shape{-2, -1}),
                    most_lost_bits);
}

}  // namespace

Tensor det_composite(const Tensor& x) {
  const Tensor pivots = signed_pivots(x);
  // So few moderate pivots cannot leave the range of float64, in which they are multiplied.
  const bool single = detail::real_dtype(x.dtype()) == DType::float32;
  if (pivots.shape().back() <= 16 &&
      all_within(pivots, single ? moderate_range(x.dtype()) : SizeRange{0x1p-60, 0x1p60}))
    return plain_product(pivots);
  Tensor plain = prod(pivots, Shape{-1});
  const Tensor extreme = needs_balancing(x, pivots);
  if (!extreme.defined()) return plain;
  const Balanced b = balanced(x);
  const ScaledTensor product = scaled_product(signed_pivots(b.matrix));
  const Tensor careful =
      _ldexp(squeeze(product.fraction, {-1}), squeeze(product.exponent, {-1}) + b.total);
  return where(extreme, astype(careful, x.dtype(), false), plain);
}

Tensor det_backward_composite(const Tensor& grad, const Tensor& x, const Tensor& out) {
  const Tensor factor = as_matrices(grad * conj(out));
  if (x.size() == 0) return factor * x;
  const SizeRange normal = normal_range(x.dtype());
  const bool outliers = has_outlier(x);
  if (!outliers && !is_on_tape(x) && all_within(out, normal) && all_within(factor, normal))
    return factor * adjoint(_inv(x));
  Tensor usual = logical_and(lies_within(as_matrices(out), normal),
                             logical_or(lies_within(factor, normal), equal(as_matrices(grad), 0)));
  if (outliers) usual = logical_and(usual, logical_not(any(is_outlier(x), Shape{-2, -1}, true)));
  if (usually(all(usual))) {
    const Tensor inverse = _inv(x);
    if (!is_on_tape(x) || usually(all(is_well_conditioned(x, inverse))))
      return factor * adjoint(inverse);
  }
  if (is_on_tape(x))
    usual = logical_and(usual, is_well_conditioned(x, _inv(or_identity(usual, x.detach()))));
  const Tensor plain = as_matrices(grad) * conj(where(usual, as_matrices(out), 0)) *
                       adjoint(_inv(or_identity(usual, x)));
  return where(usual, plain, careful_det_gradient(grad, or_identity(logical_not(usual), x)));
}

std::vector<Tensor> sign_and_logarithm(const Tensor& x) {
  const Tensor pivots = signed_pivots(x);
  std::vector<Tensor> results = phase_and_logarithm(pivots);
  if (const Tensor extreme = needs_balancing(x, pivots); extreme.defined()) {
    const Balanced b = balanced(x);
    const std::vector<Tensor> careful = phase_and_logarithm(signed_pivots(b.matrix), b.total);
    results = {where(extreme, careful[0], results[0]), where(extreme, careful[1], results[1])};
  }
  return {astype(results[0], x.dtype(), false),
          astype(results[1], detail::real_dtype(x.dtype()), false)};
}

std::vector<Tensor> slogdet_composite(const Tensor& x) { return safe_to_change(_slogdet(x)); }

Tensor slogdet_backward_composite(const std::optional<Tensor>& grad_sign,
                                  const std::optional<Tensor>& grad_logabsdet, const Tensor& x,
                                  const Tensor& sign) {
  Tensor factor = or_zeros(grad_logabsdet, real(sign));
  if (is_complex(x.dtype()) && grad_sign) factor = complex(factor, imag(*grad_sign * conj(sign)));
  if (usually(all(sign))) return as_matrices(factor) * adjoint(_inv(x));
  // A singular matrix that the loss leaves out needs no inverse.
  const Tensor needed = logical_or(not_equal(sign, 0), not_equal(factor, 0));
  return as_matrices(factor) * adjoint(_inv(or_identity(as_matrices(needed), x)));
}

}  // namespace argand::ops
