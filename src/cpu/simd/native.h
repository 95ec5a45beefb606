// Operations on one register that the compiler's vector extensions lack. Each has a portable
// template, which an overload replaces where the instruction set has something better.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__SSE2__)
// GCC 12 warns about the operands that its own AVX-512 intrinsics leave undefined.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#include "math/lane.h"

// The build sets ARGAND_ISA to the namespace of the instruction set being compiled. Setting
// ARGAND_REGISTER_BYTES runs a wider set's code on the portable templates, for testing.
#ifndef ARGAND_REGISTER_BYTES
#if defined(__AVX512F__)
#define ARGAND_REGISTER_BYTES 64
#elif defined(__AVX2__)
#define ARGAND_REGISTER_BYTES 32
#else
#define ARGAND_REGISTER_BYTES 16
#endif
#endif

namespace argand::cpu::ARGAND_ISA {

inline constexpr int register_bytes = ARGAND_REGISTER_BYTES;
#if ARGAND_REGISTER_BYTES == 64 || defined(__aarch64__)
inline constexpr int register_count = 32;
#else
inline constexpr int register_count = 16;
#endif
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
inline constexpr bool has_fma = true;
#else
inline constexpr bool has_fma = false;
#endif

template <class T, int Bytes> struct RegisterOf {
  typedef T type __attribute__((vector_size(Bytes)));  // NOLINT(modernize-use-using): GCC needs it
};
template <class T, int Bytes = register_bytes> using Register = typename RegisterOf<T, Bytes>::type;

namespace native {

template <class R> inline constexpr int width = sizeof(R) / sizeof(R{}[0]);
template <class R> using ElementOf = std::decay_t<decltype(R{}[0])>;

template <class R> ARGAND_PRIMITIVE R load(const void* from) {
  R result;
  std::memcpy(&result, from, sizeof result);
  return result;
}
template <class R> ARGAND_PRIMITIVE void store(void* to, R value) {
  std::memcpy(to, &value, sizeof value);
}
// Subtracting zero keeps the sign of a zero, and folds away.
template <class R> ARGAND_PRIMITIVE R splat(ElementOf<R> value) { return value - R{}; }

template <class Pattern, class R, int... I>
ARGAND_PRIMITIVE auto shuffle_by(R a, R b, std::integer_sequence<int, I...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (std::integral_constant<int, Pattern()(I)>::value)...);
}
// Lane i of the result is lane pattern(i) of a followed by b.
template <int Count, class R, class Pattern>
ARGAND_PRIMITIVE auto shuffle(R a, R b, Pattern /*pattern*/) {
  return shuffle_by<Pattern>(a, b, std::make_integer_sequence<int, Count>());
}
template <int Which, class R> ARGAND_PRIMITIVE auto half(R x) {
  return shuffle<width<R> / 2>(x, x, [](int i) { return Which * width<R> / 2 + i; });
}
template <class R> ARGAND_PRIMITIVE auto join(R low, R high) {
  return shuffle<width<R> * 2>(low, high, [](int i) { return i; });
}

template <class R, class F> ARGAND_PRIMITIVE R each(F lane) {
  R result{};
  for (int i = 0; i < width<R>; ++i) result[i] = lane(i);
  return result;
}

template <class R> ARGAND_OUTLINE R fma(R a, R b, R c) {
  return each<R>([&](int i) { return math::fma(a[i], b[i], c[i]); });
}
template <class R> ARGAND_OUTLINE R root(R x) {
  return each<R>([&](int i) { return math::root(x[i]); });
}
template <class R> ARGAND_OUTLINE R round_even(R x) {
  return each<R>([&](int i) { return math::round_even(x[i]); });
}
template <class R> ARGAND_OUTLINE R round_down(R x) {
  return each<R>([&](int i) { return math::round_down(x[i]); });
}
// Bit i is set where lane i of the mask is.
template <class R> ARGAND_PRIMITIVE unsigned mask_bits(R mask) {
  unsigned bits = 0;
  for (int i = 0; i < width<R>; ++i) bits |= unsigned(mask[i] != 0) << i;
  return bits;
}
template <class R> ARGAND_PRIMITIVE R smaller(R a, R b) { return a < b ? a : b; }
template <class R> ARGAND_PRIMITIVE R larger(R a, R b) { return a > b ? a : b; }
template <class R> ARGAND_PRIMITIVE R multiply_low_halves(R a, R b) {
  return (a & 0xffffffffU) * (b & 0xffffffffU);
}
// Converts each lane; the tag gives the element type to convert to.
template <class R, class To> ARGAND_PRIMITIVE auto resize(R x, To /*tag*/) {
  return __builtin_convertvector(x, Register<To, width<R> * sizeof(To)>);
}
// Between 16-bit values in memory and the high halves of 32-bit lanes.
template <class R> ARGAND_PRIMITIVE R load_high_halves(const void* from, R /*tag*/) {
  return resize(load<Register<uint16_t, sizeof(R) / 2>>(from), uint32_t()) << 16;
}
template <class R> ARGAND_PRIMITIVE void store_high_halves(void* to, R x) {
  store(to, resize(x >> 16, uint16_t()));
}
template <class M, class R> ARGAND_PRIMITIVE R select(M mask, R yes, R no) {
#if defined(__AVX2__)
  return mask < 0 ? yes : no;
#else
  return (R)((mask & (M)yes) | (~mask & (M)no));
#endif
}

using F32 = Register<float>;
using F64 = Register<double>;
using I32 = Register<int32_t>;
using I64 = Register<int64_t>;
using U32 = Register<uint32_t>;
using U64 = Register<uint64_t>;
using HalfF32 = Register<float, register_bytes / 2>;
using HalfI32 = Register<int32_t, register_bytes / 2>;
using HalfU16 = Register<uint16_t, register_bytes / 2>;

#if ARGAND_REGISTER_BYTES == 64 && defined(__AVX512F__)
#define ARGAND_NATIVE_FLOAT16 1
ARGAND_PRIMITIVE F32 fma(F32 a, F32 b, F32 c) { return _mm512_fmadd_ps(a, b, c); }
ARGAND_PRIMITIVE F64 fma(F64 a, F64 b, F64 c) { return _mm512_fmadd_pd(a, b, c); }
ARGAND_PRIMITIVE F32 root(F32 x) { return _mm512_sqrt_ps(x); }
ARGAND_PRIMITIVE F64 root(F64 x) { return _mm512_sqrt_pd(x); }
ARGAND_PRIMITIVE F32 round_even(F32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_NINT); }
ARGAND_PRIMITIVE F64 round_even(F64 x) { return _mm512_roundscale_pd(x, _MM_FROUND_NINT); }
ARGAND_PRIMITIVE F32 round_down(F32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_FLOOR); }
ARGAND_PRIMITIVE F64 round_down(F64 x) { return _mm512_roundscale_pd(x, _MM_FROUND_FLOOR); }
ARGAND_PRIMITIVE unsigned mask_bits(I32 mask) { return _mm512_movepi32_mask((__m512i)mask); }
ARGAND_PRIMITIVE unsigned mask_bits(I64 mask) { return _mm512_movepi64_mask((__m512i)mask); }
ARGAND_PRIMITIVE U64 multiply_low_halves(U64 a, U64 b) {
  return (U64)_mm512_mul_epu32((__m512i)a, (__m512i)b);
}
ARGAND_PRIMITIVE F64 resize(HalfF32 x, double /*tag*/) { return _mm512_cvtps_pd(x); }
ARGAND_PRIMITIVE F32 from_float16(HalfU16 bits) { return _mm512_cvtph_ps((__m256i)bits); }
ARGAND_PRIMITIVE HalfU16 to_float16(F32 x) { return (HalfU16)_mm512_cvtps_ph(x, _MM_FROUND_NINT); }
#elif ARGAND_REGISTER_BYTES == 32 && defined(__AVX2__)
#define ARGAND_NATIVE_FLOAT16 1
ARGAND_PRIMITIVE F32 fma(F32 a, F32 b, F32 c) { return _mm256_fmadd_ps(a, b, c); }
ARGAND_PRIMITIVE F64 fma(F64 a, F64 b, F64 c) { return _mm256_fmadd_pd(a, b, c); }
ARGAND_PRIMITIVE F32 root(F32 x) { return _mm256_sqrt_ps(x); }
ARGAND_PRIMITIVE F64 root(F64 x) { return _mm256_sqrt_pd(x); }
ARGAND_PRIMITIVE F32 round_even(F32 x) { return _mm256_round_ps(x, _MM_FROUND_NINT); }
ARGAND_PRIMITIVE F64 round_even(F64 x) { return _mm256_round_pd(x, _MM_FROUND_NINT); }
ARGAND_PRIMITIVE F32 round_down(F32 x) { return _mm256_round_ps(x, _MM_FROUND_FLOOR); }
ARGAND_PRIMITIVE F64 round_down(F64 x) { return _mm256_round_pd(x, _MM_FROUND_FLOOR); }
ARGAND_PRIMITIVE F32 smaller(F32 a, F32 b) { return _mm256_min_ps(a, b); }
ARGAND_PRIMITIVE F64 smaller(F64 a, F64 b) { return _mm256_min_pd(a, b); }
ARGAND_PRIMITIVE F32 larger(F32 a, F32 b) { return _mm256_max_ps(a, b); }
ARGAND_PRIMITIVE F64 larger(F64 a, F64 b) { return _mm256_max_pd(a, b); }
ARGAND_PRIMITIVE unsigned mask_bits(I32 mask) { return _mm256_movemask_ps((__m256)mask); }
ARGAND_PRIMITIVE unsigned mask_bits(I64 mask) { return _mm256_movemask_pd((__m256d)mask); }
ARGAND_PRIMITIVE U64 multiply_low_halves(U64 a, U64 b) {
  return (U64)_mm256_mul_epu32((__m256i)a, (__m256i)b);
}
// GCC 12 splits these widening conversions into halves, and narrows lane by lane.
ARGAND_PRIMITIVE F64 resize(HalfF32 x, double /*tag*/) { return _mm256_cvtps_pd(x); }
ARGAND_PRIMITIVE F64 resize(HalfI32 x, double /*tag*/) { return _mm256_cvtepi32_pd((__m128i)x); }
ARGAND_PRIMITIVE I64 resize(HalfI32 x, int64_t /*tag*/) {
  return (I64)_mm256_cvtepi32_epi64((__m128i)x);
}
ARGAND_PRIMITIVE I32 resize(HalfU16 x, int32_t /*tag*/) {
  return (I32)_mm256_cvtepu16_epi32((__m128i)x);
}
ARGAND_PRIMITIVE I32 resize(Register<uint8_t, 8> x, int32_t /*tag*/) {
  return (I32)_mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)x));
}
ARGAND_PRIMITIVE Register<uint8_t, 8> resize(I32 x, uint8_t /*tag*/) {
  const __m256i bytes = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi32(0x0c080400));
  const __m128i both =
      _mm_unpacklo_epi32(_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
  return (Register<uint8_t, 8>)_mm_cvtsi128_si64(both);
}
ARGAND_PRIMITIVE U32 load_high_halves(const void* from, U32 /*tag*/) {
  constexpr U32 pattern = {0x01008080, 0x03028080, 0x05048080, 0x07068080,
                           0x09088080, 0x0b0a8080, 0x0d0c8080, 0x0f0e8080};
  return (U32)_mm256_shuffle_epi8(_mm256_broadcastsi128_si256(load<__m128i>(from)),
                                  (__m256i)pattern);
}
ARGAND_PRIMITIVE void store_high_halves(void* to, U32 x) {
  const __m256i packed = _mm256_shuffle_epi8((__m256i)x, _mm256_set1_epi64x(0x0f0e0b0a07060302));
  store(to,
        _mm_blend_epi32(_mm256_castsi256_si128(packed), _mm256_extracti128_si256(packed, 1), 0xc));
}
#define ARGAND_NATIVE_BFLOAT16_PAIRS 1
// Rounds to nearest even. With a NaN it stores nothing, and gives false.
ARGAND_PRIMITIVE bool store_bfloat16_pair(void* to, F32 a, F32 b) {
  if (_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_UNORD_Q)) != 0) return false;
  using Halves = Register<uint16_t>;
  const auto sorted = [](F32 x) {
    constexpr U32 low_then_high = {0x05040100, 0x0d0c0908, 0x07060302, 0x0f0e0b0a,
                                   0x05040100, 0x0d0c0908, 0x07060302, 0x0f0e0b0a};
    return _mm256_shuffle_epi8((__m256i)x, (__m256i)low_then_high);
  };
  const __m256i low = _mm256_unpacklo_epi64(sorted(a), sorted(b));
  const auto high = (Halves)_mm256_unpackhi_epi64(sorted(a), sorted(b));
  // The average's top bit is the carry out of low + 0x7fff + (high & 1).
  const auto average = (Halves)_mm256_avg_epu16(low, (__m256i)((high | 0x7ffe) & 0x7fff));
  store(to, _mm256_permute4x64_epi64((__m256i)(high + (average >> 15)), 0xd8));
  return true;
}
ARGAND_PRIMITIVE F32 from_float16(HalfU16 bits) { return _mm256_cvtph_ps((__m128i)bits); }
ARGAND_PRIMITIVE HalfU16 to_float16(F32 x) { return (HalfU16)_mm256_cvtps_ph(x, _MM_FROUND_NINT); }
#elif ARGAND_REGISTER_BYTES == 16 && defined(__aarch64__)
#define ARGAND_NATIVE_FLOAT16 1
ARGAND_PRIMITIVE F32 fma(F32 a, F32 b, F32 c) { return vfmaq_f32(c, a, b); }
ARGAND_PRIMITIVE F64 fma(F64 a, F64 b, F64 c) { return vfmaq_f64(c, a, b); }
ARGAND_PRIMITIVE F32 root(F32 x) { return vsqrtq_f32(x); }
ARGAND_PRIMITIVE F64 root(F64 x) { return vsqrtq_f64(x); }
ARGAND_PRIMITIVE F32 round_even(F32 x) { return vrndnq_f32(x); }
ARGAND_PRIMITIVE F64 round_even(F64 x) { return vrndnq_f64(x); }
ARGAND_PRIMITIVE F32 round_down(F32 x) { return vrndmq_f32(x); }
ARGAND_PRIMITIVE F64 round_down(F64 x) { return vrndmq_f64(x); }
ARGAND_PRIMITIVE unsigned mask_bits(I32 mask) { return vaddvq_s32(mask & I32{1, 2, 4, 8}); }
ARGAND_PRIMITIVE unsigned mask_bits(I64 mask) { return vaddvq_s64(mask & I64{1, 2}); }
ARGAND_PRIMITIVE U64 multiply_low_halves(U64 a, U64 b) {
  return vmull_u32(vmovn_u64(a), vmovn_u64(b));
}
ARGAND_PRIMITIVE F32 from_float16(HalfU16 bits) { return vcvt_f32_f16(vreinterpret_f16_u16(bits)); }
ARGAND_PRIMITIVE HalfU16 to_float16(F32 x) { return vreinterpret_u16_f16(vcvt_f16_f32(x)); }
#elif ARGAND_REGISTER_BYTES == 16 && defined(__SSE2__)
ARGAND_PRIMITIVE F32 root(F32 x) { return _mm_sqrt_ps(x); }
ARGAND_PRIMITIVE F64 root(F64 x) { return _mm_sqrt_pd(x); }
ARGAND_PRIMITIVE unsigned mask_bits(I32 mask) { return _mm_movemask_ps((__m128)mask); }
ARGAND_PRIMITIVE unsigned mask_bits(I64 mask) { return _mm_movemask_pd((__m128d)mask); }
#endif

