// Complex logarithms, with the cut on the negative real axis. Special values follow C99 Annex G,
// and errors are in ULPs of the larger part: 0.75 in complex64 throughout, and as stated in
// complex128.
#pragma once

#include "math/arithmetic.h"
#include "math/complex_exp.h"
#include "math/exp_log.h"
#include "math/inverse_trigonometric.h"

namespace argand::math {

// log |x + i y| for a finite, nonzero argument.
template <Double W> ARGAND_INLINE W log_modulus(W x, W y) {
  return extended_log(fma(x, x, y * y)) * 0.5;
}
template <Double W> ARGAND_INLINE Pair<W> log_modulus(Pair<W> x, Pair<W> y) {
  W exponent(0);
  const auto usual = within(abs(x.hi) + abs(y.hi), W(0x1p-400), W(0x1p400));
  if (!all(usual)) [[unlikely]] {
    const auto split = normalize(Scaled<Complex<Pair<W>>>{{x, y}, W(0)});
    x = select(usual, x, split.value.re);
    y = select(usual, y, split.value.im);
    exponent = select(usual, exponent, split.exponent * 2);
  }
  return times_exact(extended_log(x * x + y * y, exponent), 0.5);
}

template <Real V> ARGAND_RARE V log_modulus_limits(V value, Complex<V> z) {
  value = select(is_zero(z), -infinity<V>(), select(isnan(z), not_a_number<V>(), value));
  return select(isinf(z), infinity<V>(), value);
}

// log(z) for a finite, nonzero z. The angle's sign is left to the caller, who can keep a -0.
template <Real V> ARGAND_INLINE Complex<Extended<V>> upper_log(Complex<V> z) {
  return {log_modulus(extend(z.re), extend(z.im)),
          extended_angle<Extended<V>>(widen(z.im), widen(z.re))};
}
template <Real V> ARGAND_INLINE Complex<V> finish_log(Complex<V> upper, Complex<V> z) {
  const V size = abs(z.re) + abs(z.im);
  if (!all((size > 0) & (size < infinity<V>()))) [[unlikely]] {
    upper.re = log_modulus_limits(upper.re, z);
  }
  return {upper.re, flip_sign(upper.im, z.im)};
}

// The principal branch. Error: 1.1 ULP, as for log2, log10 and log1p.
template <Real V> ARGAND_INLINE Complex<V> log(Complex<V> z) {
  return finish_log(narrow<V>(upper_log(z)), z);
}
template <Real V> ARGAND_OUTLINE Complex<V> log_times(Complex<V> z, const double (&factor)[2]) {
  return finish_log(narrow<V>(upper_log(z) * constant<Extended<V>>(factor)), z);
}
template <Real V> ARGAND_INLINE Complex<V> log2(Complex<V> z) {
  return log_times(z, table::log2_e);
}
template <Real V> ARGAND_INLINE Complex<V> log10(Complex<V> z) {
  return log_times(z, table::log10_e);
}

template <Real V> ARGAND_OUTLINE Complex<V> log1p(Complex<V> z) {
  using N = Extended<V>;
  const auto [x, y] = widen(z);
  const N moved = sum_as<N>(x, Wide<V>(1));
  const auto near = abs(x) + abs(y) < 0.5;
  const auto far = !within(abs(leading(moved)) + abs(y), Wide<V>(0x1p-40), Wide<V>(0x1p500));
  N re = moved;
  if (any(near)) {
    re = times_exact(extended_log1p(sum_as<N>(x, Wide<V>(2)) * x + product_as<N>(y, y)), 0.5);
  }
  if (!all(near)) re = select(near, re, log_modulus(moved, lift<N>(y)));
  N im = upper_angle(lift<N>(abs(y)), moved);
  if (any(far)) im = select(far, extended_angle<N>(y, leading(moved)), im);
  return finish_log(narrow<V>(Complex<N>{re, im}), Complex<V>{z.re + 1, z.im});
}

// For a finite, nonzero z, with the real part to 64 bits.
template <Double W> ARGAND_OUTLINE Complex<Pair<W>> precise_log(Complex<Pair<W>> z) {
  const Scaled<Complex<Pair<W>>> split = normalize(Scaled<Complex<Pair<W>>>{z, W(0)});
  const auto [re, im] = split.value;
  return {times_exact(precise_log(re * re + im * im, split.exponent + split.exponent), 0.5),
          flip_sign(upper_angle(abs(im), re), im.hi)};
}

// The principal logarithm of exp(x) + exp(y), as high + log1p(exp(low - high)). The imaginary parts
// are not subtracted, since that would round large ones. Error: 3 ULP of the larger of the result
// and the larger real part, times the factor by which the two terms cancel.
template <Real V> ARGAND_OUTLINE Complex<V> logaddexp(Complex<V> x, Complex<V> y) {
  using W = Wide<V>;
  using C = Complex<W>;
  const auto first = widen(x.re) > widen(y.re);
  const C high = select(first, widen(x), widen(y)), low = select(first, widen(y), widen(x));
  const C turn = polar(W(1), high.im);
  // Equal infinities count as equal numbers.
  const W distance = select(low.re == high.re, W(0), low.re - high.re);
  const C rest = log1p(polar(exp(distance), low.im) * conj(turn));
  const W pi(table::pi[0]);
  W phase = high.im;
  if (any(abs(phase) > pi)) phase = select(abs(phase) > pi, atan2(turn.im, turn.re), phase);
  phase = phase + rest.im;
  phase = select(abs(phase) > pi, phase - copysign(pi + pi, phase), phase);
  return narrow<V>(C{high.re + rest.re, phase});
}

// x log(y), and 0 where x is 0 unless y is NaN. Error: 3 ULP.
template <Real V> ARGAND_OUTLINE Complex<V> xlogy(Complex<V> x, Complex<V> y) {
  const auto log = finish_log(rounded(upper_log(y)), widen(y));
  return select(is_zero(x) & !isnan(y), Complex<V>{V(0), V(0)}, narrow<V>(multiply(widen(x), log)));
}

}  // namespace argand::math
