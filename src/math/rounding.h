// Rounding to whole numbers, floored division, and stepping between neighbouring floats.
#pragma once

#include "math/half.h"
#include "math/logic.h"

namespace argand::math {

template <Real V> ARGAND_PRIMITIVE V floor(V x) { return round_down(x); }
template <Real V> ARGAND_PRIMITIVE V ceil(V x) { return -round_down(-x); }
template <Real V> ARGAND_PRIMITIVE V trunc(V x) { return flip_sign(round_down(abs(x)), x); }
template <Real V> ARGAND_PRIMITIVE V round(V x) { return round_even(x); }
template <Real V> ARGAND_PRIMITIVE Complex<V> round(Complex<V> z) {
  return {round_even(z.re), round_even(z.im)};
}
template <Exact V> ARGAND_PRIMITIVE V floor(V x) { return x; }
template <Exact V> ARGAND_PRIMITIVE V ceil(V x) { return x; }
template <Exact V> ARGAND_PRIMITIVE V trunc(V x) { return x; }
template <Exact V> ARGAND_PRIMITIVE V round(V x) { return x; }

// A quotient below this has an error under 1.
template <Real V> ARGAND_PRIMITIVE V exact_quotients() { return by_precision<V>(0x1p22, 0x1p51); }

// a mod b for a >= 0 and b > 0, while a / b is below exact_quotients. The FMA is exact.
template <Real V> ARGAND_INLINE V short_modulo(V a, V b) {
  const V rest = fma(-round_down(a / b), b, a);
  return select(rest < 0, rest + b, rest);
}

// Long division: reduces a by multiples of b until their quotient is short.
template <Real V> ARGAND_RARE V shorten_quotient(V a, V b) {
  const V digits(fraction_bits<V> - 3);
  const V low = exponent_of(b);
  while (true) {
    const V gap = exponent_of(a) - low - digits;
    const auto active = (gap > 0) & isfinite(a) & (b > 0);
    if (!any(active)) return a;
    a = select(active, short_modulo(a, scale(b, gap)), a);
  }
}

// The exact remainder with the sign of y, rounded once, as Python's %.
template <Real V> ARGAND_INLINE V remainder(V x, V y) {
  V a = abs(x);
  const V b = abs(y);
  if (any(a > b * exact_quotients<V>())) [[unlikely]] {
    a = shorten_quotient(a, b);
  }
  const V rest = select(a < b, a, short_modulo(a, b));
  return copysign(select((rest > 0) & (signbit(x) ^ signbit(y)), b - rest, rest), y);
}

// The floor of the exact quotient, rounded once. An infinite y gives a zero, as floor(x / y) does.
template <Real V> ARGAND_INLINE V floor_divide(V x, V y) {
  const V whole = round_down(x / y);
  // Only a quotient that rounded up to a whole number is wrong. The residual shows it, and cannot
  // underflow, being a multiple of the smallest subnormal.
  const auto too_high = flip_sign(fma(-whole, y, x), y) < 0;
  return select(too_high & (abs(whole) <= by_precision<V>(0x1p24, 0x1p53)), whole - 1, whole);
}

// Division by zero gives 0, and the lowest value over -1 wraps.
template <Integer V> ARGAND_INLINE V floor_divide(V x, V y) {
  const V divisor = select(y == V(0), V(1), y);
  V quotient;
  if constexpr (is_same<Element<V>, i32>) {
    // No quotient of 32-bit integers is close enough to a whole number to round to it in double.
    const V safe = select(y == -1, V(1), divisor);
    quotient = convert<i32>(round_down(convert<double>(x) / convert<double>(safe)));
    quotient = select(y == -1, negative(x), quotient);
  } else if constexpr (Signed<V>) {
    quotient = x / select(y == -1, V(1), divisor);
    const auto rounded_up = (multiply(quotient, y) != x) & ((x ^ y) < 0);
    quotient = select(y == -1, negative(x), subtract(quotient, select(rounded_up, V(1), V(0))));
  } else {
    quotient = x / divisor;
  }
  return select(y == V(0), V(0), quotient);
}
template <Integer V> ARGAND_INLINE V remainder(V x, V y) {
  return select(y == V(0), V(0), subtract(x, multiply(floor_divide(x, y), y)));
}

// The neighbour of x towards y in a format with the given conversions to and from its bits.
template <Real V, class Encode, class Decode>
ARGAND_INLINE V step_towards(V x, V y, Encode encode, Decode decode) {
  using U = Bits<V>;
  const U size = encode(abs(x));
  const auto outwards = (x == 0) | ((y > x) ^ (x < 0));
  const V next = flip_sign(decode(select(outwards, size + 1, size - 1)), select(x == 0, y, x));
  return select(isnan(x) | isnan(y), x + y, select(x == y, y, next));
}

template <int Digits, Single V> ARGAND_INLINE V step_in_float8(V x, V y) {
  return step_towards(
      x, y, [](V v) { return to_float8<Digits>(v); },
      [](Bits<V> b) { return from_float8<Digits>(b); });
}

template <Real V> ARGAND_INLINE V nextafter(V x, V y) {
  return step_towards(x, y, [](V v) { return to_bits(v); }, [](Bits<V> b) { return from_bits(b); });
}
// The same in the format with `digits` significant bits, which may be a shorter one held in float.
template <Real V> ARGAND_INLINE V nextafter(V x, V y, double digits) {
  if constexpr (Single<V>) {
    if (digits == 11) {
      return step_towards(
          x, y, [](V v) { return to_float16(v); }, [](Bits<V> b) { return from_float16(b); });
    }
    if (digits == 8) {
      return step_towards(
          x, y, [](V v) { return to_bfloat16(v); }, [](Bits<V> b) { return from_bfloat16(b); });
    }
    if (digits == 4) return step_in_float8<4>(x, y);
    if (digits == 3) return step_in_float8<3>(x, y);
  }
  return nextafter(x, y);
}

}  // namespace argand::math
