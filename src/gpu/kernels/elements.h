// The element types, and conversions between them. Each rounds once; floats saturate into
// integers, and integers wrap.
#pragma once

#include "gpu/kernels/kernel.h"
#include "math/complex.h"
#include "math/convert.h"
#include "math/half.h"

namespace argand::gpu::kernels {

using math::Complex;
using math::is_complex;
using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;

struct Float16 {
  u16 bits;

#ifdef __CUDA_ARCH__
  static ARGAND_INLINE Float16 nearest(float x) {
    Float16 result;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(x));
    return result;
  }
  ARGAND_INLINE float widened() const {
    float result;
    asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(bits));
    return result;
  }
#else
  static ARGAND_INLINE Float16 nearest(float x) { return {u16(math::to_float16(x))}; }
  ARGAND_INLINE float widened() const { return math::from_float16(u32(bits)); }
#endif
};

struct BFloat16 {
  u16 bits;

  static ARGAND_INLINE BFloat16 nearest(float x) { return {u16(math::to_bfloat16(x))}; }
  ARGAND_INLINE float widened() const { return math::from_bfloat16(u32(bits)); }
};

template <int Digits> struct Float8 {
  u8 bits;

  static ARGAND_INLINE Float8 nearest(float x) { return {u8(math::to_float8<Digits>(x))}; }
  ARGAND_INLINE float widened() const {
    return math::rescale_float8<Digits>(
        Float16{u16(math::float8_as_float16<Digits>(u32(bits)))}.widened());
  }
};

template <class T> inline constexpr bool is_narrow_float = requires(T x) { x.widened(); };

template <class To, class From> ARGAND_INLINE To cast(From x) {
  if constexpr (is_same<To, From>) {
    return x;
  } else if constexpr (is_complex<From> && is_complex<To>) {
    return {cast<decltype(To::re)>(x.re), cast<decltype(To::re)>(x.im)};
  } else if constexpr (is_complex<From>) {
    return cast<bool>(x.re) || cast<bool>(x.im);
  } else if constexpr (is_complex<To>) {
    return {cast<decltype(To::re)>(x), {}};
  } else if constexpr (is_narrow_float<From>) {
    return cast<To>(x.widened());
  } else if constexpr (is_same<To, bool>) {
    return x != From(0);
  } else if constexpr (is_narrow_float<To> && math::Double<From>) {
    return To::nearest(math::narrow_to_odd(x));
  } else if constexpr (is_narrow_float<To> && math::Integer<From>) {
    return cast<To>(math::integer_to_odd_double(x));
  } else if constexpr (is_narrow_float<To>) {
    return To::nearest(float(x));
  } else if constexpr (math::Real<From> && !math::Real<To>) {
    return To(math::saturate<Choose<(sizeof(To) < 4), i32, To>, 8 * sizeof(To), (To(-1) < 1)>(x));
  } else {
    return To(x);
  }
}

// What an element computes in, if it is a real float.
template <class T> using ComputeType = Choose<is_same<T, double>, double, float>;

// A kernel's field that holds one float or double.
template <class T> struct alignas(8) Number {
  T value;
};

// See gpu/function_tables.h.
template <class T> ARGAND_INLINE T table_entry(u64 address, u32 index) {
  return reinterpret_cast<const T*>(address)[index];
}

// The value whose bytes begin these words.
template <class T> ARGAND_INLINE T from_words(u64 first, u64 second = 0) {
  const u64 words[] = {first, second};
  T value;
  memcpy(&value, words, sizeof value);
  return value;
}

}  // namespace argand::gpu::kernels
