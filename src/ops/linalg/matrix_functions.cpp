// Powers and the exponential of a matrix, and the small products of linalg.
#include <cmath>

#include "meta/shapes.h"
#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/linalg/matrices.h"
#include "ops/ranges.h"

namespace argand::ops {

namespace {

struct Powers {
  Tensor first, square, fourth;
};

Powers powers_of(const Tensor& x) {
  const Tensor square = times(x, x);
  return {x, square, times(square, square)};
}

// The Taylor series in blocks of four terms (Paterson and Stockmeyer), the first of which is
// `first`. The growth rate is at most 1. What is left out starts at 1 / 20!, which is under the
// rounding error, or at 1 / 16! if the result is to have 32 bits.
Tensor exp_near_zero(const Powers& given, const Tensor& first, DType result) {
  const int blocks = detail::real_dtype(result) == DType::float32 ? 4 : 5;
  const Tensor& x = given.first;
  const std::array powers{identity_like(x, x.shape().back()), x, given.square,
                          times(given.square, x)};
  Tensor total;
  for (int block = blocks - 1; block >= 0; --block) {
    plan::Program program;
    const auto term = [&](int k) {
      if (block + k == 0) return program.input(first);
      return program.input(powers[k]) * (1 / std::tgamma(4 * block + k + 1));
    };
    plan::Term sum =
        total.defined() ? program.input(times(total, given.fourth)) + term(3) : term(3);
    for (int k = 2; k >= 0; --k) sum = sum + term(k);
    total = evaluate(program, sum, x.dtype());
  }
  return total;
}

// log2 of a bound on the k-th root of the 1-norm of x^k for every k from 12 on (Al-Mohy and
// Higham). For a nearly nilpotent matrix it is far below the norm, which saves many squarings.
Tensor log2_growth(const Powers& x) {
  const auto norms_of = [](const Tensor& a) { return linalg::matrix_norm(a, true, 1.0); };
  const Tensor rates =
      maximum(pow(norms_of(x.fourth), 0.25), pow(norms_of(times(x.fourth, x.first)), 0.2));
  // Below this the powers may have underflowed.
  return log2(maximum(rates, 1e-60));
}

// Each squaring doubles the error of a diagonal element near 1. Beyond this many, that matters.
constexpr int64_t most_plain_squarings = 6;

// Squares each matrix as often as `counts` says. It is result + diag(ones), where `ones` is 1 for
// as long as that element is near 1, so that a slow change beside a fast one keeps its digits.
Tensor squared_beside_ones(Tensor result, Tensor ones, const Tensor& counts, int64_t most) {
  for (int64_t round = 0; round < most; ++round) {
    const Tensor due = greater(counts, round);
    const Tensor far = where(greater(abs(diagonal_of(result.detach())), 0.5), ones, 0);
    result = result + diag_embed(far);
    ones = ones - far;
    const Tensor factor = where(due, result, 0), weights = as_row(ones) + as_column(ones);
    result =
        where(due, times(factor, factor) + where(equal(weights, 0), 0, factor) * weights, result);
  }
  return result + diag_embed(ones);
}

}  // namespace

Tensor matrix_power_composite(const Tensor& x, int64_t n) {
  const int64_t side = meta::square_stack(x.shape()).rows;
  // The mask keeps it on the tape, with a gradient of zeros.
  if (n == 0) return where(ones({}, DType::boolean, x.device()), identity_like(x, side), x);
  Tensor factor = n < 0 ? linalg::inv(x) : x;
  Tensor result;
  for (uint64_t bits = n < 0 ? 0 - static_cast<uint64_t>(n) : n;; factor = times(factor, factor)) {
    if (bits & 1) result = result.defined() ? times(result, factor) : factor;
    bits >>= 1;
    if (bits == 0) return n == 1 ? clone(result) : result;
  }
}

// Each matrix is halved until it is small, and its exponential squared as often. In 64 bits, since
// every squaring doubles the error.
Tensor matrix_exp_composite(const Tensor& x) {
  meta::square_stack(x.shape());
  if (x.size() == 0) return clone(x);
  const Tensor wide = astype(x.detach(), detail::widest_dtype(x.dtype()));
  const Tensor exponents = largest_exponent(wide, Shape{-2, -1});
  const Powers unit = powers_of(_ldexp(wide, -exponents));
  const Tensor growth = exponents + log2_growth(unit);
  const Tensor halvings = where(isfinite(growth), maximum(ceil(growth), 0), 0);
  const auto most = greatest_element(astype(halvings, DType::int64)).to<int64_t>();
  const Tensor small = _ldexp(x, -halvings);
  // The powers of 32-bit numbers cannot have underflowed, so they need only be scaled.
  const Tensor shift = exponents - halvings;
  const Powers powers =
      x.dtype() == wide.dtype() || is_on_tape(x)
          ? powers_of(small)
          : Powers{small, _ldexp(unit.square, shift * 2), _ldexp(unit.fourth, shift * 4)};
  const int64_t side = x.shape().back();
  if (most > most_plain_squarings) {
    const Tensor stiff = astype(greater(halvings, most_plain_squarings), DType::float64);
    const Tensor ones = broadcast_to(squeeze(stiff, {-1}), Stack(x.shape()).with({side}));
    const Tensor start = exp_near_zero(powers, diag_embed(1 - ones), small.dtype());
    return astype(squared_beside_ones(start, ones, halvings, most), x.dtype(), false);
  }
  Tensor result = exp_near_zero(powers, identity_like(small, side), x.dtype());
  for (int64_t round = 0; round < most; ++round) {
    const Tensor due = greater(halvings, round);
    // The others are kept out of the product, whose overflow would spoil their gradient.
    const Tensor factor = where(due, result, 0);
    result = where(due, times(factor, factor), result);
  }
  return astype(result, x.dtype(), false);
}

Tensor cross_composite(const Tensor& x1, const Tensor& x2, int64_t axis) {
  return _cross(x1, x2, axis);
}

Tensor cross_product(const Tensor& x1, const Tensor& x2, int64_t axis) {
  const int64_t rank = std::max(x1.ndim(), x2.ndim());
  const int64_t from_end = meta::normalize_axis(axis, rank) - rank;
  for (const Tensor& x : {x1, x2}) {
    if (-from_end > x.ndim() || x.shape()[x.ndim() + from_end] != 3)
      fail<ValueError>("axis ", axis, " must have size 3: x1 is ", x1.shape(), ", x2 is ",
                       x2.shape());
  }
  const std::vector<Tensor> a = unstack(x1, from_end), b = unstack(x2, from_end);
  const auto minor_of = [&](int i, int j) {
    plan::Program program;
    const plan::Term forward = program.input(a[i]) * program.input(b[j]);
    return evaluate(program, forward - program.input(a[j]) * program.input(b[i]), x1.dtype());
  };
  return stack({minor_of(1, 2), minor_of(2, 0), minor_of(0, 1)}, from_end);
}

Tensor matrix_diagonal(const Tensor& x, int64_t offset) {
  const Stack stack(x.shape());
  return _diagonal(x, std::clamp(offset, -stack.rows, stack.columns), -2, -1);
}

Tensor linalg_trace_composite(const Tensor& x, int64_t offset, std::optional<DType> dtype) {
  if (!dtype && x.ndim() >= 2) return trace(x, offset, -2, -1);
  return sum(matrix_diagonal(x, offset), Shape{-1}, dtype);
}

Tensor linalg_outer_composite(const Tensor& x1, const Tensor& x2) {
  if (x1.ndim() != 1 || x2.ndim() != 1)
    fail<ValueError>("expected two vectors, but x1 is ", x1.shape(), " and x2 is ", x2.shape());
  return outer(x1, x2);
}

}  // namespace argand::ops
