// Tracing a function into a forward graph and a backward one.
#pragma once

#include "graph/ir.h"

namespace argand::graph {

struct Results {
  std::vector<Tensor> tensors;
  // The caller's own record of how they are arranged.
  std::shared_ptr<const void> note = nullptr;
};
using Source = std::function<Results(const std::vector<Tensor>&)>;

// The function's "operands" are its arguments and then the tensors that it captured.
struct Trace {
  // Takes the operands. Gives the results, then the new value of each written operand, then what
  // the backward graph needs.
  Graph forward;
  std::vector<Tensor> captured;
  size_t result_count = 0;
  std::shared_ptr<const void> note;
  // The operands that are changed in place.
  std::vector<size_t> written;

  // Takes a gradient for each of the `differentiable` forward outputs, then the forward graph's
  // last outputs. Gives a gradient for each of the operands in `receivers`.
  Graph backward;
  std::vector<size_t> differentiable;
  std::vector<size_t> receivers;
  // If not, the tape refused, perhaps only for these values. Eager mode too would say so only
  // later.
  bool has_backward = false;

  // The function calls grad(), which saw no path from one operand to another.
  bool calls_grad = false;
  // It caught an operator's error, which other values might not raise.
  bool caught_error = false;
};

// Calls the function once on copies of the arguments, and undoes its effects on tensors.
Trace trace(const Source& source, const std::vector<Tensor>& arguments);

// Whether the two captured the same tensors, or ones with the same values.
bool captures_alike(const Trace& a, const Trace& b);

}  // namespace argand::graph
