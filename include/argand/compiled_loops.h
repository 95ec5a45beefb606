// On the CPU, fused pointwise work that has run for long is compiled in the background with the
// system's C++ compiler. The results keep their bits.
#pragma once

#include "argand/value_types.h"

namespace argand::jit {

enum class CompileLoops : uint8_t { hot, always, never };

// Gives the setting before, which at first is that of ARGAND_COMPILE_LOOPS, or else `hot`.
ARGAND_API CompileLoops compile_loops(CompileLoops when);
// Returns once all that has run for more than a moment is compiled, or cannot be.
ARGAND_API void wait_for_loops();

}  // namespace argand::jit
