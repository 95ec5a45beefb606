// How far a tangent, a gradient or a batch spreads through a loop's carries. Runs of the step
// without data find that. A zero in place of an absent derivative could turn into NaN, and a
// needless batch costs memory.
#pragma once

#include "core/levels.h"
#include "graph/control/loop.h"

namespace argand::graph::control {

using Marks = std::vector<bool>;

Marks defined_among(std::span<const Tensor> tensors);

// Which of the step's results come to have a tangent, if the marked inputs have one.
Marks reached_by_tangents(const Loop& loop, const Tensors& inputs, Marks marks);
// Which carries, and which other inputs among the wanted, get a gradient from the marked results.
// `inputs` has the starts in place of the carries.
Marks reached_by_gradients(const Loop& loop, const Tensors& inputs, Marks seeded, Marks wanted);
// Which inputs come to differ between samples. The marked ones have the samples' axis.
Marks reached_by_batch(const Loop& loop, const Tensors& inputs, Marks marks,
                       const detail::ActiveLevel& active);

}  // namespace argand::graph::control
