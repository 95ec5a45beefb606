// Double-word arithmetic (Dekker 1971): a number held as an unevaluated sum of two, for the steps
// that need about twice the precision. Nothing here handles overflow or keeps the sign of a zero.
#pragma once

#include "math/floating.h"

namespace argand::math {

template <class V> struct Pair;

// Exact when |a| >= |b| or a is zero.
template <Real V> ARGAND_PRIMITIVE Pair<V> ordered_sum(V a, V b) {
  const V sum = a + b;
  return {sum, (a - sum) + b};
}
template <Real V> ARGAND_PRIMITIVE Pair<V> exact_sum(V a, V b) {
  const V sum = a + b;
  const V from_b = sum - a;
  return {sum, (a - (sum - from_b)) + (b - from_b)};
}
template <Real V> ARGAND_PRIMITIVE Pair<V> exact_product(V a, V b) {
  const V product = a * b;
  return {product, fma(a, b, -product)};
}

// The operators are friends so that a literal converts to V.
template <class V> struct Pair {
  V hi, lo;

  friend ARGAND_PRIMITIVE Pair operator-(Pair a) { return {-a.hi, -a.lo}; }
  friend ARGAND_PRIMITIVE Pair operator+(Pair a, V b) {
    const Pair sum = exact_sum(a.hi, b);
    return ordered_sum(sum.hi, sum.lo + a.lo);
  }
  friend ARGAND_PRIMITIVE Pair operator+(Pair a, Pair b) {
    const Pair sum = exact_sum(a.hi, b.hi);
    return ordered_sum(sum.hi, sum.lo + (a.lo + b.lo));
  }
  friend ARGAND_PRIMITIVE Pair operator-(Pair a, V b) { return a + -b; }
  friend ARGAND_PRIMITIVE Pair operator-(V a, Pair b) { return -b + a; }
  friend ARGAND_PRIMITIVE Pair operator-(Pair a, Pair b) { return a + -b; }
  friend ARGAND_PRIMITIVE Pair operator*(Pair a, V b) {
    const Pair product = exact_product(a.hi, b);
    return {product.hi, fma(a.lo, b, product.lo)};
  }
  friend ARGAND_PRIMITIVE Pair operator*(Pair a, Pair b) {
    const Pair product = exact_product(a.hi, b.hi);
    return {product.hi, fma(a.hi, b.lo, fma(a.lo, b.hi, product.lo))};
  }
  friend ARGAND_PRIMITIVE Pair operator/(Pair a, Pair b) {
    const V inverse = V(1) / b.hi;
    const V quotient = a.hi * inverse;
    return {quotient, fma(-quotient, b.lo, fma(-quotient, b.hi, a.hi) + a.lo) * inverse};
  }
  friend ARGAND_PRIMITIVE Pair operator/(V a, Pair b) {
    const V inverse = V(1) / b.hi;
    const V quotient = a * inverse;
    return {quotient, fma(-quotient, b.lo, fma(-quotient, b.hi, a)) * inverse};
  }
  friend ARGAND_PRIMITIVE Pair operator/(Pair a, V b) {
    const V inverse = V(1) / b;
    const V quotient = a.hi * inverse;
    return {quotient, (fma(-quotient, b, a.hi) + a.lo) * inverse};
  }
};

template <class M, class V> ARGAND_PRIMITIVE Pair<V> select(M mask, Pair<V> yes, Pair<V> no) {
  return {select(mask, yes.hi, no.hi), select(mask, yes.lo, no.lo)};
}
template <Real V> ARGAND_PRIMITIVE V rounded(Pair<V> a) { return a.hi + a.lo; }
template <Real V> ARGAND_PRIMITIVE Pair<V> flip_sign(Pair<V> a, V by) {
  return {flip_sign(a.hi, by), flip_sign(a.lo, by)};
}
template <Real V> ARGAND_PRIMITIVE Pair<V> abs(Pair<V> a) { return flip_sign(a, a.hi); }
template <Real V> ARGAND_INLINE Pair<V> scale(Pair<V> a, V k) {
  return {scale(a.hi, k), scale(a.lo, k)};
}
template <Real V> ARGAND_PRIMITIVE Pair<V> root(Pair<V> a) {
  const V first = root(a.hi);
  return {first, (fma(-first, first, a.hi) + a.lo) / larger(first + first, smallest_normal<V>())};
}
// a^2 + b^2.
template <Real V> ARGAND_PRIMITIVE Pair<V> sum_of_squares(V a, V b) {
  const Pair<V> first = exact_product(a, a);
  const Pair<V> second = exact_product(b, b);
  const Pair<V> sum = exact_sum(first.hi, second.hi);
  return {sum.hi, sum.lo + (first.lo + second.lo)};
}

}  // namespace argand::math
