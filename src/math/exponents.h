// Exact scaling by powers of two, with which composites bring extreme numbers near 1 and back.
#pragma once

#include "math/arithmetic.h"

namespace argand::math {

// floor(log2) of the size of x, or of its larger part. It is 0 for 0, infinity and NaN.
template <Real V> ARGAND_INLINE V binary_exponent(V x) {
  return select(isfinite(x) & (x != 0), exponent_of(x), V(0));
}
template <Real V> ARGAND_INLINE V binary_exponent(Complex<V> z) {
  return binary_exponent(larger_part(z));
}

// x 2^k for a whole number k of any size, rounded once.
template <Real V> ARGAND_INLINE V times_power_of_two(V x, V k) { return scale(x, k); }
template <Real V> ARGAND_INLINE Complex<V> times_power_of_two(Complex<V> z, Complex<V> k) {
  return {scale(z.re, k.re), scale(z.im, k.re)};
}

// 1 where the size of x, or of its larger part, is NaN or lies outside [low, high], and otherwise
// 0.
template <Real V> ARGAND_INLINE V outside(V x, double low, double high) {
  return select(within(abs(x), V(low), V(high)), V(0), V(1));
}
template <Real V> ARGAND_INLINE V outside(Complex<V> z, double low, double high) {
  return outside(maximum(abs(z.re), abs(z.im)), low, high);
}

// The same, but 0 for 0, infinity and NaN, which no power of two can bring into range.
template <Real V> ARGAND_INLINE V outlying(V x, double low, double high) {
  return select(isfinite(x) & (x != 0), outside(x, low, high), V(0));
}
template <Real V> ARGAND_INLINE V outlying(Complex<V> z, double low, double high) {
  return outlying(maximum(abs(z.re), abs(z.im)), low, high);
}

// 0 in place of a subnormal number. A partial product that has lost digits in this way then shows
// in the whole product, even if later factors would have made it normal again.
template <Real V> ARGAND_PRIMITIVE V normal_or_zero(V x) {
  return select(abs(x) < smallest_normal<V>(), copysign(V(0), x), x);
}
template <Real V> ARGAND_PRIMITIVE Complex<V> normal_or_zero(Complex<V> z) {
  return select(abs(z.re) + abs(z.im) < smallest_normal<V>(), z * V(0), z);
}

}  // namespace argand::math
