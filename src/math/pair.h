// Double-word arithmetic (Dekker 1971): a number held as an unevaluated sum of two, for the steps
// that need about twice the precision. Nothing here handles overflow.
#pragma once

#include "math/floating.h"

namespace argand::math {

template <class V> struct Pair {
  V hi, lo;
};

template <class M, class V> ARGAND_PRIMITIVE Pair<V> select(M mask, Pair<V> yes, Pair<V> no) {
  return {select(mask, yes.hi, no.hi), select(mask, yes.lo, no.lo)};
}
template <Real V> ARGAND_PRIMITIVE V rounded(Pair<V> a) { return a.hi + a.lo; }

// A constant of double-word precision, in either lane type.
template <Real V> ARGAND_PRIMITIVE Pair<V> pair_of(const double (&c)[2]) {
  using T = Element<V>;
  return {V(T(c[0])), V(T((c[0] - double(T(c[0]))) + c[1]))};
}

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
// The operators leave lo as it falls, which after cancellation may not be small beside hi.
template <Real V> ARGAND_PRIMITIVE Pair<V> normalized(Pair<V> a) { return ordered_sum(a.hi, a.lo); }

template <Real V> ARGAND_PRIMITIVE Pair<V> operator-(Pair<V> a) { return {-a.hi, -a.lo}; }
template <Real V> ARGAND_PRIMITIVE Pair<V> operator+(Pair<V> a, V b) {
  const Pair<V> sum = exact_sum(a.hi, b);
  return {sum.hi, sum.lo + a.lo};
}
template <Real V> ARGAND_PRIMITIVE Pair<V> operator+(Pair<V> a, Pair<V> b) {
  const Pair<V> sum = exact_sum(a.hi, b.hi);
  return {sum.hi, sum.lo + (a.lo + b.lo)};
}
template <Real V> ARGAND_PRIMITIVE Pair<V> operator-(Pair<V> a, V b) { return a + -b; }
template <Real V> ARGAND_PRIMITIVE Pair<V> operator-(Pair<V> a, Pair<V> b) { return a + -b; }
template <Real V> ARGAND_PRIMITIVE Pair<V> operator*(Pair<V> a, V b) {
  const Pair<V> product = exact_product(a.hi, b);
  return {product.hi, fma(a.lo, b, product.lo)};
}
template <Real V> ARGAND_PRIMITIVE Pair<V> operator*(Pair<V> a, Pair<V> b) {
  const Pair<V> product = exact_product(a.hi, b.hi);
  return {product.hi, fma(a.hi, b.lo, fma(a.lo, b.hi, product.lo))};
}
template <Real V> ARGAND_PRIMITIVE Pair<V> operator/(Pair<V> a, Pair<V> b) {
  const V inverse = V(1) / b.hi;
  const V quotient = a.hi * inverse;
  return {quotient, fma(-quotient, b.lo, fma(-quotient, b.hi, a.hi) + a.lo) * inverse};
}

// a times a power of two, or times -1.
template <Real V> ARGAND_PRIMITIVE Pair<V> scaled(Pair<V> a, V factor) {
  return {a.hi * factor, a.lo * factor};
}
template <Real V> ARGAND_PRIMITIVE Pair<V> inverse_of(Pair<V> a) {
  const V inverse = V(1) / a.hi;
  return {inverse, fma(-inverse, a.lo, fma(-inverse, a.hi, V(1))) * inverse};
}
template <Real V> ARGAND_PRIMITIVE Pair<V> root(Pair<V> a) {
  const V first = root(a.hi);
  return {first, (fma(-first, first, a.hi) + a.lo) / larger(first + first, smallest_normal<V>())};
}
// a^2 + b^2.
template <Real V> ARGAND_PRIMITIVE Pair<V> sum_of_squares(V a, V b) {
  return exact_product(a, a) + exact_product(b, b);
}

}  // namespace argand::math
