// Runs a graph, on tensors with data or without.
#pragma once

#include "graph/files/graph.h"

namespace argand::graph::files {

// Checks the arguments and runs the graph. The results have no gradient, and share memory with
// nothing. Throws ValueError if one of the graph's checks fails.
std::vector<Tensor> run(const Graph& graph, const std::vector<Tensor>& arguments);

// Makes the graph's calls in order. Throws Mismatch if a check fails. The results may be views of
// the arguments or of the constants.
std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& arguments);

}  // namespace argand::graph::files
