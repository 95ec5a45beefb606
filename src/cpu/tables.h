// A costly unary function of a 16-bit float has only 65,536 results, so it becomes a lookup.
#pragma once

#include <array>
#include <memory>

#include "plan/program.h"

namespace argand::cpu {

using Table = std::array<uint16_t, 65536>;

// Null unless the program is such a function and has been asked for enough elements to pay for a
// table. A table holds what the program computes, so results never depend on whether one exists.
std::shared_ptr<const Table> table_for(const plan::Program& program, int64_t elements);

}  // namespace argand::cpu
