#include "graph/control/reach.h"

#include "autograd/batching/batching.h"
#include "autograd/functional.h"
#include "autograd/tangents.h"
#include "generated/composites.h"
#include "graph/control/body.h"

namespace argand::graph::control {

using namespace detail;

namespace {

// Marks the carries that a step reaches, until there are no more. `step` gets tensors like its
// inputs, which are rows from `first_row` on. It says what it has reached, the carries first.
Marks spread(const Loop& loop, const Tensors& inputs, size_t first_row, Marks& marks,
             const std::function<Marks(const Tensors&)>& step) {
  std::vector<Example> examples = examples_like(inputs);
  for (size_t i = first_row; i < loop.carries + loop.xs; ++i) examples[i].is_row = true;
  Marks reached;
  // Once all is reached, another run could add nothing.
  for (bool has_grown = true; has_grown; has_grown &= std::ranges::count(reached, false) > 0) {
    outline_of([&](const Tensors& given) { return reached = step(given), Tensors(); }, examples);
    has_grown = false;
    for (size_t i = 0; i < loop.carries; ++i) {
      has_grown |= reached[i] && !marks[i];
      reached[i] = marks[i] = reached[i] || marks[i];
    }
  }
  return reached;
}

}  // namespace

Marks defined_among(std::span<const Tensor> tensors) {
  Marks marks;
  for (const Tensor& x : tensors) marks.push_back(x.defined());
  return marks;
}

Marks reached_by_tangents(const Loop& loop, const Tensors& inputs, Marks marks) {
  if (loop.calls_back) {
    Marks all;
    for (size_t i = 0; i < loop.carries; ++i) all.push_back(is_inexact(inputs[i].dtype()));
    for (const TensorSpec& y : loop.ys) all.push_back(is_inexact(y.dtype));
    return all;
  }
  return spread(loop, inputs, loop.carries, marks, [&](const Tensors& given) {
    Tensors tangents(given.size());
    for (size_t i = 0; i < given.size(); ++i) tangents[i] = marks[i] ? given[i] : Tensor();
    return defined_among(autograd::push_forward(loop.step, {given, tangents}).tangents);
  });
}

Marks reached_by_gradients(const Loop& loop, const Tensors& inputs, Marks seeded, Marks wanted) {
  for (size_t i = 0; i < loop.carries; ++i) wanted[i] = is_inexact(inputs[i].dtype());
  if (loop.calls_back) return wanted;
  return spread(loop, inputs, 0, seeded, [&](const Tensors& given) {
    Tensors seeds(seeded.size());
    for (size_t i = 0; i < seeds.size(); ++i) {
      const TensorSpec like = i < loop.carries ? spec_of(given[i]) : loop.ys[i - loop.carries];
      if (seeded[i]) seeds[i] = empty(like.shape, like.dtype, like.device);
    }
    return defined_among(autograd::gradients_of(loop.step, given, wanted, seeds));
  });
}

Marks reached_by_batch(const Loop& loop, const Tensors& inputs, Marks marks,
                       const ActiveLevel& active) {
  if (std::all_of(marks.begin(), marks.begin() + std::ptrdiff_t(loop.carries), std::identity()))
    return marks;
  const Marks at_first = marks;
  spread(loop, inputs, loop.carries, marks, [&](Tensors given) {
    for (size_t i = 0; i < loop.carries; ++i) {
      if (marks[i] == at_first[i]) continue;
      given[i] =
          broadcast_to(given[i], executor::with_leading(active.level->size, given[i].shape()));
    }
    Marks reached;
    const auto watched = [&](const Tensors& samples) {
      for (const Tensor& result : loop.step(samples))
        reached.push_back(is_batched_at(result, active));
      return Tensors();
    };
    batching::map_over(active.level, active.draws_apart, watched, given, marks);
    return reached;
  });
  return marks;
}

}  // namespace argand::graph::control
