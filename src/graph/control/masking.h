// Branches under vmap, where every sample runs a function that only some have asked for.
#pragma once

#include "argand/jit.h"

namespace argand::graph::control {

using Tensors = std::vector<Tensor>;

// The function where the flag is set. What it computes elsewhere, which may be NaN, reaches no
// gradient.
Tensors masked_call(const Tensor& flag, const jit::Function& function, Tensors inputs);
Tensors selected(const Tensor& flag, Tensors where_set, const Tensors& elsewhere);

}  // namespace argand::graph::control
