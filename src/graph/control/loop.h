// The one loop that scan and while_loop are made of. Its derivatives and its form under vmap are
// loops again, whose steps call this one's.
#pragma once

#include "argand/jit.h"
#include "core/tensor_impl.h"

namespace argand::graph::control {

using Tensors = std::vector<Tensor>;

// Its inputs are the carries, the xs and then constants. Its outputs are the carries and the ys.
struct Loop {
  // Gets the carries, a row of each of the xs, and the constants, and gives the carries and a row
  // of each of the ys. It has no other effect, and refers to no tensor.
  jit::Function step;
  size_t carries = 0, xs = 0;
  // Of one row.
  std::vector<detail::TensorSpec> ys = {};
  int64_t length = 0;
  bool reverse = false;
  // The first carry holds flags, and the loop ends when none is set. It then has no gradient.
  bool stops = false;
  // The step's derivatives run a user's function, which must be given values.
  bool calls_back = false;
  // After the ys, it gives the carries that each step began with.
  bool keeps_starts = false;
  // If the step draws random numbers: a uint64 that, with the step's number, decides them.
  Tensor key = {};
  // The memory that a step's tensors take, if vmap may run all steps at once.
  std::optional<int64_t> step_bytes = std::nullopt;

  // The steps of a longer or larger loop are not worth holding all at once.
  bool may_run_at_once() const {
    constexpr int64_t most_step_bytes = 4 << 20, most_loop_bytes = 256 << 20;
    return step_bytes && length > 1 &&
           *step_bytes <= std::min(most_step_bytes, most_loop_bytes / length);
  }
};

// With gradients, tangents and batches.
Tensors run_loop(Loop loop, const Tensors& inputs);
// With none of those. It is one launch, however long the loop is.
Tensors launch_loop(const Loop& loop, const Tensors& inputs);

}  // namespace argand::graph::control
