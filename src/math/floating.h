// The anatomy of a float: limits, signs, exponents, and polynomials over it.
#pragma once

#include "math/lane.h"

namespace argand::math {

// The first value in float lanes, the second in double lanes.
template <Real V> ARGAND_PRIMITIVE V by_precision(double in_float, double in_double) {
  return V(Element<V>(Single<V> ? in_float : in_double));
}

template <Real V> inline constexpr int fraction_bits = Single<V> ? 23 : 52;
template <Real V> inline constexpr int exponent_bias = Single<V> ? 127 : 1023;
template <Real V> inline constexpr Element<Bits<V>> sign_mask = Element<Bits<V>>(1)
                                                                << (Single<V> ? 31 : 63);

template <Real V> ARGAND_PRIMITIVE Bits<V> to_bits(V x) { return bit_cast<Element<Bits<V>>>(x); }
template <Integer U> ARGAND_PRIMITIVE auto from_bits(U bits) {
  return bit_cast<Choose<sizeof(Element<U>) == 8, double, float>>(bits);
}
template <Integer U> ARGAND_PRIMITIVE SignedBits<U> as_signed(U x) {
  return bit_cast<Element<SignedBits<U>>>(x);
}
template <Integer U> ARGAND_PRIMITIVE Bits<U> as_unsigned(U x) {
  return bit_cast<Element<Bits<U>>>(x);
}

template <Real V> ARGAND_PRIMITIVE V infinity() {
  return V(from_bits(Element<Bits<V>>(2 * exponent_bias<V> + 1) << fraction_bits<V>));
}
template <Real V> ARGAND_PRIMITIVE V not_a_number() {
  return V(from_bits(Element<Bits<V>>(4 * exponent_bias<V> + 3) << (fraction_bits<V> - 1)));
}
template <Real V> ARGAND_PRIMITIVE V smallest_normal() {
  return by_precision<V>(0x1p-126, 0x1p-1022);
}
// Adding this rounds a small number to an integer, which the sum's low bits then hold.
template <Real V> ARGAND_PRIMITIVE V integer_shift() { return by_precision<V>(0x1.8p23, 0x1.8p52); }

template <Real V> ARGAND_PRIMITIVE V abs(V x) { return from_bits(to_bits(x) & ~sign_mask<V>); }
// x, negated where the sign bit of `by` is set.
template <Real V> ARGAND_PRIMITIVE V flip_sign(V x, V by) {
  return from_bits(to_bits(x) ^ (to_bits(by) & sign_mask<V>));
}
template <Real V> ARGAND_PRIMITIVE V copysign(V x, V y) { return flip_sign(abs(x), y); }
template <Real V> ARGAND_PRIMITIVE auto signbit(V x) { return as_signed(to_bits(x)) < 0; }
// NOLINTNEXTLINE(misc-redundant-expression)
template <Real V> ARGAND_PRIMITIVE auto isnan(V x) { return x != x; }
template <Real V> ARGAND_PRIMITIVE auto isinf(V x) { return abs(x) == infinity<V>(); }
template <Real V> ARGAND_PRIMITIVE auto isfinite(V x) { return abs(x) < infinity<V>(); }
// False for NaN.
template <Real V> ARGAND_PRIMITIVE auto within(V x, V low, V high) {
  return (x >= low) & (x <= high);
}
// NaN stays NaN.
template <Real V> ARGAND_PRIMITIVE V clamp(V x, V low, V high) {
  return smaller(high, larger(low, x));
}

// The nearest whole number to a b, which must be below 2^22 in float and 2^51 in double.
template <Real V> ARGAND_PRIMITIVE V nearest_to_product(V a, V b) {
  return fma(a, b, integer_shift<V>()) - integer_shift<V>();
}

// 2^k for a whole number k in the range of normal exponents.
template <Real V> ARGAND_PRIMITIVE V power_of_two(V k) {
  return from_bits(to_bits(k + (integer_shift<V>() + exponent_bias<V>)) << fraction_bits<V>);
}

// x 2^k for any whole number k, rounded once. The largest factor comes last, since only the last
// product may round.
template <Real V> ARGAND_INLINE V scale(V x, V k) {
  const V limit(exponent_bias<V> - 1);
  if (all(abs(k) <= limit)) [[likely]] {
    return x * power_of_two(k);
  }
  const V last = clamp(k, -limit, limit);
  const V middle = clamp(k - last, -limit, limit);
  const V first = clamp(k - last - middle, -limit, limit);
  return x * power_of_two(first) * power_of_two(middle) * power_of_two(last);
}

// A count below 2^23 as a real number, without the 64-bit conversion that AVX2 lacks.
template <Unsigned U> ARGAND_PRIMITIVE auto small_to_real(U count) {
  using V = decltype(from_bits(count));
  return from_bits(count | to_bits(integer_shift<V>())) - integer_shift<V>();
}

// floor(log2 |x|), subnormals included. Zero gives a very low value and infinity a very high one.
template <Real V> ARGAND_INLINE V exponent_of(V x) {
  const V size = abs(x);
  const auto tiny = size < smallest_normal<V>();
  const V biased = small_to_real(to_bits(select(tiny, size * V(0x1p64), size)) >> fraction_bits<V>);
  return biased - select(tiny, V(exponent_bias<V> + 64), V(exponent_bias<V>));
}

// c[0] + c[1] x + c[2] x^2 + ... by Horner's rule, from c[First] on.
template <int First = 0, Real V, class T, int N> ARGAND_PRIMITIVE V horner(V x, const T (&c)[N]) {
  V sum(c[N - 1]);
  ARGAND_UNROLL
  for (int i = N - 2; i >= First; --i) sum = fma(sum, x, V(c[i]));
  return sum;
}

// The same as two chains in x^2, which halves the latency of a long polynomial.
template <int First = 0, Real V, class T, int N>
ARGAND_PRIMITIVE V polynomial(V x, const T (&c)[N]) {
  const V square = x * x;
  V top(c[N - 1]);
  V next(c[N - 2]);
  ARGAND_UNROLL
  for (int i = N - 3; i >= First; i -= 2) top = fma(top, square, V(c[i]));
  ARGAND_UNROLL
  for (int i = N - 4; i >= First; i -= 2) next = fma(next, square, V(c[i]));
  return (N - First) % 2 == 0 ? fma(top, x, next) : fma(next, x, top);
}

template <int Top, int Bottom> struct Rational {
  double top[Top], bottom[Bottom];
};
template <Real V, int Top, int Bottom>
ARGAND_PRIMITIVE V rational(V x, const Rational<Top, Bottom>& c) {
  return horner(x, c.top) / horner(x, c.bottom);
}

// One of two tables, which may differ in type.
template <bool First, class A, class B> ARGAND_PRIMITIVE const auto& pick(const A& a, const B& b) {
  if constexpr (First) {
    return a;
  } else {
    return b;
  }
}

}  // namespace argand::math
