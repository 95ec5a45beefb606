// Complex arithmetic on registers as they lie in memory, real and imaginary parts alternating. For
// these few operators, splitting the parts would cost more than the arithmetic. Each gives the
// same bits as its namesake in src/math wherever the result is finite.
#pragma once

#include "cpu/simd/native.h"

namespace argand::cpu::ARGAND_ISA::interleaved {

template <class R> ARGAND_PRIMITIVE R add(R a, R b) { return a + b; }
template <class R> ARGAND_PRIMITIVE R subtract(R a, R b) { return a - b; }
template <class R> ARGAND_PRIMITIVE R negative(R a) { return -a; }
template <class R> ARGAND_PRIMITIVE R conj(R a) { return native::negate_alternate<1>(a); }

template <class R> ARGAND_PRIMITIVE R multiply(R a, R b) {
  constexpr int width = native::width<R>;
  const R re = native::shuffle<width>(a, a, [](int i) { return i & ~1; });
  const R im = native::shuffle<width>(a, a, [](int i) { return i | 1; });
  const R swapped = native::shuffle<width>(b, b, [](int i) { return i ^ 1; });
  return native::fma_subtract_add(re, b, im * swapped);
}

}  // namespace argand::cpu::ARGAND_ISA::interleaved
