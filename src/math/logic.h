// Comparisons, tests of class, and logical and bitwise operators. All are exact.
#pragma once

#include "math/arithmetic.h"

namespace argand::math {

template <class V>
concept Exact = Integer<V> || Boolean<V>;

template <Ordered V> ARGAND_PRIMITIVE auto less(V a, V b) { return a < b; }
template <Ordered V> ARGAND_PRIMITIVE auto less_equal(V a, V b) { return a <= b; }
template <Ordered V> ARGAND_PRIMITIVE auto greater(V a, V b) { return a > b; }
template <Ordered V> ARGAND_PRIMITIVE auto greater_equal(V a, V b) { return a >= b; }

template <Exact V> ARGAND_PRIMITIVE MaskOf<V> isnan(V /*x*/) { return MaskOf<V>(false); }
template <Exact V> ARGAND_PRIMITIVE MaskOf<V> isinf(V /*x*/) { return MaskOf<V>(false); }
template <Exact V> ARGAND_PRIMITIVE MaskOf<V> isfinite(V /*x*/) { return MaskOf<V>(true); }
template <Exact V> ARGAND_PRIMITIVE MaskOf<V> signbit(V x) {
  if constexpr (Signed<V>) {
    return x < 0;
  } else {
    return isnan(x);
  }
}

// Any nonzero value is true, NaN included.
template <Boolean V> ARGAND_PRIMITIVE V truth(V x) { return x; }
template <class V>
  requires Real<V> || Integer<V>
ARGAND_PRIMITIVE MaskOf<V> truth(V x) {
  return x != V(0);
}
template <Real V> ARGAND_PRIMITIVE MaskOf<V> truth(Complex<V> z) { return !is_zero(z); }

template <class V> ARGAND_PRIMITIVE auto logical_not(V x) { return !truth(x); }
template <class V> ARGAND_PRIMITIVE auto logical_and(V a, V b) {
  return multiply(truth(a), truth(b));
}
template <class V> ARGAND_PRIMITIVE auto logical_or(V a, V b) { return add(truth(a), truth(b)); }
template <class V> ARGAND_PRIMITIVE auto logical_xor(V a, V b) { return truth(a) != truth(b); }

template <Exact V> ARGAND_PRIMITIVE V bitwise_and(V a, V b) { return a & b; }
template <Exact V> ARGAND_PRIMITIVE V bitwise_or(V a, V b) { return a | b; }
template <Exact V> ARGAND_PRIMITIVE V bitwise_xor(V a, V b) { return a ^ b; }
template <Integer V> ARGAND_PRIMITIVE V bitwise_invert(V x) { return ~x; }
template <Boolean V> ARGAND_PRIMITIVE V bitwise_invert(V x) { return !x; }

template <Integer V> inline constexpr int last_bit = 8 * sizeof(Element<V>) - 1;

// A count that is negative or at least the width shifts every bit out.
template <Integer V> ARGAND_INLINE V bitwise_left_shift(V x, V count) {
  const Bits<V> last(last_bit<V>);
  const Bits<V> shifted = as_unsigned(x) << (as_unsigned(count) & last);
  return select(as_unsigned(count) > last, V(0), bit_cast<Element<V>>(shifted));
}
template <Integer V> ARGAND_INLINE V bitwise_right_shift(V x, V count) {
  const Bits<V> last(last_bit<V>);
  const V shifted = x >> bit_cast<Element<V>>(smaller(as_unsigned(count), last));
  return Signed<V> ? shifted : select(as_unsigned(count) > last, V(0), shifted);
}

template <class V> ARGAND_PRIMITIVE V positive(V x) { return x; }

// NaN in any argument propagates, and `high` wins where the bounds cross.
template <Ordered V> ARGAND_INLINE V clip(V x, V low, V high) {
  return minimum(high, maximum(low, x));
}

template <Real V> ARGAND_PRIMITIVE V zero_for_nan(V x) { return select(isnan(x), V(0), x); }
template <Real V> ARGAND_PRIMITIVE Complex<V> zero_for_nan(Complex<V> z) {
  return select(isnan(z.re) | isnan(z.im), Complex<V>{V(0), V(0)}, z);
}

}  // namespace argand::math
