// The complex exponential, and the functions made from it. Each computes in double
// lanes and rounds once. Special values follow C99 Annex G, and errors are in ULPs of the larger
// part: 0.75 in complex64 throughout, and as stated in complex128.
#pragma once

#include "math/arithmetic.h"
#include "math/hyperbolic.h"
#include "math/trigonometric.h"

namespace argand::math {

template <Real V> ARGAND_PRIMITIVE Complex<V> complex(V re, V im) { return {re, im}; }

// An angle of zero gives a real number even where the modulus is infinite. Error: 1.1 ULP.
template <Real V> ARGAND_INLINE Complex<V> polar(V modulus, V angle) {
  using N = Extended<V>;
  const SinCos<N> turn = extended_sincos<N>(widen(angle));
  const auto times_modulus = [size = widen(modulus)](N part) {
    const Wide<V> plain = leading(part) * size;
    return narrow<V>(select(isinf(plain) | (plain == 0), plain, rounded(part * size)));
  };
  return {times_modulus(turn.cos), select((angle == 0) & isinf(modulus), flip_sign(angle, modulus),
                                          times_modulus(turn.sin))};
}

template <Real V> ARGAND_PRIMITIVE bool all_finite(Complex<V> z) { return all(isfinite(z)); }

// Corrects exp(z) + offset where a part of z is not finite.
template <Real V> ARGAND_RARE Complex<V> exp_limits(Complex<V> result, Complex<V> z, V offset) {
  const auto no_angle = !isfinite(z.im);
  result.im = select(z.im == 0, z.im, result.im);
  result.re = select(no_angle & (z.re == infinity<V>()), z.re, result.re);
  return select(no_angle & (z.re == -infinity<V>()), Complex<V>{offset, copysign(V(0), z.im)},
                result);
}

// Error: 3 ULP.
template <Real V> ARGAND_INLINE Complex<V> exp(Complex<V> z) {
  using C = Complex<Wide<V>>;
  const auto turn = sincos_for<V>(widen(z.im));
  // A pure phase, as in exp(1j * x), has a modulus of exactly 1.
  if (all((z.re == 0) & isfinite(z.im))) return convert<Element<V>>(C{turn.cos, turn.sin});
  const auto size = extended_exp(extend(z.re));
  const Complex<V> result =
      narrow<V>(Scaled<C>{C{turn.cos, turn.sin} * rounded(size.value), size.exponent});
  if (all_finite(z)) [[likely]] {
    return result;
  }
  return exp_limits(result, z, V(0));
}

// exp(z) - 1 = (expm1(x) - exp(x) (1 - cos y)) + i exp(x) sin y, with the sign of the 1 as given:
// both forms stay accurate beside their zeros. Scaled only where exp(x) exceeds 1.
template <ExtendedReal N> struct ShiftedExp {
  Complex<N> exp;
  N shifted_re;
  Lead<N> exp_exponent, exponent;
};
template <ExtendedReal N>
ARGAND_OUTLINE ShiftedExp<N> shifted_exp(Complex<Lead<N>> z, double shift) {
  using W = Lead<N>;
  const Exponential<N> e = split_exp(saturate(lift<N>(z.re)));
  const SinCos<N> turn = extended_sincos<N>(z.im);
  const N size = one_plus(e.fraction);
  const N aligned = times_exact(turn.cos, W(-shift));
  const N versine =
      select(leading(aligned) > 0.5, turn.sin * turn.sin / (aligned + 1), W(1) - aligned);
  const W exponent = larger(W(0), e.exponent);
  const W shrink = inverse_power_of_two(exponent - e.exponent);
  const N expm1 =
      times_exact(e.fraction, shrink) + sum_as<N>(shrink, -inverse_power_of_two(exponent));
  return {{size * turn.cos, size * turn.sin},
          times_exact(expm1 - times_exact(size * versine, shrink), W(-shift)),
          e.exponent,
          exponent};
}

// Error: 2 ULP.
template <Real V> ARGAND_INLINE Complex<V> expm1(Complex<V> z) {
  using N = Extended<V>;
  const ShiftedExp<N> e = shifted_exp<N>(widen(z), -1);
  const V im = narrow<V>(Scaled<N>{e.exp.im, e.exp_exponent});
  const Complex<V> result = {narrow<V>(Scaled<N>{e.shifted_re, e.exponent}),
                             select(z.im == 0, z.im, im)};
  return all_finite(z) ? result : exp_limits(result, z, V(-1));
}

// exp(z) / (1 + exp(z)). Error: 2 ULP.
template <Real V> ARGAND_OUTLINE Complex<V> sigmoid(Complex<V> z) {
  using N = Extended<V>;
  using W = Wide<V>;
  const ShiftedExp<N> e = shifted_exp<N>(widen(z), 1);
  const W shift = e.exp_exponent - e.exponent;
  const N im = times_exact(e.exp.im, inverse_power_of_two(-shift));
  const N inverse = inverse_of(e.shifted_re * e.shifted_re + im * im);
  // The imaginary part simplifies to Im exp(z) / |1 + exp(z)|^2.
  Complex<V> result = {
      narrow<V>(Scaled<N>{(e.exp.re * e.shifted_re + e.exp.im * im) * inverse, shift}),
      narrow<V>(Scaled<N>{e.exp.im * inverse, shift - e.exponent})};
  result.im = select(z.im == 0, z.im, result.im);
  return select(isinf(z.re), Complex<V>{select(z.re > 0, V(1), V(0)), copysign(V(0), z.im)},
                result);
}

// Corrects sinh or cosh where a part of z is not finite: an exact zero factor wins over a NaN, and
// an infinite real part over an unknown angle.
template <Real V>
ARGAND_RARE Complex<V> hyperbolic_limits(Complex<V> result, Complex<V> z, bool odd) {
  const auto no_angle = !isfinite(z.im);
  result.re = select(no_angle & isinf(z.re), odd ? z.re : abs(z.re), result.re);
  result.im = select((z.im == 0) & isnan(z.re), z.im, result.im);
  V& with_sinh = odd ? result.re : result.im;
  with_sinh = select(no_angle & (z.re == 0), z.re, with_sinh);
  return result;
}

template <bool Odd, Real V> ARGAND_INLINE Complex<V> sinh_or_cosh(Complex<V> z) {
  using W = Wide<V>;
  const auto both = extended_sinh_cosh(extend(abs(z.re)));
  const auto turn = sincos_for<V>(widen(z.im));
  const W sinh = flip_sign(leading(both.sinh), widen(z.re));
  const W cosh = leading(both.cosh);
  const Complex<W> value = {(Odd ? sinh : cosh) * turn.cos, (Odd ? cosh : sinh) * turn.sin};
  const Complex<V> result = narrow<V>(Scaled<Complex<W>>{value, both.exponent});
  if (all_finite(z)) [[likely]] {
    return result;
  }
  return hyperbolic_limits(result, z, Odd);
}

// Error: 3 ULP, as for cosh, sin and cos.
template <Real V> ARGAND_INLINE Complex<V> sinh(Complex<V> z) { return sinh_or_cosh<true>(z); }
template <Real V> ARGAND_INLINE Complex<V> cosh(Complex<V> z) { return sinh_or_cosh<false>(z); }
template <Real V> ARGAND_INLINE Complex<V> sin(Complex<V> z) { return over_i(sinh(times_i(z))); }
template <Real V> ARGAND_INLINE Complex<V> cos(Complex<V> z) { return cosh(times_i(z)); }

template <Real V> ARGAND_RARE Complex<V> tanh_limits(Complex<V> result, Complex<V> z) {
  result = {select(z.re == 0, z.re, result.re), select(z.im == 0, z.im, result.im)};
  return select(isinf(z.re), Complex<V>{copysign(V(1), z.re), copysign(V(0), z.im)}, result);
}

// With t = expm1(2 x) and g = 4 (t + 1), tanh(z) = (t (t + 2) + i g sin y cos y) / (t^2 + g cos^2
// y), where nothing cancels. Error: 2 ULP.
template <Real V> ARGAND_INLINE Complex<V> tanh(Complex<V> z) {
  using N = Extended<V>;
  using W = Wide<V>;
  const Exponential<N> e = split_exp(saturate(extend(abs(z.re) * 2)));
  const SinCos<N> turn = extended_sincos<N>(widen(abs(z.im)));
  const W unit =
      Paired<N> ? inverse_power_of_two(smaller(W(500), e.exponent)) : power_of_two(-e.exponent);
  const N t = e.fraction + sum_as<N>(W(1), -unit);
  const N g_cos = times_exact(one_plus(e.fraction), 4) * turn.cos;
  const N inverse = inverse_of(t * t + times_exact(g_cos * turn.cos, unit));
  const N im = g_cos * turn.sin * inverse;
  const Complex<V> result = {copysign(narrow<V>(t * (t + (unit + unit)) * inverse), z.re),
                             flip_sign(Paired<N> ? narrow<V>(Scaled<N>{im, -e.exponent})
                                                 : narrow<V>(times_exact(im, unit)),
                                       z.im)};
  if (all_finite(z)) [[likely]] {
    return result;
  }
  return tanh_limits(result, z);
}
template <Real V> ARGAND_INLINE Complex<V> tan(Complex<V> z) { return over_i(tanh(times_i(z))); }

// sin(pi z) / (pi z). Error: 2 ULP.
template <Real V> ARGAND_OUTLINE Complex<V> sinc(Complex<V> z) {
  using N = Extended<V>;
  using C = Complex<N>;
  const N pi = constant<N>(table::pi);
  // Tiny parts are raised, and the result lowered, where the sine is linear in them.
  const auto offset = widen(Complex<V>{z.re - round_even(z.re), z.im});
  const Wide<V> boost =
      select((offset.re == 0) & (abs(offset.im) < 0x1p-900), Wide<V>(200), Wide<V>(0));
  const auto both =
      extended_sinh_cosh(pi * smaller(Wide<V>(1000), abs(offset.im) * power_of_two(boost)));
  const SinCos<N> turn = extended_sincos_pi<N>(widen(z.re));
  const C sine = {turn.sin * both.cosh, flip_sign(turn.cos * both.sinh, offset.im)};
  const Scaled<C> split = normalize(Scaled<C>{extend(z), Wide<V>(0)});
  const Complex<V> result = narrow<V>(
      Scaled<C>{sine * inverse_of(split.value * pi), both.exponent - split.exponent - boost});
  const Complex<V> near_zero = {V(1), z.re * z.im * V(-table::pi[0] * table::pi[0] / 3)};
  const auto vanishes = isinf(z.re) & isfinite(z.im);
  return select(larger_part(z) < V(0x1p-40), near_zero,
                select(vanishes, Complex<V>{V(0), V(0)}, result));
}

// z sigmoid(z), which is 0 far to the left.
template <Real V> ARGAND_OUTLINE Complex<V> silu(Complex<V> z) {
  using W = Wide<V>;
  const Complex<W> w = widen(z);
  // Where sigmoid(z) is subnormal it equals exp(z), so exp(-64) can be taken out until the end.
  const auto far = w.re < -700;
  const Complex<W> share = sigmoid(Complex<W>{select(far, w.re + 64, w.re), w.im});
  const W rest = select(far, W(1.603810890548638e-28), W(1));
  return narrow<V>(select(is_zero(share), share, multiply(w, share) * rest));
}

}  // namespace argand::math
