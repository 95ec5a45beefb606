// Gradients of functions, which func.grad and the control flow are made of. The inputs come from
// watch(). Whether the backward pass goes on the tape is not the caller's to say: it does if the
// results could be differentiated from outside.
#pragma once

#include "autograd/tape.h"

namespace argand::autograd {

// The gradient for each input, or an undefined tensor for zeros. So is an undefined seed.
std::vector<Tensor> pull_back(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                              const std::vector<Tensor>& seeds, bool retain_graph);
// The outputs as the caller should get them: off the tape, if only the inputs put them on it.
std::vector<Tensor> release(std::vector<Tensor> outputs, const std::vector<Tensor>& inputs);

// Whether a backward pass between the two would call a hook or a custom backward.
bool calls_back(const Tensor& output, const Tensor& input);

// Calls the function, and pulls the seeds back to the inputs that are wanted.
std::vector<Tensor> gradients_of(const jit::Function& function, std::vector<Tensor> inputs,
                                 const std::vector<bool>& wanted, const std::vector<Tensor>& seeds);

}  // namespace argand::autograd
