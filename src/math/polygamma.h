// The derivatives of digamma, through the Hurwitz zeta function, for real and complex arguments.
#pragma once

#include "math/complex_gamma.h"
#include "math/gamma.h"

namespace argand::math {

// F is an extended number, real or complex. These give both kinds one spelling.
template <ExtendedReal N> ARGAND_PRIMITIVE N plus_real(N x, Lead<N> y) { return x + y; }
template <ExtendedReal N> ARGAND_PRIMITIVE Complex<N> plus_real(Complex<N> z, Lead<N> y) {
  return {z.re + y, z.im};
}
template <ExtendedReal N> ARGAND_PRIMITIVE N over_real(N x, Lead<N> y) { return x / y; }
template <ExtendedReal N> ARGAND_PRIMITIVE Complex<N> over_real(Complex<N> z, Lead<N> y) {
  return {z.re / y, z.im / y};
}
template <ExtendedReal N> ARGAND_PRIMITIVE Complex<N> times_exact(Complex<N> z, Lead<N> factor) {
  return {times_exact(z.re, factor), times_exact(z.im, factor)};
}
template <class F> ARGAND_PRIMITIVE F embed(Lead<F> x) {
  if constexpr (is_complex<F>) {
    using N = decltype(F::re);
    return {lift<N>(x), lift<N>(Lead<F>(0))};
  } else {
    return lift<F>(x);
  }
}
template <class F>
ARGAND_PRIMITIVE F embed(Choose<is_complex<F>, Complex<Lead<F>>, Lead<F>> x, F /*kind*/) {
  if constexpr (is_complex<F>) {
    using N = decltype(F::re);
    return {lift<N>(x.re), lift<N>(x.im)};
  } else {
    return lift<F>(x);
  }
}

// x^count for count >= 1, by squaring.
template <class F> ARGAND_OUTLINE F power_by_squaring(F x, u32 count) {
  for (; count % 2 == 0; count /= 2) x = x * x;
  F result = x;
  while ((count /= 2) != 0) {
    x = x * x;
    if (count % 2 != 0) result = result * x;
  }
  return result;
}
template <class F> ARGAND_INLINE Scaled<F> operator*(Scaled<F> a, Scaled<F> b) {
  return normalize(Scaled<F>{a.value * b.value, a.exponent + b.exponent});
}
// A zero term must not set the common exponent, which would flush the other one.
template <class F> ARGAND_OUTLINE Scaled<F> add_scaled(Scaled<F> a, Scaled<F> b, double sign) {
  using W = Lead<F>;
  a.exponent = select(equal(rounded(a.value), rounded(embed<F>(W(0)))), b.exponent, a.exponent);
  const W exponent = larger(a.exponent, b.exponent);
  const F first = times_exact(a.value, scale(W(1), a.exponent - exponent));
  return {first + times_exact(b.value, scale(W(sign), b.exponent - exponent)), exponent};
}

// The sum of (x + k)^-s over k >= 0, for Re x >= 0: `direct` terms, then Euler and Maclaurin's
// series. Terms are relative to the first, and x + k is in units of x's exponent, so that nothing
// leaves the range.
template <class F> ARGAND_OUTLINE Scaled<F> hurwitz_zeta(F x, u32 s, int direct) {
  using W = Lead<F>;
  const Scaled<F> split = normalize(Scaled<F>{x, W(0)});
  const W shift = larger(split.exponent, W(0));
  const W step = scale(W(1), -shift);
  const F start = times_exact(x, step);
  F sum = embed<F>(W(1));
  for (int k = 1; k < direct; ++k) {
    sum = sum + power_by_squaring(start * inverse_of(plus_real(start, step * k)), s);
  }
  const F end = plus_real(start, step * direct);
  const F inverse = inverse_of(end);

  // Each term of the series is the one before times a modest factor, whatever s is.
  const auto small = rounded(inverse) * step;
  auto power = small * W(double(s));
  auto series = power * W(table::zeta_series[0]);
  for (int j = 1; j < 10; ++j) {
    power = power * small * small * W((s + 2.0 * j) * (s + 2.0 * j - 1));
    series = series + power * W(table::zeta_series[j]);
  }
  const F tail =
      over_real(end, W(s - 1.0)) + times_exact(plus_real(embed(series, x), W(0.5)), step);
  sum = times_exact(sum, step) + power_by_squaring(start * inverse, s) * tail;
  const Scaled<F> first = power_by_squaring(Scaled<F>{inverse_of(split.value), -split.exponent}, s);
  return first * Scaled<F>{sum, shift};
}

template <ExtendedReal N> ARGAND_OUTLINE Scaled<N> factorial(u32 n) {
  using W = Lead<N>;
  if (n <= 22) {  // exact in a double
    double product = 1;
    for (u32 k = 2; k <= n; ++k) product *= k;
    return {lift<N>(W(product)), W(0)};
  }
  const auto e = split_exp(extended_lgamma(Pair<W>{W(n + 1.0), W(0)}));
  const Pair<W> value = one_plus(e.fraction);
  return {pick<Paired<N>>(value, value.hi), e.exponent};
}

// (-1)^(n + 1) n! zeta(n + 1, x). Left of zero the sum runs back from the fractional part f of x:
// zeta(s, x) = zeta(s, f) + (-1)^s (zeta(s, 1 - f) - zeta(s, 1 - x)).
template <Real V, class X> ARGAND_OUTLINE X polygamma_by_zeta(X x, double order) {
  using W = Wide<V>;
  using F = decltype(extend(x));
  const u32 n = u32(smaller(order, 0x1p31));
  const u32 s = n + 1;
  // Off the real axis the terms turn instead of shrinking, so more are needed as s grows.
  const int direct = (Single<V> ? 5 : 10) + (is_complex<X> ? int(8 * root(double(s))) : 0);
  const W re = widen(real(x));
  const auto left = re < 0;
  const F fraction = plus_real(extend(x), -smaller(round_down(re), W(0)));
  Scaled<F> zeta = hurwitz_zeta(fraction, s, direct);
  const double sign = s % 2 == 0 ? 1 : -1;
  if (any(left)) {
    // For a tiny x, f has rounded to 1.
    const F complement = select(re > -1, -extend(x), plus_real(-fraction, W(1)));
    const Scaled<F> line = add_scaled(zeta, hurwitz_zeta(complement, s, direct), sign);
    const Scaled<F> sum =
        add_scaled(line, hurwitz_zeta(plus_real(-extend(x), W(1)), s, direct), -sign);
    zeta = {select(left, sum.value, zeta.value), select(left, sum.exponent, zeta.exponent)};
  }
  const auto count = factorial<Extended<V>>(n);
  return narrow<V>(
      Scaled<F>{times_exact(zeta.value * count.value, W(sign)), zeta.exponent + count.exponent});
}

// 1 / x^2 + 1 / (x + 1/2 + R(x)) for a finite x > 0.
template <ExtendedReal N> ARGAND_INLINE N extended_trigamma(N x) {
  using W = Lead<N>;
  const W rest = rational(smaller(W(0x1p60), leading(x)),
                          pick<Paired<N>>(table::trigamma, table::trigamma_rough));
  const N inverse = inverse_of(x);
  return inverse * inverse + inverse_of(x + sum_as<N>(W(0.5), rest));
}

template <Real V> ARGAND_OUTLINE V trigamma(V x) {
  using N = Extended<V>;
  const Wide<V> wide = widen(x);
  const auto left = wide < 0;
  N result = extended_trigamma(select(left, sum_as<N>(Wide<V>(1), -wide), extend(x)));
  if (any(left)) {
    const N cosecant = constant<N>(table::pi) / extended_sincos_pi<N>(wide).sin;
    result = select(left, cosecant * cosecant - result, result);
  }
  const V inverse = 1 / x;
  return select(abs(x) < by_precision<V>(0x1p-64, 0x1p-500), inverse / x, narrow<V>(result));
}

// The nth derivative of digamma. At a pole it is +inf for an odd n; for an even n the two sides
// disagree, so it is NaN, or the limit from the side of a signed zero. Error: 0.51 ULP in float and
// 1.5 in double, for n up to 1000; left of zero an even order cancels as digamma does.
template <Real V> ARGAND_INLINE V polygamma(V x, double n) {
  if (!(n >= 1)) return digamma(x);
  const V result = n == 1 ? trigamma(x) : polygamma_by_zeta<V>(x, n);
  const bool odd = round_down(n / 2) != n / 2;
  const V pole = odd ? infinity<V>() : select(x == 0, -1 / x, not_a_number<V>());
  const V far = select(x > 0, V(odd ? 0.0 : -0.0), not_a_number<V>());
  return select(isinf(x), far, select(is_gamma_pole(x), pole, result));
}

// Error: 1 ULP of max(|result|, 1, |f(1 - z)|).
template <Real V> ARGAND_INLINE Complex<V> polygamma(Complex<V> z, double n) {
  if (!(n >= 1)) return digamma(z);
  Complex<V> result = polygamma_by_zeta<V>(z, n);
  const auto pole = is_gamma_pole(z.re) & (z.im == 0);
  if (any(pole | isinf(z))) [[unlikely]] {
    const auto vanishes = isinf(z) & (z.re > -infinity<V>()) & !isnan(z);
    result = select(vanishes, Complex<V>{V(0), V(0)}, result);
    result = select(pole, Complex<V>{polygamma(z.re, n), not_a_number<V>()}, result);
  }
  return result;
}

}  // namespace argand::math
