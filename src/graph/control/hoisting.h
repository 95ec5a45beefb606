// Takes work that does not depend on the carry out of a scan's body, where it would be repeated in
// each step, and again in each step of the backward pass.
#pragma once

#include "graph/control/loop.h"
#include "graph/files/graph.h"

namespace argand::graph::control {

// Runs that work, and gives the loop the rest of the body and the inputs for it. What comes from
// the constants alone is computed once. A matrix product or convolution of the xs runs under vmap,
// and so reads its weight once for all steps. The body must draw no random numbers.
void hoist(const files::Graph& body, Loop& loop, Tensors& inputs);

}  // namespace argand::graph::control
