// Conversions between float and the bits of the 16-bit formats, which sit in the low half of a
// 32-bit lane. Narrowing rounds to nearest even and keeps subnormals, infinities and NaNs.
#pragma once

#include "math/floating.h"

namespace argand::math {

template <class U> ARGAND_INLINE Rebind<U, float> from_bfloat16(U bits) {
  return bit_cast<float>(bits << 16);
}

// The bfloat16 is the high half of the result.
template <Single V> ARGAND_INLINE Bits<V> round_to_bfloat16(V x) {
  const Bits<V> bits = bit_cast<u32>(x);
  return select(x != x, bits | 0x400000U, bits + 0x7fffU + ((bits >> 16) & 1U));
}

template <Single V> ARGAND_INLINE Bits<V> to_bfloat16(V x) { return round_to_bfloat16(x) >> 16; }

template <class U> ARGAND_INLINE Rebind<U, float> from_float16(U bits) {
  // The multiplication moves the exponent's bias and normalises subnormals.
  const U shifted = (bits & 0x7fffU) << 13;
  const U finite = bit_cast<u32>(bit_cast<float>(shifted) * 0x1p112F);
  return bit_cast<float>(select(shifted >= 0x0f800000U, shifted | 0x7f800000U, finite) |
                         (bits & 0x8000U) << 16);
}

template <Single V> ARGAND_INLINE Bits<V> to_float16(V x) {
  using U = Bits<V>;
  const U size = bit_cast<u32>(x) & 0x7fffffffU;
  // Floats in [0.5, 1) are spaced like float16's subnormals, so this sum does the rounding.
  const U subnormal = bit_cast<u32>(bit_cast<float>(size) + 0.5F) - 0x3f000000U;
  const U normal = (size - (112U << 23) + 0xfffU + ((size >> 13) & 1U)) >> 13;
  U result = select(size < (113U << 23), subnormal, smaller(normal, U(0x7c00U)));
  result = select(size > 0x7f800000U, U(0x7e00U), result);
  return result | ((bit_cast<u32>(x) >> 16) & 0x8000U);
}

// Narrows to the neighbour with an odd last bit when inexact, so that a second rounding to a
// 16-bit format gives what one rounding of x would.
template <Double V> ARGAND_INLINE Rebind<V, float> narrow_to_odd(V x) {
  using U = Rebind<V, u32>;
  const auto nearest = convert<float>(x);
  const V back = convert<double>(nearest);
  const auto too_far = larger(back, -back) > larger(x, -x);
  const U truncated = bit_cast<u32>(nearest) - select(too_far, U(1), U(0));
  return bit_cast<float>(truncated | select(back != x, U(1), U(0)));
}

}  // namespace argand::math
