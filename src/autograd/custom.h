// A node whose derivatives are functions: a user's, or those of control flow.
#pragma once

#include "autograd/tangents.h"

namespace argand::autograd {

// Gets the outputs' gradients, with undefined ones for zeros, the saved tensors, and which of the
// inputs' gradients are wanted.
using Pullback = std::function<std::vector<Tensor>(
    std::span<const Tensor>, const std::vector<Tensor>&, const std::vector<bool>&)>;

// Puts the outputs, which nothing else refers to, on the tape. `saved` may hold some of them. Under
// vmap, the caller must have put their samples on the tape.
void record_function(std::string name, const std::vector<Tensor>& inputs,
                     const std::vector<Tensor>& outputs, const std::vector<Tensor>& saved,
                     Pullback pullback, const Pushforward& pushforward);

}  // namespace argand::autograd
