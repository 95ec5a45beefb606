// A call that keeps only its inputs for the backward pass.
#pragma once

#include "argand/jit.h"

namespace argand::graph::control {

// The function has no effect but its results and, if it `draws`, its random numbers.
std::vector<Tensor> run_checkpointed(const jit::Function& function,
                                     const std::vector<Tensor>& inputs, bool draws);

// Results that the caller may write to: none is read-only, or shares memory with another or with
// one of the `others`.
std::vector<Tensor> with_own_memory(std::vector<Tensor> results,
                                    const std::vector<Tensor>& others = {});

}  // namespace argand::graph::control
