// Real circular functions, for arguments of any size.
#pragma once

#include "math/extended.h"

namespace argand::math {

// quadrant pi / 2 + rest, with |rest| <= pi / 4. The quadrant is in the low bits.
template <class N> struct Angle {
  Bits<Lead<N>> quadrant;
  N rest;
};
template <class N> struct SinCos {
  N sin, cos;
};

template <Double W> ARGAND_PRIMITIVE W modulo_four(W x) { return x - round_even(x * 0.25) * 4; }

// Payne and Hanek's reduction for a finite x of at least 1: the digits of 2 / pi that would give
// only whole turns are skipped, and the next five are multiplied out exactly.
template <Double W> ARGAND_RARE Angle<Pair<W>> reduce_huge_angle(W x) {
  x = select(within(x, W(1), W(0x1.fffffffffffffp1023)), x, W(1));
  const W skipped = larger(round_down((exponent_of(x) - 53.5) * (1.0 / 48)), W(0));
  const auto index = convert<i32>(skipped);
  x *= power_of_two(skipped * -48);
  W high(0);
  W middle(0);
  W low(0);
  const auto accumulate = [&](W term) {
    const Pair<W> first = exact_sum(high, modulo_four(term));
    const Pair<W> second = exact_sum(middle, first.lo);
    high = first.hi;
    middle = second.hi;
    low += second.lo;
  };
  for (int k = 0; k < 5; ++k) {
    x *= 0x1p-48;
    const Pair<W> product = exact_product(x, lookup(table::two_over_pi_digits, index + k));
    accumulate(product.hi);
    accumulate(product.lo);
  }
  const W shifted = high + integer_shift<W>();
  const Pair<W> turns = exact_sum(high - (shifted - integer_shift<W>()), middle) + low;
  return {to_bits(shifted), turns * times_exact(constant<Pair<W>>(table::pi), 0.5)};
}

// For x >= 0; an infinity gives NaN. Cody and Waite's reduction, whose first FMA is exact.
template <ExtendedReal N> ARGAND_INLINE Angle<N> reduce_angle(Lead<N> x) {
  using W = Lead<N>;
  const W shifted = fma(x, W(2 / table::pi[0]), integer_shift<W>());
  const W minus_n = integer_shift<W>() - shifted;
  const W first = fma(minus_n, W(table::half_pi_words[0]), x);
  Angle<N> angle = {to_bits(shifted), {}};
  if constexpr (Paired<N>) {
    const N second = exact_product(minus_n, W(table::half_pi_words[1]));
    angle.rest = exact_sum(first, second.hi);
    angle.rest.lo += fma(minus_n, W(table::half_pi_words[2]), second.lo);
  } else {
    angle.rest = fma(minus_n, W(table::half_pi_words[1]), first);
  }
  if (any(x > 0x1p36)) [[unlikely]] {
    const auto huge = (x > 0x1p36) & (x < infinity<W>());
    const Angle<Pair<W>> exact = reduce_huge_angle(x);
    angle.quadrant = select(huge, exact.quadrant, angle.quadrant);
    angle.rest = select(huge, pick<Paired<N>>(exact.rest, exact.rest.hi), angle.rest);
  }
  return angle;
}

template <Double W> ARGAND_INLINE SinCos<W> reduced_sincos(W r) {
  const W square = r * r;
  return {fma(r * square, horner(square, table::sin_rough), r),
          fma(fma(horner(square, table::cos_rough), square, W(-0.5)), square, W(1))};
}
template <Double W> ARGAND_INLINE SinCos<Pair<W>> reduced_sincos(Pair<W> r) {
  const W square = r.hi * r.hi;
  const W half = r.hi * -0.5;
  const W cos = fma(half, r.hi, W(1));
  const W cos_lo = fma(-r.lo, r.hi, fma(half, r.hi, 1 - cos));
  return {ordered_sum(r.hi, fma(r.hi * square, horner(square, table::sin), r.lo * cos)),
          ordered_sum(cos, fma(square * square, horner(square, table::cos), cos_lo))};
}

// Turns the sine and cosine of an angle's rest into those of the angle.
template <class N, class U> ARGAND_INLINE SinCos<N> rotate(SinCos<N> x, U quadrant) {
  const auto odd = as_signed(quadrant << 63) < 0;
  return {flip_sign(select(odd, x.cos, x.sin), from_bits(quadrant << 62)),
          flip_sign(select(odd, x.sin, x.cos), from_bits((quadrant + 1) << 62))};
}

template <ExtendedReal N> ARGAND_INLINE SinCos<N> extended_sincos(Lead<N> x) {
  const Angle<N> angle = reduce_angle<N>(abs(x));
  const SinCos<N> result = rotate(reduced_sincos(angle.rest), angle.quadrant);
  return {flip_sign(result.sin, x), result.cos};
}

// Both functions in double lanes, as accurate as a result in V needs.
template <Real V> ARGAND_INLINE SinCos<Wide<V>> sincos_for(Wide<V> x) {
  const auto angle = reduce_angle<Extended<V>>(abs(x));
  const auto rest = reduced_sincos(angle.rest);
  const auto result = rotate(SinCos<Wide<V>>{leading(rest.sin), leading(rest.cos)}, angle.quadrant);
  return {flip_sign(result.sin, x), result.cos};
}

// sin(pi x) and cos(pi x). The reduction is exact.
template <ExtendedReal N> ARGAND_OUTLINE SinCos<N> extended_sincos_pi(Lead<N> x) {
  using W = Lead<N>;
  x = modulo_four(x);
  const W shifted = fma(x, W(2), integer_shift<W>());
  const W rest = fma(shifted - integer_shift<W>(), W(-0.5), x);
  return rotate(reduced_sincos(constant<N>(table::pi) * rest), to_bits(shifted));
}

template <Single V> ARGAND_RARE SinCos<V> sincos_of_huge(V x) {
  const auto result = sincos_for<V>(widen(x));
  return {narrow<V>(result.sin), narrow<V>(result.cos)};
}

// sin(x), or cos(x), from one polynomial over half a turn, in double.
template <bool Cosine, Single V> ARGAND_INLINE V sine_wave(V x) {
  using W = Wide<V>;
  const W wide = widen(x);
  const W inverse_pi(1 / table::pi[0]);
  const W shifted = Cosine ? fma(wide, inverse_pi, W(0.5)) + integer_shift<W>()
                           : fma(wide, inverse_pi, integer_shift<W>());
  const W n = Cosine ? (shifted - integer_shift<W>()) - 0.5 : shifted - integer_shift<W>();
  const W r = fma(n, W(-table::pi[1]), fma(n, W(-table::pi[0]), wide));
  const W square = r * r;
  const W size = r * fma(square, horner(square, table::sin_half_turn_rough), W(1));
  const V result = narrow<V>(from_bits(to_bits(size) ^ (to_bits(shifted) << 63)));
  const auto huge = abs(x) > 0x1p30F;
  if (!any(huge)) [[likely]] {
    return result;
  }
  const SinCos<V> exact = sincos_of_huge(x);
  return select(huge, Cosine ? exact.cos : exact.sin, result);
}

// Error: 0.61 ULP in float, 0.8 in double.
template <Single V> ARGAND_INLINE V sin(V x) { return sine_wave<false>(x); }
template <Single V> ARGAND_INLINE V cos(V x) { return sine_wave<true>(x); }
template <Double V> ARGAND_INLINE V sin(V x) { return sincos_for<V>(x).sin; }
template <Double V> ARGAND_INLINE V cos(V x) { return sincos_for<V>(x).cos; }

// The extended quotient of sine and cosine. Error: 0.51 ULP in float, 1 in double.
template <Real V> ARGAND_INLINE V tan(V x) {
  const auto both = extended_sincos<Extended<V>>(widen(abs(x)));
  return flip_sign(narrow<V>(both.sin / both.cos), x);
}

// sin(pi x) / (pi x). Error: 0.9 ULP.
template <Real V> ARGAND_INLINE V sinc(V x) {
  using N = Extended<V>;
  const V size = abs(x);
  const N sine = extended_sincos_pi<N>(widen(size)).sin;
  const V result = narrow<V>(sine / (constant<N>(table::pi) * widen(size)));
  return select(size < V(0x1p-40), V(1), select(size > V(0x1p53), V(0), result + 0));
}

}  // namespace argand::math
