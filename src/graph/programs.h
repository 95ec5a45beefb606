// Pointwise nodes as one Program.
#pragma once

#include "graph/ir.h"
#include "plan/reduction.h"

namespace argand::graph {

// Whether the node is fused, or could be a step of one.
bool runs_as_program(const Node& node);

// Builds and finishes the node's program, whose inputs are what `tensor_for` gives for its
// arguments. Returns the reduction that follows it, if there is one.
std::optional<plan::Reduction> build_program(
    plan::Program& program, const Node& node,
    const std::function<Tensor(const Tensor&)>& tensor_for);

}  // namespace argand::graph
