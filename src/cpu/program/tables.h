// A costly unary function of a narrow float has at most 65,536 results, so it becomes a lookup.
#pragma once

#include <array>
#include <memory>

#include "cpu/loops.h"
#include "plan/program.h"

namespace argand::cpu {

using Table = std::array<uint16_t, 65536>;

// Null unless the step is such a function and has been asked for enough elements to pay for a
// table. A table holds what the step computes, so results never depend on whether one exists.
std::shared_ptr<const Table> table_for(const plan::Step& step, DType dtype, int64_t elements);

// The loops that read a table, which they get as their attributes: for 16 bits, and for 8.
void look_up(const LoopArguments& arguments, int64_t count);
void look_up_bytes(const LoopArguments& arguments, int64_t count);

}  // namespace argand::cpu
