// Rewrites of a graph, a file each in passes/. None changes the type or strides of a value.
#pragma once

#include "graph/ir.h"

namespace argand::graph {

struct Decomposed {
  Graph graph;
  // Inputs that the composites made, which follow the graph's own.
  std::vector<Tensor> constants;
};
// The same computation in primitives. Where a composite branches on values, it takes the branch of
// the examples behind a guard. Throws ops::Mismatch if they fail one of the graph's own guards.
Decomposed decompose(const Graph& graph, std::span<const Tensor> examples);

// Drops the nodes that no output, guard or random draw needs.
void remove_dead_code(Graph& graph);
// Drops copies and pairs of conjugates.
void remove_identities(Graph& graph);
// Keeps one of the nodes that apply one operator to the same arguments.
void merge_common_nodes(Graph& graph);
// Makes a conjugate that feeds a matrix product, through any views, a flag of the product.
void fold_into_products(Graph& graph);
// Gathers pointwise chains, with a trailing reduction if they have one, into fused nodes.
void fuse(Graph& graph);

// Makes the forward values that the backward graph uses the former's last outputs and the latter's
// last inputs.
void hand_over_residuals(Graph& forward, Graph& backward);

// For a backward graph, whose first inputs are the gradients of the forward outputs: drops what
// depends on the `missing` ones alone. Returns which outputs are left.
std::vector<bool> drop_missing_seeds(Graph& graph, const std::vector<bool>& missing);

}  // namespace argand::graph
