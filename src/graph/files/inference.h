// Finds the shapes of a graph's results by running it on tensors without data.
#pragma once

#include "graph/files/graph.h"

namespace argand::graph::files {

// With no data, gives the number to assume each time that an element is read: a size that is passed
// as a tensor, or a count such as that of `nonzero`.
using StandIn = std::function<int64_t()>;

// The number that stands in for the element of x.
Scalar assumed_element(const Tensor& x, const StandIn& stand_in);

// Nothing if the graph does not take these shapes, or if it needs a value and there is no stand-in.
// Throws FrozenSize if the cause is a size that the function took as a plain number.
std::optional<std::vector<Shape>> infer_shapes(const Graph& graph, const std::vector<Shape>& shapes,
                                               const StandIn& stand_in);

}  // namespace argand::graph::files
