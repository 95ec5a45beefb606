// Moving the chosen lanes of a register to its front, which is the step of a quicksort.
#pragma once

#include "cpu/simd/native.h"

namespace argand::cpu::ARGAND_ISA::native {

// partition_lanes(x, chosen) gives the lanes whose bit is set, followed by the others.
#if ARGAND_REGISTER_BYTES == 64 && defined(__AVX512F__)

template <class R> ARGAND_PRIMITIVE R partition_lanes(R x, unsigned chosen) {
  const auto bits = (__m512i)x;
  const unsigned behind = ~0U << __builtin_popcount(chosen);
  if constexpr (width<R> == 16) {
    return (R)_mm512_mask_expand_epi32(_mm512_maskz_compress_epi32(__mmask16(chosen), bits),
                                       __mmask16(behind),
                                       _mm512_maskz_compress_epi32(__mmask16(~chosen), bits));
  } else {
    return (R)_mm512_mask_expand_epi64(_mm512_maskz_compress_epi64(__mmask8(chosen), bits),
                                       __mmask8(behind),
                                       _mm512_maskz_compress_epi64(__mmask8(~chosen), bits));
  }
}

#elif ARGAND_REGISTER_BYTES == 32 && defined(__AVX2__)

// For each choice of lanes, the 32-bit word that goes to each place.
template <int Width> struct PartitionTable {
  alignas(32) int32_t words[1 << Width][8] = {};

  constexpr PartitionTable() {
    for (int chosen = 0; chosen < 1 << Width; ++chosen) {
      int place = 0;
      for (int wanted = 1; wanted >= 0; --wanted) {
        for (int word = 0; word < 8; ++word) {
          if ((chosen >> word * Width / 8 & 1) == wanted) words[chosen][place++] = word;
        }
      }
    }
  }
};
template <int Width> inline constexpr PartitionTable<Width> partition_table;

template <class R> ARGAND_PRIMITIVE R partition_lanes(R x, unsigned chosen) {
  return (R)_mm256_permutevar8x32_epi32((__m256i)x,
                                        load<__m256i>(partition_table<width<R> >.words[chosen]));
}

#else

template <class R> ARGAND_PRIMITIVE R partition_lanes(R x, unsigned chosen) {
  ElementOf<R> moved[width<R>];
  int front = 0, back = width<R> - 1;
  ARGAND_UNROLL
  for (int i = 0; i < width<R>; ++i) {
    const int is_chosen = int(chosen >> i & 1);
    moved[front] = moved[back] = x[i];
    front += is_chosen;
    back -= 1 - is_chosen;
  }
  return load<R>(moved);
}

#endif

}  // namespace argand::cpu::ARGAND_ISA::native
