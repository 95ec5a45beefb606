// Operations on one register of the instruction set being compiled.
#pragma once

#include "cpu/simd/portable.h"

#if ARGAND_REGISTER_BYTES == 64 && defined(__AVX512F__)
#include "cpu/simd/avx512.h"
#elif ARGAND_REGISTER_BYTES == 32 && defined(__AVX2__)
#include "cpu/simd/avx2.h"
#elif ARGAND_REGISTER_BYTES == 16 && defined(__aarch64__)
#include "cpu/simd/neon.h"
#endif

namespace argand::cpu::ARGAND_ISA::native {

#if ARGAND_REGISTER_BYTES == 16 && defined(__SSE2__)
ARGAND_PRIMITIVE F32 root(F32 x) { return _mm_sqrt_ps(x); }
ARGAND_PRIMITIVE F64 root(F64 x) { return _mm_sqrt_pd(x); }
ARGAND_PRIMITIVE unsigned mask_bits(I32 mask) { return _mm_movemask_ps((__m128)mask); }
ARGAND_PRIMITIVE unsigned mask_bits(I64 mask) { return _mm_movemask_pd((__m128d)mask); }
#endif

// The mask for half of a mask's lanes at twice their size, and the reverse.
template <int Which> ARGAND_PRIMITIVE I64 widen_mask(I32 mask) {
  return resize(half<Which>(mask), int64_t());
}
ARGAND_PRIMITIVE I32 narrow_masks(I64 low, I64 high) {
  return shuffle<width<I32>>((I32)low, (I32)high, [](int i) { return 2 * i; });
}
// A byte of 0 or 1 for each lane.
ARGAND_PRIMITIVE void store_mask(void* to, I32 mask) { store(to, resize(mask & 1, uint8_t())); }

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

}  // namespace argand::cpu::ARGAND_ISA::native
