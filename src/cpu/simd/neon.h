// What NEON does better than portable.h.
#pragma once

#include "cpu/simd/portable.h"

namespace argand::cpu::ARGAND_ISA::native {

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

}  // namespace argand::cpu::ARGAND_ISA::native
