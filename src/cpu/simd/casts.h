// Conversions between the lanes of dtypes.
#pragma once

#include "cpu/simd/memory.h"
#include "math/convert.h"

namespace argand::cpu::ARGAND_ISA {

// A lane of To's compute type that store() turns into the right To.
template <class To, class V> ARGAND_PRIMITIVE Lane<To> cast_lanes(V x) {
  using Computed = detail::ComputeType<To>;
  if constexpr (std::is_same_v<V, Lane<To>>) {
    return x;
  } else if constexpr (math::is_complex<V> && std::is_same_v<To, bool>) {
    return cast_lanes<bool>(x.re) | cast_lanes<bool>(x.im);
  } else if constexpr (math::is_complex<V>) {
    return {cast_lanes<detail::RealType<To>>(x.re), cast_lanes<detail::RealType<To>>(x.im)};
  } else if constexpr (detail::is_complex_type<To>) {
    return {cast_lanes<detail::RealType<To>>(x), 0};
  } else if constexpr (std::is_same_v<To, bool>) {
    return resize_mask<4>(x != 0);
  } else if constexpr (math::Boolean<V>) {
    return select(x, Lane<To>(1), Lane<To>(0));
  } else if constexpr (math::Real<V> && std::is_integral_v<To>) {
    return math::saturate<Computed, 8 * sizeof(To), std::is_signed_v<To>>(x);
  } else if constexpr (std::is_arithmetic_v<To>) {
    return convert<Computed>(x);
  } else if constexpr (math::Integer<V>) {
    return math::narrow_to_odd(math::integer_to_odd_double(x));
  } else {
    return math::narrow_to_odd(x);
  }
}

// What a value would be if it were stored as a T and loaded again.
template <class T, class V> ARGAND_PRIMITIVE Lane<T> as_stored(V x) {
  if constexpr (std::is_same_v<T, bool>) {
    return resize_mask<4>(x);
  } else if constexpr (detail::is_compute_type<T>) {
    return x;
  } else if constexpr (detail::is_complex_type<T>) {
    return {as_stored<detail::RealType<T>>(x.re), as_stored<detail::RealType<T>>(x.im)};
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    return bit_cast<float>(math::round_to_bfloat16(x) & 0xffff0000U);
  } else {
    T narrow[lanes];
    store(narrow, x);
    return load(narrow);
  }
}

// The same for what an operator made of narrow operands. A NaN then has no low bits to round up.
template <class T, class V> ARGAND_PRIMITIVE Lane<T> as_stored_result(V x) {
  if constexpr (std::is_same_v<T, bfloat16>) {
    const auto bits = bit_cast<uint32_t>(x);
    return bit_cast<float>((bits + 0x7fffU + ((bits >> 16) & 1U)) & 0xffff0000U);
  } else {
    return as_stored<T>(x);
  }
}

}  // namespace argand::cpu::ARGAND_ISA
