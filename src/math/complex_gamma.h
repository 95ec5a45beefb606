// digamma and the principal branch of log gamma for complex arguments. An error is in ULPs of
// max(|result|, 1, |f(1 - z)|). complex64 computes as complex128.
#pragma once

#include "math/complex_exp.h"
#include "math/complex_log.h"
#include "math/gamma.h"

namespace argand::math {

// c[0] + c[1] z + ... for real coefficients.
template <Double W, int N> ARGAND_INLINE Complex<W> horner(Complex<W> z, const double (&c)[N]) {
  Complex<W> sum = {W(c[N - 1]), W(0)};
  for (int i = N - 2; i >= 0; --i) {
    sum = {fma(sum.re, z.re, fma(-sum.im, z.im, W(c[i]))), fma(sum.re, z.im, sum.im * z.re)};
  }
  return sum;
}

// 1 / z for |z| >= 1, or 0 where that is negligible beside 1.
template <Double W> ARGAND_INLINE Complex<W> inverse_of_large(Complex<W> z) {
  return select(larger_part(z) > 0x1p100, Complex<W>{W(0), W(0)}, inverse_of(z));
}

// Eight steps of the recurrence, then the asymptotic series. Error: 6 ULP.
template <Double W> ARGAND_OUTLINE Complex<W> digamma(Complex<W> z) {
  using C = Complex<W>;
  const auto left = z.re < 0;
  const C right = select(left, C{1 - z.re, -z.im}, z);
  const C far = {right.re + 8, right.im};
  const C inverse = inverse_of_large(far);
  const C square = inverse * inverse;
  C sum = square * horner(square, table::digamma_series) + inverse * W(0.5);
  for (int k = 7; k > 0; --k) sum = sum + inverse_of_large(C{right.re + k, right.im});
  C result = (log(far) - sum) - divide(C{W(1), W(0)}, right);
  if (any(left)) {
    // pi cot(pi z), with sine and cosine both divided by cosh(pi y).
    const auto turn = extended_sincos_pi<Pair<W>>(z.re);
    const W slope = tanh(z.im * table::pi[0]);
    const C cosine = C{turn.cos.hi, -turn.sin.hi * slope} * W(table::pi[0]);
    const C offset = {z.re - round_even(z.re), z.im};
    const auto close = larger_part(offset) < 0x1p-60;
    const C cotangent = divide(select(close, C{W(1), W(0)}, cosine),
                               select(close, offset, C{turn.sin.hi, turn.cos.hi * slope}));
    result = select(left, result - cotangent, result);
  }
  const auto pole = is_gamma_pole(z.re) & (z.im == 0);
  const W at_pole = select(z.re == 0, -1 / z.re, not_a_number<W>());
  result.im = select(z.im == 0, z.im, result.im);
  return select(pole, C{at_pole, not_a_number<W>()}, result);
}
template <Single V> ARGAND_INLINE Complex<V> digamma(Complex<V> z) {
  return narrow<V>(digamma(widen(z)));
}

// Results are carried times this, since their terms could overflow before the sum does.
inline constexpr double lgamma_unit = 0x1p-12;

// lgamma(z) lgamma_unit for Re z > -1/2 and Im z >= 0: Stirling's series, after eight steps of the
// recurrence for a small z.
template <Double W> ARGAND_OUTLINE Complex<Pair<W>> shrunken_lgamma(Complex<Pair<W>> z) {
  using N = Pair<W>;
  using C = Complex<N>;
  const auto small = larger_part(rounded(z)) < 8;
  const C far = {z.re + select(small, W(8), W(0)), z.im};
  const Complex<W> inverse = inverse_of_large(rounded(far));
  const Complex<W> series = inverse * horner(inverse * inverse, table::lgamma_series);
  const C log = precise_log(far);
  const C bulk = C{times_exact(far.re - 0.5, lgamma_unit), times_exact(far.im, lgamma_unit)} *
                 C{log.re - 1, log.im};
  C result = {
      bulk.re + times_exact(constant<N>(table::log_root_two_pi) - 0.5 + series.re, lgamma_unit),
      bulk.im + series.im * lgamma_unit};
  if (any(small)) {
    // Each factor turns the product by less than a right angle, so its passes over the cut can be
    // counted.
    C product = z;
    W half_turns(0);
    for (int k = 1; k < 8; ++k) {
      const auto above = product.im.hi >= 0;
      product = product * C{z.re + k, z.im};
      half_turns += select(above & (product.im.hi < 0), W(2), W(0));
    }
    product.im.hi += 0;
    const C steps = precise_log(product);
    const N turned = steps.im + constant<N>(table::pi) * half_turns;
    result = select(
        small, result - C{times_exact(steps.re, lgamma_unit), times_exact(turned, lgamma_unit)},
        result);
  }
  return result;
}

// The branch that is continuous off the negative real axis. On the left,
// lgamma(z) = log(2 pi) + i pi (z - 1/2) - log(1 - exp(2 pi i z)) - lgamma(1 - z). Error: 4 ULP.
template <Double W> ARGAND_OUTLINE Complex<W> lgamma(Complex<W> z) {
  using N = Pair<W>;
  using C = Complex<N>;
  const W y = abs(z.im);
  const auto left = z.re <= -0.5;
  C log = shrunken_lgamma(C{select(left, exact_sum(W(1), -z.re), extend(z.re)), extend(y)});
  if (any(left)) {
    // Beside a pole the logarithm's argument is linear in y, which may be subnormal.
    const W offset = z.re - round_even(z.re);
    const W boost = select((offset == 0) & (y < 0x1p-900), W(200), W(0));
    const W two_pi(2 * table::pi[0]);
    const Complex<W> gap = -expm1(Complex<W>{y * power_of_two(boost) * -two_pi, offset * two_pi});
    const C sine = precise_log(extend(gap));
    const N pi = times_exact(constant<N>(table::pi), lgamma_unit);
    const N rest = times_exact(constant<N>(table::log_root_two_pi), 2) +
                   constant<N>(table::ln2) * boost - sine.re;
    log = select(left,
                 C{times_exact(rest, lgamma_unit) - pi * y - log.re,
                   pi * exact_sum(z.re, W(-0.5)) - times_exact(sine.im, lgamma_unit) + log.im},
                 log);
  }
  Complex<W> result = rounded(log) * W(1 / lgamma_unit);
  const auto pole = is_gamma_pole(z.re) & (y == 0);
  if (any(pole | isinf(z))) [[unlikely]] {
    const W inf = infinity<W>();
    const Complex<W> limit = {select(z.re == inf, inf, -inf),
                              select(z.re == -inf, -inf, select(y == 0, y, inf))};
    result = select(isinf(z) & !isnan(z), limit, result);
    result = select(pole, Complex<W>{inf, not_a_number<W>()}, result);
  }
  return {result.re, flip_sign(select((y == 0) & (z.re > 0), y, result.im), z.im)};
}
template <Single V> ARGAND_INLINE Complex<V> lgamma(Complex<V> z) {
  return narrow<V>(lgamma(widen(z)));
}

}  // namespace argand::math
