// Registers narrower than the widest, for rows too short to fill one.
#pragma once

#include "cpu/simd/native.h"

namespace argand::cpu::ARGAND_ISA::native {

// The register that holds `Bytes` bytes of T: none is shorter than 16 bytes.
template <class T, int Bytes> using Holding = Register<T, (Bytes < 16 ? 16 : Bytes)>;

template <int Bytes> using WordOf = std::conditional_t<Bytes == 4, float, double>;

// Touches `Bytes` bytes of memory and no more. Any lanes beyond them are zero.
template <class T, int Bytes> ARGAND_PRIMITIVE Holding<T, Bytes> load_low(const void* from) {
  if constexpr (Bytes >= 16) {
    return load<Holding<T, Bytes>>(from);
  } else {
    return (Holding<T, Bytes>)Register<WordOf<Bytes>, 16>{load<WordOf<Bytes>>(from)};
  }
}
template <int Bytes, class R> ARGAND_PRIMITIVE void store_low(void* to, R value) {
  if constexpr (Bytes >= 16) {
    store(to, value);
  } else {
    store(to, ((Register<WordOf<Bytes>, 16>)value)[0]);
  }
}

#if defined(__FMA__)
#define ARGAND_MULTIPLY_ADD(T, bytes, intrinsic)                                               \
  ARGAND_PRIMITIVE Register<T, bytes> multiply_add(Register<T, bytes> a, Register<T, bytes> b, \
                                                   Register<T, bytes> c) {                     \
    return intrinsic(a, b, c);                                                                 \
  }
ARGAND_MULTIPLY_ADD(float, 16, _mm_fmadd_ps)
ARGAND_MULTIPLY_ADD(double, 16, _mm_fmadd_pd)
ARGAND_MULTIPLY_ADD(float, 32, _mm256_fmadd_ps)
ARGAND_MULTIPLY_ADD(double, 32, _mm256_fmadd_pd)
#undef ARGAND_MULTIPLY_ADD
#endif

// Each lane of a and b is two bfloat16 numbers. The processor must have AVX-512 BF16, which is not
// among the flags of any instruction set.
#if defined(__AVX512F__)
inline constexpr bool has_pair_products = true;
ARGAND_PRIMITIVE F32 multiply_add_pairs(F32 a, F32 b, F32 sum) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}
#else
inline constexpr bool has_pair_products = false;
template <class R> R multiply_add_pairs(R a, R b, R sum) = delete;
#endif

}  // namespace argand::cpu::ARGAND_ISA::native
