// Function transforms and control flow. They compose, and the functions may use other tensors too,
// which get their gradients. docs/transforms.md has the details.
#pragma once

#include "argand/jit.h"

namespace argand::func {

using jit::Function;
using Tensors = std::vector<Tensor>;

// The function, for all samples at once. Each list has the samples' axis for each argument or
// result, and is all zeros if it is empty. An argument with no axis is the same for every sample.
ARGAND_API Function vmap(Function function, std::vector<std::optional<int64_t>> in_axes = {},
                         std::vector<int64_t> out_axes = {});

struct Jvp {
  Tensors outputs, tangents;
};
// The results, and their derivatives in the direction of the tangents.
ARGAND_API Jvp jvp(const Function& function, const Tensors& primals, const Tensors& tangents);

struct Scanned {
  Tensors carry, ys;
};
struct ScanOptions {
  // It is needed if there are no xs.
  std::optional<int64_t> length = std::nullopt;
  bool reverse = false;
};
// Steps through the first axis of the xs, and stacks the ys. In this function and those below, a
// body is called once, on tensors that have no values.
ARGAND_API Scanned scan(const std::function<Scanned(const Tensors& carry, const Tensors& x)>& body,
                        const Tensors& init, const Tensors& xs, const ScanOptions& options = {});
ARGAND_API Tensors while_loop(const std::function<Tensor(const Tensors&)>& condition,
                              const Function& body, const Tensors& init);
ARGAND_API Tensors cond(const Tensor& predicate, const Function& on_true, const Function& on_false,
                        const Tensors& operands);
// The function keeps only its inputs for the backward pass, which computes the rest again.
ARGAND_API Function checkpoint(Function function);

}  // namespace argand::func
