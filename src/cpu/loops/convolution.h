// What the loops of convolutions share. A register holds real numbers, or complex ones as pairs.
#pragma once

#include "core/dtype_traits.h"
#include "cpu/convolution/kernels.h"
#include "cpu/simd/memory.h"

namespace argand::cpu::ARGAND_ISA {

// GCC would otherwise start all the loads of a step at once, and have no registers left for sums.
ARGAND_PRIMITIVE void keep_order() { asm volatile(""); }

// Asks for the cache lines of some steps.
ARGAND_PRIMITIVE void request(Upcoming& memory, int64_t steps = 1) {
  for (int64_t lines = steps * memory.pace; lines > 0 && memory.blocks > 0;) {
    const std::byte* run = memory.block + memory.run * memory.run_stride;
    int64_t at = memory.at;
    for (; lines > 0 && at < memory.run_bytes; --lines, at += cache_line)
      __builtin_prefetch(run + at, 0, 2);
    memory.at = at;
    if (at < memory.run_bytes) return;
    memory.at = 0;
    if (++memory.run < memory.runs) continue;
    memory.run = 0;
    memory.block += memory.block_stride;
    --memory.blocks;
  }
}

// One element, repeated.
template <class Real, int Parts> ARGAND_PRIMITIVE Register<Real> repeated(const std::byte* from) {
  using R = Register<Real>;
  const R first = native::splat<R>(native::load<Real>(from));
  const R last = native::splat<R>(native::load<Real>(from + (Parts - 1) * sizeof(Real)));
  return native::shuffle<native::width<R>>(first, last,
                                           [](int i) { return i + i % Parts * native::width<R>; });
}

template <int Width, int Parts, int First> struct InTurn {
  constexpr int operator()(int i) const {
    const int lane = First + i;
    return lane / Parts % 2 * Width + lane / (2 * Parts) * Parts + lane % Parts;
  }
};

// Stores the elements of two registers in turn.
template <int Parts, class R> ARGAND_PRIMITIVE void store_in_turn(std::byte* to, R even, R odd) {
  constexpr int width = native::width<R>;
  native::store(to, native::shuffle<width>(even, odd, InTurn<width, Parts, 0>()));
  native::store(to + sizeof(R), native::shuffle<width>(even, odd, InTurn<width, Parts, width>()));
}

template <class R> ARGAND_PRIMITIVE bool any_lane(R bits) {
  bool found = false;
  for (int i = 0; i < native::width<R>; ++i) found |= bits[i] != 0;
  return found;
}

}  // namespace argand::cpu::ARGAND_ISA
