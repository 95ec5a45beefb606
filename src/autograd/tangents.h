// Forward mode. It follows the tape: a tensor with a tangent has a node, which holds the tangent.
// So views, writes, no_grad and detach mean the same in both modes. Unless a backward pass may need
// the node too, it is left bare, with no link to older ones, and a loop takes constant memory.
#pragma once

#include "autograd/tape.h"
#include "plan/program.h"

namespace argand::autograd {

// Takes a tangent for each of a node's inputs, and gives one for each output. Zeros are undefined.
using Pushforward = std::function<std::vector<Tensor>(std::span<Tensor>)>;

// Inside any level, call it on each new node once the results have their edges. It finds their
// tangents, and takes back the edges if neither mode needs them. A root is never left bare.
void push_tangents(Node& node, std::span<const Tensor> results, const Pushforward& pushforward,
                   bool is_root = false);

// The rule for any node. Its backward pass is linear in the gradients, and this is the transpose.
// A gradient that does not depend on them is taken for zero, or for an error if `is_custom`.
std::vector<Tensor> transposed_backward(Node& node, std::span<const Tensor> tangents,
                                        bool is_custom = false);
std::vector<Tensor> operator_tangents(const detail::Operator& op, detail::Arguments arguments,
                                      std::span<const Tensor> results, Node& node,
                                      std::span<const Tensor> tangents);

// For a pointwise formula: adds the operands that it reads to the program, and finds the
// attributes.
void read_operands(plan::Program& program, const detail::Operator& op,
                   const detail::Derivative& derivative, detail::Arguments arguments, DType dtype,
                   plan::Term* operands, double* attributes);

struct Duals {
  std::vector<Tensor> primals, tangents;
};
// Calls the function inside a new level. An undefined tangent is zero, among the results too.
Duals push_forward(const jit::Function& function, const Duals& arguments);

}  // namespace argand::autograd
