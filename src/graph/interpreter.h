// Runs a graph as ordinary operator calls, one after the other.
#pragma once

#include "graph/ir.h"

namespace argand::graph {

// Throws ops::Mismatch if a guard fails, or a result is not of the type that the graph has for it.
std::vector<Tensor> interpret(const Graph& graph, std::span<const Tensor> inputs);

// Like has_type_of, but the value's free axes may have any size.
bool fits(const Graph& graph, const Tensor& tensor, const Tensor& value);

}  // namespace argand::graph
