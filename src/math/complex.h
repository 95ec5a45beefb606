// A complex number whose parts are lanes.
#pragma once

#include "math/lane.h"

namespace argand::math {

template <class V> struct Complex {
  V re, im;
};

template <class V> inline constexpr bool is_complex = false;
template <class V> inline constexpr bool is_complex<Complex<V>> = true;

template <class M, class V>
ARGAND_PRIMITIVE Complex<V> select(M mask, Complex<V> yes, Complex<V> no) {
  return {select(mask, yes.re, no.re), select(mask, yes.im, no.im)};
}

template <class To, class V> ARGAND_PRIMITIVE Complex<Rebind<V, To>> convert(Complex<V> z) {
  return {convert<To>(z.re), convert<To>(z.im)};
}

// The textbook formulas, for use inside a function that has already dealt with range and with
// special values. The operators that users see are in arithmetic.h.
template <class V> ARGAND_PRIMITIVE Complex<V> operator-(Complex<V> z) { return {-z.re, -z.im}; }
template <class V> ARGAND_PRIMITIVE Complex<V> operator+(Complex<V> a, Complex<V> b) {
  return {a.re + b.re, a.im + b.im};
}
template <class V> ARGAND_PRIMITIVE Complex<V> operator-(Complex<V> a, Complex<V> b) {
  return {a.re - b.re, a.im - b.im};
}
template <Real V> ARGAND_PRIMITIVE Complex<V> operator*(Complex<V> a, V b) {
  return {a.re * b, a.im * b};
}
template <Real V> ARGAND_PRIMITIVE Complex<V> operator*(Complex<V> a, Complex<V> b) {
  return {fma(a.re, b.re, -(a.im * b.im)), fma(a.re, b.im, a.im * b.re)};
}
template <Real V> ARGAND_PRIMITIVE V squared_modulus(Complex<V> z) {
  return fma(z.re, z.re, z.im * z.im);
}
template <class V> ARGAND_PRIMITIVE Complex<V> times_i(Complex<V> z) { return {-z.im, z.re}; }
template <Real V> ARGAND_PRIMITIVE Complex<V> times_i(V x) { return {V(0), x}; }
template <class V> ARGAND_PRIMITIVE Complex<V> over_i(Complex<V> z) { return {z.im, -z.re}; }

}  // namespace argand::math
