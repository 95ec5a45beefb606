// What AVX-512 does better than portable.h.
#pragma once

#include "cpu/simd/portable.h"

namespace argand::cpu::ARGAND_ISA::native {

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
ARGAND_PRIMITIVE HalfU16 resize(Register<uint8_t, 16> x, uint16_t /*tag*/) {
  return (HalfU16)_mm256_cvtepu8_epi16((__m128i)x);
}
ARGAND_PRIMITIVE F32 from_float16(HalfU16 bits) { return _mm512_cvtph_ps((__m256i)bits); }
ARGAND_PRIMITIVE HalfU16 to_float16(F32 x) { return (HalfU16)_mm512_cvtps_ph(x, _MM_FROUND_NINT); }
ARGAND_PRIMITIVE F32 smaller(F32 a, F32 b) { return _mm512_min_ps(a, b); }
ARGAND_PRIMITIVE F64 smaller(F64 a, F64 b) { return _mm512_min_pd(a, b); }
ARGAND_PRIMITIVE F32 larger(F32 a, F32 b) { return _mm512_max_ps(a, b); }
ARGAND_PRIMITIVE F64 larger(F64 a, F64 b) { return _mm512_max_pd(a, b); }
ARGAND_PRIMITIVE F32 fma_subtract_add(F32 a, F32 b, F32 c) { return _mm512_fmaddsub_ps(a, b, c); }
ARGAND_PRIMITIVE F64 fma_subtract_add(F64 a, F64 b, F64 c) { return _mm512_fmaddsub_pd(a, b, c); }

// GCC 12 splits these widening conversions into halves.
ARGAND_PRIMITIVE F64 resize(HalfI32 x, double /*tag*/) { return _mm512_cvtepi32_pd((__m256i)x); }
ARGAND_PRIMITIVE I64 resize(HalfI32 x, int64_t /*tag*/) {
  return (I64)_mm512_cvtepi32_epi64((__m256i)x);
}
ARGAND_PRIMITIVE I32 resize(HalfU16 x, int32_t /*tag*/) {
  return (I32)_mm512_cvtepu16_epi32((__m256i)x);
}
ARGAND_PRIMITIVE I32 resize(Register<uint8_t, 16> x, int32_t /*tag*/) {
  return (I32)_mm512_cvtepu8_epi32((__m128i)x);
}
ARGAND_PRIMITIVE Register<uint8_t, 16> resize(I32 x, uint8_t /*tag*/) {
  return (Register<uint8_t, 16>)_mm512_cvtepi32_epi8((__m512i)x);
}
ARGAND_PRIMITIVE U32 load_high_halves(const void* from, U32 /*tag*/) {
  return (U32)resize(load<HalfU16>(from), int32_t()) << 16;
}
ARGAND_PRIMITIVE void store_high_halves(void* to, U32 x) {
  store(to, _mm512_cvtepi32_epi16((__m512i)(x >> 16)));
}
#define ARGAND_NATIVE_BFLOAT16_PAIRS 1
// Rounds to nearest even. With a NaN it stores nothing, and gives false.
ARGAND_PRIMITIVE bool store_bfloat16_pair(void* to, F32 a, F32 b) {
  if (_mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q) != 0) return false;
  using Halves = Register<uint16_t>;
  const auto sorted = [](F32 x) {
    return _mm512_shuffle_epi8((__m512i)x,
                               _mm512_set4_epi32(0x0f0e0b0a, 0x07060302, 0x0d0c0908, 0x05040100));
  };
  const __m512i low = _mm512_unpacklo_epi64(sorted(a), sorted(b));
  const auto high = (Halves)_mm512_unpackhi_epi64(sorted(a), sorted(b));
  // The average's top bit is the carry out of low + 0x7fff + (high & 1).
  const auto average = (Halves)_mm512_avg_epu16(low, (__m512i)((high | 0x7ffe) & 0x7fff));
  const auto rounded = (I64)(high + (average >> 15));
  store(to, shuffle<8>(rounded, rounded, [](int i) { return 2 * i % 8 + i / 4; }));
  return true;
}

// A mask is a bit for each lane, in a register of its own.
template <Comparison C, class T> ARGAND_PRIMITIVE auto compare_bits(Register<T> a, Register<T> b) {
  constexpr int real[] = {_CMP_EQ_OQ, _CMP_NEQ_UQ, _CMP_LT_OQ, _CMP_LE_OQ};
  constexpr int whole[] = {_MM_CMPINT_EQ, _MM_CMPINT_NE, _MM_CMPINT_LT, _MM_CMPINT_LE};
  constexpr int test = (math::Real<T> ? real : whole)[static_cast<int>(C)];
  if constexpr (math::Single<T>) {
    return _mm512_cmp_ps_mask(a, b, test);
  } else if constexpr (math::Double<T>) {
    return _mm512_cmp_pd_mask(a, b, test);
  } else if constexpr (sizeof(T) == 4) {
    return std::is_signed_v<T> ? _mm512_cmp_epi32_mask((__m512i)a, (__m512i)b, test)
                               : _mm512_cmp_epu32_mask((__m512i)a, (__m512i)b, test);
  } else {
    return std::is_signed_v<T> ? _mm512_cmp_epi64_mask((__m512i)a, (__m512i)b, test)
                               : _mm512_cmp_epu64_mask((__m512i)a, (__m512i)b, test);
  }
}
template <Comparison C, class R>
  requires(sizeof(R) == register_bytes)
ARGAND_PRIMITIVE auto compare(R a, R b) {
  return compare_bits<C, ElementOf<R>>(a, b);
}
template <class R> ARGAND_PRIMITIVE R select(__mmask16 mask, R yes, R no) {
  return (R)_mm512_mask_blend_ps(mask, (F32)no, (F32)yes);
}
template <class R> ARGAND_PRIMITIVE R select(__mmask8 mask, R yes, R no) {
  return (R)_mm512_mask_blend_pd(mask, (F64)no, (F64)yes);
}
ARGAND_PRIMITIVE unsigned mask_bits(__mmask16 mask) { return mask; }
ARGAND_PRIMITIVE unsigned mask_bits(__mmask8 mask) { return mask; }
template <int Which> ARGAND_PRIMITIVE __mmask8 widen_mask(__mmask16 mask) {
  return static_cast<__mmask8>(Which == 0 ? mask : _kshiftri_mask16(mask, 8));
}
ARGAND_PRIMITIVE __mmask16 narrow_masks(__mmask8 low, __mmask8 high) {
  return _mm512_kunpackb(high, low);
}
ARGAND_PRIMITIVE void store_mask(void* to, __mmask16 mask) {
  store(to, _mm_maskz_set1_epi8(mask, 1));
}

}  // namespace argand::cpu::ARGAND_ISA::native
