// Complex inverse circular and hyperbolic functions: principal branches, continuous up to their
// cuts from the side of a signed zero. Special values follow C99 Annex G. Errors are in ULPs of the
// larger part: 0.75 in complex64, 1.5 in complex128.
#pragma once

#include "math/complex_log.h"

namespace argand::math {

// asin(x + i y) for x, y >= 0 is the angle of (adjacent, opposite), plus i height.
template <class N> struct Arcsine {
  N opposite, adjacent, height;
};

// Hull, Fairgrieve and Tang's formulas (1997). With A = (|z + 1| + |z - 1|) / 2, the height is
// acosh(A) and the angle's sine is x / A; A - 1 and A - x are formed without cancellation.
template <ExtendedReal N> ARGAND_INLINE Arcsine<N> moderate_arcsine(Lead<N> x, Lead<N> y) {
  using W = Lead<N>;
  // Where y^2 would underflow the small part of the result is linear in y, or at x = 1 in its root.
  const auto flat = y < 0x1p-200;
  const W shrink = select(flat, select(x == 1, root(y) * 0x1p100, y * 0x1p200), W(1));
  y = select(flat, W(0x1p-200), y);
  const N square = product_as<N>(y, y);
  const N right = sum_as<N>(x, W(1));
  const N left = abs(sum_as<N>(x, W(-1)));
  const N far = square / (root(right * right + square) + right);
  const N near = root(left * left + square) + left;
  const N large = times_exact(far + near, 0.5);
  const N small = times_exact(far + square / near, 0.5);
  const N above_one = select(x < 1, small, large);
  const N above_x = select(x < 1, large, small);
  return {
      lift<N>(x), root(above_x * (above_x + (x + x))) * select(x < 1, W(1), shrink),
      extended_log1p(above_one + root(above_one * (above_one + 2))) * select(x <= 1, shrink, W(1))};
}

// For a huge or infinite z, asin(z) = i log(-2 i z).
template <ExtendedReal N> ARGAND_RARE Arcsine<N> huge_arcsine(Lead<N> x, Lead<N> y) {
  using W = Lead<N>;
  const Complex<W> direction = moderate_direction(y, x);
  const N log = log_modulus(lift<N>(x), lift<N>(y)) + constant<N>(table::ln2);
  return {lift<N>(direction.re), lift<N>(direction.im),
          select(isinf(x) | isinf(y), lift<N>(infinity<W>()), log)};
}

// asin(|x| + i |y|), or acos(x + i |y|) with its imaginary part negated.
template <Real V> ARGAND_OUTLINE Complex<V> arcsine(Complex<V> z, bool cosine) {
  using N = Extended<V>;
  const Wide<V> x = widen(abs(z.re));
  const Wide<V> y = widen(abs(z.im));
  Arcsine<N> parts = moderate_arcsine<N>(x, y);
  const auto huge = (x > 0x1p40) | (y > 0x1p40);
  if (any(huge)) [[unlikely]] {
    const Arcsine<N> far = huge_arcsine<N>(x, y);
    parts = {select(huge, far.opposite, parts.opposite), select(huge, far.adjacent, parts.adjacent),
             select(huge, far.height, parts.height)};
  }
  const N angle = upper_angle(cosine ? parts.adjacent : parts.opposite,
                              cosine ? flip_sign(parts.opposite, widen(z.re)) : parts.adjacent);
  Complex<V> result = narrow<V>(Complex<N>{angle, parts.height});
  if (any(isnan(z))) [[unlikely]] {
    const V nan = not_a_number<V>();
    const Complex<V> known = {select(z.re == 0, V(cosine ? table::pi[0] / 2 : 0.0), nan),
                              select(isinf(z), infinity<V>(), nan)};
    result = select(isnan(z), known, result);
  }
  return result;
}

template <Real V> ARGAND_INLINE Complex<V> asin(Complex<V> z) {
  const Complex<V> w = arcsine(z, false);
  return {copysign(w.re, z.re), copysign(w.im, z.im)};
}
template <Real V> ARGAND_INLINE Complex<V> asinh(Complex<V> z) { return over_i(asin(times_i(z))); }
template <Real V> ARGAND_INLINE Complex<V> acos(Complex<V> z) {
  const Complex<V> w = arcsine(z, true);
  return {w.re, copysign(w.im, -z.im)};
}
template <Real V> ARGAND_INLINE Complex<V> acosh(Complex<V> z) {
  const Complex<V> w = arcsine(z, true);
  return {w.im, copysign(w.re, z.im)};
}

// The lanes of atanh(x + i y), for x, y >= 0, whose squares leave the range.
template <Double W> ARGAND_RARE Complex<W> atanh_extremes(W x, W y) {
  const W quarter_turn(table::pi[0] / 2);
  const Complex<W> z = {x, y};
  const Complex<W> huge = {
      select(isinf(z), W(0), divide(Complex<W>{W(1), W(0)}, z).re),
      select(isnan(y) | (isnan(x) & isfinite(y)), not_a_number<W>(), quarter_turn)};
  const Complex<W> branch_point = {(table::ln2[0] - log(y)) * 0.5,
                                   select(y == 0, y, quarter_turn * 0.5)};
  const Complex<W> result = select((x == 1) & (y < 1), branch_point, huge);
  return {select(x == 0, x, result.re), result.im};
}

// log1p(4 x / |1 - z|^2) / 4 + i atan2(2 y, 1 - |z|^2) / 2.
template <Real V> ARGAND_OUTLINE Complex<V> atanh(Complex<V> z) {
  using N = Extended<V>;
  using W = Wide<V>;
  const W x = widen(abs(z.re));
  const W y = widen(abs(z.im));
  const N gap = sum_as<N>(W(1), -x);
  const N square = product_as<N>(y, y);
  const N log = extended_log1p((x * 4) / (gap * gap + square));
  const N angle = upper_angle(lift<N>(y + y), gap * sum_as<N>(W(1), x) - square);
  Complex<W> w = {rounded(log) * 0.25, rounded(angle) * 0.5};
  const auto usual = (x + y < 0x1p200) & ((x != 1) | (y > 0x1p-200));
  if (!all(usual)) [[unlikely]] {
    w = select(usual, w, atanh_extremes(x, y));
  }
  return {copysign(narrow<V>(w.re), z.re), copysign(narrow<V>(w.im), z.im)};
}
template <Real V> ARGAND_INLINE Complex<V> atan(Complex<V> z) { return over_i(atanh(times_i(z))); }

// log(z) - log(1 - z), which near 1/2 is 2 atanh(2 z - 1). Error: 3 ULP in complex128.
template <Real V> ARGAND_OUTLINE Complex<V> logit(Complex<V> z, double /*eps*/ = -1) {
  const auto w = widen(z);
  const auto middle =
      atanh(decltype(w){fma(w.re, Wide<V>(2), Wide<V>(-1)), w.im + w.im}) * Wide<V>(2);
  // 2 z - 1 would lose a small z.
  const auto small = (abs(w.re) < 0.25) & (abs(w.im) < 0.25);
  if (!any(small)) return narrow<V>(middle);
  return narrow<V>(select(small, log(w) - log1p(-w), middle));
}

}  // namespace argand::math
