// Real inverse circular functions.
#pragma once

#include "math/extended.h"

namespace argand::math {

template <ExtendedReal N> ARGAND_PRIMITIVE N pi_times(Lead<N> power_of_two) {
  return times_exact(constant<N>(table::pi), power_of_two);
}

// atan(small / big) for 0 <= small <= big, with big of moderate size.
template <Double W> ARGAND_INLINE W first_octant_angle(W small, W big) {
  const W t = small / big;
  const W square = t * t;
  return fma(t * square, polynomial(square, table::atan_rough), t);
}
template <Double W> ARGAND_INLINE Pair<W> first_octant_angle(Pair<W> small, Pair<W> big) {
  // Beyond a slope of 1/2 the angle is measured from the diagonal.
  const auto steep = small.hi + small.hi > big.hi;
  const W turn = select(steep, W(1), W(0));
  const Pair<W> t = (small - times_exact(big, turn)) / (big + times_exact(small, turn));
  const W square = t.hi * t.hi;
  const W lo = t.lo * fma(square, W(-0.85), W(1));
  const W tail = fma(t.hi * square, polynomial(square, table::atan), lo);
  return pi_times<Pair<W>>(turn * 0.25) + ordered_sum(t.hi, tail);
}

// The angle of (x, y) for y >= 0, where the larger coordinate is of moderate size.
template <ExtendedReal N> ARGAND_INLINE N upper_angle(N y, N x) {
  using W = Lead<N>;
  const N size = abs(x);
  const auto steep = leading(y) > leading(size);
  const N angle = first_octant_angle(select(steep, size, y), select(steep, y, size));
  const W base = select(steep, W(0.5), select(signbit(leading(x)), W(1), W(0)));
  return pi_times<N>(base) + flip_sign(select(steep, -angle, angle), leading(x));
}

// A point in the same direction whose larger coordinate is near 1.
template <Double W> ARGAND_RARE Complex<W> moderate_direction(W y, W x) {
  const auto infinite = isinf(x) | isinf(y);
  const W shift = -exponent_of(larger(abs(x), abs(y)));
  const auto part = [&](W value) {
    const W unit = select(isinf(value), copysign(W(1), value), value * 0);
    return select(infinite, unit, scale(value, shift));
  };
  return {select((x == 0) & (y == 0), copysign(W(1), x), part(x)), part(y)};
}

// |atan2(y, x)| for any arguments.
template <ExtendedReal N> ARGAND_INLINE N extended_angle(Lead<N> y, Lead<N> x) {
  using W = Lead<N>;
  const auto usual = within(abs(x) + abs(y), W(0x1p-40), W(0x1p500));
  if (!all(usual)) [[unlikely]] {
    const Complex<W> moderate = moderate_direction(y, x);
    x = select(usual, x, moderate.re);
    y = select(usual, y, moderate.im);
  }
  return upper_angle(lift<N>(abs(y)), lift<N>(x));
}

// Error: 0.51 ULP in float, 0.9 in double, as for atan and angle.
template <Real V> ARGAND_INLINE V atan2(V y, V x) {
  return copysign(narrow<V>(extended_angle<Extended<V>>(widen(y), widen(x))), y);
}
template <Real V> ARGAND_INLINE V atan(V x) {
  const auto size = extend(smaller(V(0x1p100), abs(x)));
  return copysign(narrow<V>(upper_angle(size, extend(V(1)))), x);
}
template <Real V> ARGAND_INLINE V angle(Complex<V> z) { return atan2(z.im, z.re); }
template <Real V> ARGAND_INLINE V angle(V x) {
  return select(isnan(x), x, select(signbit(x), V(table::pi[0]), V(0)));
}

// asin(x) for x <= 1/2, and acos(x) / 2 = asin(sqrt((1 - x) / 2)) above that.
template <ExtendedReal N> ARGAND_INLINE N folded_asin(Lead<N> x) {
  using W = Lead<N>;
  const auto outer = x > 0.5;
  const W square = select(outer, fma(x, W(-0.5), W(0.5)), x * x);
  const N s = select(outer, root(lift<N>(square)), lift<N>(x));
  return s +
         leading(s) * square * polynomial(square, pick<Paired<N>>(table::asin, table::asin_rough));
}

// Error: 0.51 ULP in float, 0.9 in double, as for acos.
template <Real V> ARGAND_INLINE V asin(V x) {
  using N = Extended<V>;
  const Wide<V> size = widen(abs(x));
  const N part = folded_asin<N>(size);
  return copysign(narrow<V>(select(size > 0.5, pi_times<N>(0.5) - times_exact(part, 2), part)), x);
}
template <Real V> ARGAND_INLINE V acos(V x) {
  using N = Extended<V>;
  using W = Wide<V>;
  const W wide = widen(x);
  const auto outer = abs(wide) > 0.5;
  const W base = select(outer, select(wide < 0, W(1), W(0)), W(0.5));
  const W factor = flip_sign(select(outer, W(2), W(-1)), wide);
  return narrow<V>(pi_times<N>(base) + times_exact(folded_asin<N>(abs(wide)), factor));
}

}  // namespace argand::math
