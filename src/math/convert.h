// Conversions between integers and floats that are defined for every input.
#pragma once

#include "math/lane.h"

namespace argand::math {

// Exact below 2^53. Above, the dropped bits leave a trace in the last one kept, so that rounding
// the result to a narrower format gives what one rounding of x would.
template <Integer V> ARGAND_INLINE Wide<V> integer_to_odd_double(V x) {
  if constexpr (sizeof(Element<V>) == 8) {
    const V top = x >> 53;
    const V low = V(0x7ff);
    const V odd = (x | ((x & low) + low)) & ~low;
    x = select((top == V(0)) | (top == V(-1)), x, odd);
  }
  return convert<double>(x);
}

// Truncates to an integer of `Width` bits held in To. It saturates, and NaN gives 0.
template <class To, int Width, bool IsSigned, Real V> ARGAND_INLINE Rebind<V, To> saturate(V x) {
  using R = Rebind<V, To>;
  constexpr u64 highest = ~u64(0) >> (64 - Width + int(IsSigned));
  const V limit = V(2.0 * double((highest >> 1) + 1));
  const V lowest = IsSigned ? -limit : V(0);
  const V safe = select((x < limit), larger(x, lowest), V(0));
  return select(x >= limit, R(To(highest)), convert<To>(safe));
}

}  // namespace argand::math
