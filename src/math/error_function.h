// The error function, its complement and its inverse.
#pragma once

#include "math/complex_gamma.h"
#include "math/exp_log.h"

namespace argand::math {

// -expm1(-x - x P(x)): one formula for the whole line, since the exponential damps the
// polynomial's error where that grows. Error: 1.5 ULP in float, 2 in double.
template <Real V> ARGAND_INLINE V erf(V x) {
  const V size = smaller(by_precision<V>(4, 6), abs(x));
  const auto& slope = pick<Single<V>>(table::erf_float, table::erf);
  const V rest = -size * fma(polynomial<1>(size, slope), size, V(slope[0]));
  const Pair<V> exponent = exact_sum(rest, -size);
  const V n = nearest_multiple_of_ln2(exponent.hi);
  const V r = reduce_by_ln2(exponent.hi, n);
  const V two_to_n = power_of_two(n);
  const V small = fma(exp_curvature(r), r * r, exponent.lo);
  return copysign(fma(two_to_n, r + small, two_to_n - 1), x);
}

// factor exp(exponent + x R(x)) / (2 (x + offset)), the shape of a Gaussian tail.
template <Real V, class Table>
ARGAND_INLINE V gaussian_tail(V x, Pair<V> exponent, V factor, V offset, const Table& shape) {
  const V bend = fma(x, rational(x, shape), exponent.lo);
  const V n = nearest_multiple_of_ln2(exponent.hi + bend);
  const V fraction = reduced_expm1(reduce_by_ln2(exponent.hi, n, bend));
  const Pair<V> ratio = factor / exact_sum(x, offset);
  return scale(fma(ratio.hi, fraction, fma(ratio.lo, fraction, ratio.lo)) + ratio.hi, n - 1);
}

// Error: 1.6 ULP in float, 2 in double.
template <Real V> ARGAND_INLINE V erfc(V x) {
  const V size = smaller(by_precision<V>(11, 28), abs(x));
  const V upper = gaussian_tail(size, exact_product(-size, size), V(1.25), V(0.625),
                                pick<Single<V>>(table::erfc_float, table::erfc));
  return select(x < 0, 2 - upper, upper);
}

// x sqrt(pi / 4 + w (1 - R(w))), with w = -log(1 - x^2). Error: 0.6 ULP in float, 2 in double.
template <Real V> ARGAND_INLINE V erfinv(V x) {
  using N = Extended<V>;
  using W = Wide<V>;
  const W size = widen(abs(x));
  const N w = -extended_log1p(product_as<N>(-size, size));
  const W rest = rational(leading(w), pick<Double<V>>(table::erfinv, table::erfinv_rough));
  const V result = narrow<V>(root(pi_times<N>(0.25) + w * sum_as<N>(W(1), -rest)) * size);
  const V edge = select(abs(x) == 1, infinity<V>(), not_a_number<V>());
  return copysign(select(abs(x) < 1, result, edge), x);
}

// exp(-z^2) factor, for any finite z. The square is exact, since its error would be amplified.
template <Double W> ARGAND_INLINE Complex<W> times_gaussian(Complex<W> factor, Complex<W> z) {
  const Scaled<Pair<W>> size =
      extended_exp(exact_sum(z.im, -z.re) * exact_sum(z.im * 0.5, z.re * 0.5) * W(2));
  const Pair<W> phase = exact_product(z.re * -2, z.im);
  const auto known = isfinite(phase.lo);
  const auto first = sincos_for<W>(select(known, phase.hi, W(0)));
  const auto second = sincos_for<W>(select(known, phase.lo, W(0)));
  const Complex<W> turn = Complex<W>{first.cos, first.sin} * Complex<W>{second.cos, second.sin};
  return narrow<W>(Scaled<Complex<W>>{turn * factor * rounded(size.value), size.exponent});
}

// erfc(z) for Re z >= 0, by the trapezoidal rule with a step of 1/2 on its integral over the real
// line, plus the residue of the pole that the rule misses (Matta and Reichel 1971). Of two grids, a
// quarter apart, it takes the one whose nodes are farther from Im z.
template <Double W> ARGAND_OUTLINE Complex<W> right_erfc(Complex<W> z) {
  using C = Complex<W>;
  const W y = abs(z.im);
  const auto shifted = abs(y * 2 - round_even(y * 2)) < 0.25;
  const W start = select(shifted, W(0.25), W(0));
  C sum = {W(0), W(0)};
  for (int k = 13; k >= 0; --k) {
    const W node = start + k * 0.5;
    const W weight =
        select(shifted, W(table::gaussian[2 * k + 1]), W(k == 0 ? 0.5 : table::gaussian[2 * k]));
    const C divisor = {fma(z.re, z.re, (node - y) * (node + y)), z.re * z.im * -2};
    sum = sum + divisor * (weight / squared_modulus(divisor));
  }
  const C factor =
      select(larger_part(z) > 0x1p40, divide(C{W(0.5 * table::erf_series[0]), W(0)}, z),
             z * sum * W(1 / table::pi[0]));
  C result = times_gaussian(factor, z);

  const auto near = z.re < 2 * table::pi[0];
  const auto turn = extended_sincos_pi<Pair<W>>(modulo_four(z.im) * 4);
  const Scaled<Pair<W>> size = extended_exp(constant<Pair<W>>(table::pi) * (z.re * 4));
  const W signed_size = rounded(size.value) * power_of_two(select(near, size.exponent, W(0))) *
                        select(shifted, W(1), W(-1));
  const C residue =
      inverse_of(C{fma(turn.cos.hi, signed_size, W(1)), turn.sin.hi * signed_size}) * W(2);
  result = select(near, result + residue, result);
  result = select((z.re == infinity<W>()) & isfinite(y), C{W(0), W(0)}, result);
  return {select(z.re == 0, W(1), result.re),
          select(y == 0, -z.im, select((z.re == 0) & isinf(y), -z.im, result.im))};
}

// Error: 0.71 ULP in complex64 and 8 in complex128, as for erf. Around their zeros away from the
// origin, where a tail cancels a constant, the ULP is that of max(|result|, 1).
template <Real V> ARGAND_INLINE Complex<V> erfc(Complex<V> z) {
  const auto left = z.re < 0;
  const auto tail = right_erfc(widen(select(left, -z, z)));
  return narrow<V>(select(left, decltype(tail){2 - tail.re, -tail.im}, tail));
}

// The Taylor series in the unit disc, and 1 - erfc(z) outside.
template <Real V> ARGAND_OUTLINE Complex<V> erf(Complex<V> z) {
  using C = Complex<Wide<V>>;
  const C w = widen(Complex<V>{abs(z.re), abs(z.im)});
  C result = w * horner(w * w, table::erf_series);
  const auto inside = squared_modulus(w) <= 1;
  if (!all(inside)) {
    const C tail = right_erfc(w);
    result = select(inside, result, C{1 - tail.re, -tail.im});
  }
  return {flip_sign(narrow<V>(result.re), z.re), flip_sign(narrow<V>(result.im), z.im)};
}

}  // namespace argand::math
