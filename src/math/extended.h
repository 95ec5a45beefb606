// Extended<V> is a number with more precision than V: a double for float lanes, and a pair of
// doubles for double lanes. A formula written once over it, and narrowed once, serves both.
//
// The extended_* functions of the other headers give about 32 bits on a plain double ("rough") and
// 56 to 64 on a pair.
#pragma once

#include "math/complex.h"
#include "math/pair.h"
#include "math/tables.h"

namespace argand::math {

template <class N> struct ExtendedTraits {
  using Lead = N;
};
template <class V> struct ExtendedTraits<Pair<V>> {
  using Lead = V;
};
template <class N> struct ExtendedTraits<Complex<N>> : ExtendedTraits<N> {};

template <Real V> using Extended = Choose<Single<V>, Wide<V>, Pair<V>>;
// The double lanes that an extended number is made of.
template <class N> using Lead = typename ExtendedTraits<N>::Lead;
template <class N>
concept Paired = is_same<N, Pair<Lead<N>>>;
template <class N>
concept ExtendedReal = Paired<N> || Double<N>;

template <ExtendedReal N> ARGAND_PRIMITIVE N lift(Lead<N> x) {
  if constexpr (Paired<N>) {
    return {x, Lead<N>(0)};
  } else {
    return x;
  }
}
template <ExtendedReal N> ARGAND_PRIMITIVE N constant(const double (&words)[2]) {
  if constexpr (Paired<N>) {
    return {Lead<N>(words[0]), Lead<N>(words[1])};
  } else {
    return N(words[0]);
  }
}
template <ExtendedReal N> ARGAND_PRIMITIVE N sum_as(Lead<N> a, Lead<N> b) {
  if constexpr (Paired<N>) {
    return exact_sum(a, b);
  } else {
    return a + b;
  }
}
template <ExtendedReal N> ARGAND_PRIMITIVE N product_as(Lead<N> a, Lead<N> b) {
  if constexpr (Paired<N>) {
    return exact_product(a, b);
  } else {
    return a * b;
  }
}

template <Real V> ARGAND_PRIMITIVE Wide<V> widen(V x) { return convert<double>(x); }
template <Real V> ARGAND_PRIMITIVE Complex<Wide<V>> widen(Complex<V> z) {
  return convert<double>(z);
}
template <Real V> ARGAND_PRIMITIVE Extended<V> extend(V x) { return lift<Extended<V>>(widen(x)); }
template <Real V> ARGAND_PRIMITIVE Complex<Extended<V>> extend(Complex<V> z) {
  return {extend(z.re), extend(z.im)};
}

template <Double W> ARGAND_PRIMITIVE W leading(W x) { return x; }
template <Double W> ARGAND_PRIMITIVE W leading(Pair<W> x) { return x.hi; }
template <Double W> ARGAND_PRIMITIVE W rounded(W x) { return x; }
template <class N> ARGAND_PRIMITIVE Complex<Lead<N>> rounded(Complex<N> z) {
  return {rounded(z.re), rounded(z.im)};
}

// x times a power of two, which needs no error term.
template <Double W> ARGAND_PRIMITIVE W times_exact(W x, Lead<W> factor) { return x * factor; }
template <Double W> ARGAND_PRIMITIVE Pair<W> times_exact(Pair<W> x, Lead<W> factor) {
  return {x.hi * factor, x.lo * factor};
}

// value 2^exponent, for results whose steps would overflow or underflow.
template <class N> struct Scaled {
  N value;
  Lead<N> exponent;
};

// Rounds a real, complex or scaled number to lanes of V.
template <Real V, class N> ARGAND_PRIMITIVE auto narrow(N x) {
  return convert<Element<V>>(rounded(x));
}
template <Real V, class N> ARGAND_INLINE auto narrow(Scaled<N> x) {
  if constexpr (Single<V>) {
    const Wide<V> limit(1000);
    return convert<float>(rounded(x.value) * power_of_two(clamp(x.exponent, -limit, limit)));
  } else if constexpr (is_complex<N>) {
    return Complex<V>{scale(rounded(x.value.re), x.exponent),
                      scale(rounded(x.value.im), x.exponent)};
  } else {
    return scale(rounded(x.value), x.exponent);
  }
}

template <Double W>
ARGAND_OUTLINE Complex<Pair<W>> operator*(Complex<Pair<W>> a, Complex<Pair<W>> b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
template <Double W> ARGAND_PRIMITIVE Complex<Pair<W>> operator*(Complex<Pair<W>> a, Pair<W> b) {
  return {a.re * b, a.im * b};
}

// 1 / x. A complex x must be of moderate size.
template <ExtendedReal N> ARGAND_PRIMITIVE N inverse_of(N x) { return Lead<N>(1) / x; }
template <ExtendedReal N> ARGAND_INLINE Complex<N> inverse_of(Complex<N> z) {
  return Complex<N>{z.re, -z.im} * inverse_of(z.re * z.re + z.im * z.im);
}

// The same number with a value whose larger part is in [1, 2).
template <ExtendedReal N> ARGAND_OUTLINE Scaled<N> normalize(Scaled<N> x) {
  const Lead<N> shift = exponent_of(leading(x.value));
  return {scale(x.value, -shift), x.exponent + shift};
}
template <ExtendedReal N> ARGAND_OUTLINE Scaled<Complex<N>> normalize(Scaled<Complex<N>> z) {
  const Lead<N> shift = exponent_of(larger(abs(leading(z.value.re)), abs(leading(z.value.im))));
  return {{scale(z.value.re, -shift), scale(z.value.im, -shift)}, z.exponent + shift};
}

// Rounding to 16 bits must see on which side of x / 2 a function lies, even where the difference
// is below double's precision: half of an odd bfloat16 subnormal is a tie. Moves such a `result`
// one ULP from x / 2, in the direction of the sign of `side`.
template <Real V> ARGAND_INLINE V break_tie_at_half(V result, V x, V side) {
  if constexpr (Double<V>) {
    return select(within(abs(x), V(0x1p-140), V(0x1p-120)),
                  fma(copysign(x, side), V(0x1.1p-54), x * 0.5), result);
  } else {
    return result;
  }
}

}  // namespace argand::math