// Flips the signs of the even lanes, or with Odd of the odd ones.
template <int Odd, class R> ARGAND_PRIMITIVE R negate_alternate(R x) {
  using Bits = decltype(x == x);
  const R signs = shuffle<width<R>>(R{}, -R{}, [](int i) { return i % 2 == Odd ? width<R> : 0; });
  return (R)((Bits)x ^ (Bits)signs);
}

// a b - c in the even lanes, and a b + c in the odd ones.
template <class R> ARGAND_PRIMITIVE R fma_subtract_add(R a, R b, R c) {
  return fma(a, b, negate_alternate<0>(c));
}
#if ARGAND_REGISTER_BYTES == 32 && defined(__AVX2__)
ARGAND_PRIMITIVE F32 fma_subtract_add(F32 a, F32 b, F32 c) { return _mm256_fmaddsub_ps(a, b, c); }
ARGAND_PRIMITIVE F64 fma_subtract_add(F64 a, F64 b, F64 c) { return _mm256_fmaddsub_pd(a, b, c); }
#endif

// A store to an aligned address that bypasses the caches. finish_streaming() must follow.
ARGAND_PRIMITIVE void stream(void* to, I64 value) {
#if ARGAND_REGISTER_BYTES == 64 && defined(__AVX512F__)
  _mm512_stream_si512(static_cast<__m512i*>(to), (__m512i)value);
#elif ARGAND_REGISTER_BYTES == 32 && defined(__AVX2__)
  _mm256_stream_si256(static_cast<__m256i*>(to), (__m256i)value);
#else
  store(to, value);
#endif
}
ARGAND_PRIMITIVE void finish_streaming() {
#ifdef __SSE2__
  _mm_sfence();
#endif
}

// a * b + c, fused only where that is the faster way: for sums, never for error-free products.
template <class R> ARGAND_PRIMITIVE R multiply_add(R a, R b, R c) {
  if constexpr (has_fma && math::Real<ElementOf<R>>) {
    return fma(a, b, c);
  } else {
    return a * b + c;
  }
}

}  // namespace native
}  // namespace argand::cpu::ARGAND_ISA
