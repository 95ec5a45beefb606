// Runs a printed program (see gpu/printer.h), a packet a thread.
#pragma once

#include "gpu/kernels/elements.h"
#include "gpu/kernels/walk.h"

namespace argand::gpu::kernels {

// The streams are the program's inputs, then the output.
template <class Program, class Packets> struct Pointwise {
  Packets packets;
  u64 constants[Program::words];

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= packets.steps.count) return;
    const auto at = packets.place(typename Packets::Index(number));
    packets.template write<Program::inputs>(at, Program::evaluate(packets, at, constants));
  }
};

}  // namespace argand::gpu::kernels
