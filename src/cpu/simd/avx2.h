// What AVX2 does better than portable.h.
#pragma once

#include "cpu/simd/portable.h"

namespace argand::cpu::ARGAND_ISA::native {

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
ARGAND_PRIMITIVE HalfU16 resize(Register<uint8_t, 8> x, uint16_t /*tag*/) {
  return (HalfU16)_mm_cvtepu8_epi16(_mm_cvtsi64_si128((int64_t)x));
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
ARGAND_PRIMITIVE F32 fma_subtract_add(F32 a, F32 b, F32 c) { return _mm256_fmaddsub_ps(a, b, c); }
ARGAND_PRIMITIVE F64 fma_subtract_add(F64 a, F64 b, F64 c) { return _mm256_fmaddsub_pd(a, b, c); }

}  // namespace argand::cpu::ARGAND_ISA::native
