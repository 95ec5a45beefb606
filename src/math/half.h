// Conversions between float and the bits of the 8-bit and 16-bit formats, which sit at the low end
// of a lane. Narrowing rounds to nearest even and keeps subnormals, infinities and NaNs.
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

// To a format of `Width` bits whose exponent has this bias. `Overflow` is the pattern of what is
// beyond its range.
template <int Width, int Digits, u32 Bias, u32 Overflow, u32 NaN, Single V>
ARGAND_INLINE Bits<V> to_short_float(V x) {
  using U = Bits<V>;
  constexpr int dropped = 24 - Digits;
  const U size = bit_cast<u32>(x) & 0x7fffffffU;
  // Floats just above this one are spaced like the format's subnormals, so a sum does the rounding.
  const U spacer = U((128U - Bias + dropped) << 23);
  const U subnormal = bit_cast<u32>(bit_cast<float>(size) + bit_cast<float>(spacer)) - spacer;
  const U normal =
      (size - ((127U - Bias) << 23) + ((1U << (dropped - 1)) - 1) + ((size >> dropped) & 1U)) >>
      dropped;
  U result = select(size < ((128U - Bias) << 23), subnormal, smaller(normal, U(Overflow)));
  result = select(size > 0x7f800000U, U(NaN), result);
  return result | ((bit_cast<u32>(x) >> (32 - Width)) & (1U << (Width - 1)));
}

template <Single V> ARGAND_INLINE Bits<V> to_float16(V x) {
  return to_short_float<16, 11, 15, 0x7c00, 0x7e00>(x);
}

// The 8-bit formats go by their digits: e5m2 has 3, and e4m3fn, which has no infinity, has 4.
template <int Digits, Single V> ARGAND_INLINE Bits<V> to_float8(V x) {
  if constexpr (Digits == 3) {
    return to_short_float<8, 3, 15, 0x7c, 0x7e>(x);
  } else {
    return to_short_float<8, 4, 7, 0x7f, 0x7f>(x);
  }
}

// The bits of a float16 that is the same number, or for e4m3fn a 256th of it.
template <int Digits, class U> ARGAND_INLINE U float8_as_float16(U bits) {
  if constexpr (Digits == 3) {
    return bits << 8;
  } else {
    // The sign moves up, to make room for an exponent bit that only NaN sets.
    const U spread = bits + (bits & 0x80U);
    return (spread | ((spread + 1U) & 0x80U)) << 7;
  }
}

template <int Digits, Single V> ARGAND_INLINE V rescale_float8(V as_float16) {
  return Digits == 3 ? as_float16 : as_float16 * 256.0F;
}

template <int Digits, class U> ARGAND_INLINE Rebind<U, float> from_float8(U bits) {
  return rescale_float8<Digits>(from_float16(float8_as_float16<Digits>(bits)));
}

// Narrows to the neighbour with an odd last bit when inexact, so that a second rounding to a
// shorter format gives what one rounding of x would.
template <Double V> ARGAND_INLINE Rebind<V, float> narrow_to_odd(V x) {
  using U = Rebind<V, u32>;
  const auto nearest = convert<float>(x);
  const V back = convert<double>(nearest);
  const auto too_far = larger(back, -back) > larger(x, -x);
  const U truncated = bit_cast<u32>(nearest) - select(too_far, U(1), U(0));
  return bit_cast<float>(truncated | select(back != x, U(1), U(0)));
}

}  // namespace argand::math
