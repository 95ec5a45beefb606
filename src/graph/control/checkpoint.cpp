#include "graph/control/checkpoint.h"

#include <set>

#include "autograd/batching/batching.h"
#include "autograd/custom.h"
#include "autograd/functional.h"
#include "core/context.h"
#include "core/recorder.h"
#include "generated/composites.h"

namespace argand::graph::control {

using namespace detail;
using Tensors = std::vector<Tensor>;

namespace {

Tensors run_off_tape(const jit::Function& function, const Tensors& inputs, bool draws) {
  const ActiveLevel* active = batching_level(inputs, draws);
  if (!active) {
    const NoGrad no_grad;
    Tensors outputs = with_own_memory(function(inputs));
    for (Tensor& out : outputs) out = alias(out);
    return outputs;
  }
  // The samples get a checkpoint of their own, for gradients from outside the vmap.
  const batching::Unbatched parts(*active, inputs);
  const auto mapped = [function, level = active->level, draws_apart = active->draws_apart,
                       is_batched = parts.is_batched](const Tensors& given) {
    return batching::map_over(level, draws_apart, function, given, is_batched);
  };
  Tensors outputs = run_checkpointed(mapped, parts.tensors, draws);
  for (Tensor& out : outputs) out = batching::stand_for(out, *active);
  return outputs;
}

}  // namespace

Tensors with_own_memory(Tensors results, const Tensors& others) {
  std::set<const Storage*> taken;
  for (const Tensor& other : others) taken.insert(impl(other).storage.get());
  for (Tensor& result : results) {
    if (!is_writable(result) || !taken.insert(impl(result).storage.get()).second)
      result = clone(result);
  }
  return results;
}

Tensors run_checkpointed(const jit::Function& function, const Tensors& inputs, bool draws) {
  const auto needs_backward = [](const Tensor& x) {
    return autograd::needs_backward(autograd::edge_of(x));
  };
  // A replay's backward pass could not draw the numbers of its forward pass again.
  if (!is_grad_enabled() || std::ranges::none_of(inputs, needs_backward) ||
      (draws && is_capturing()))
    return with_own_memory(function(inputs));

  Draws first;
  Tensors outputs = [&] {
    const Drawing drawing(first);
    return run_off_tape(function, inputs, draws);
  }();
  const auto again = [function, first](const Tensors& given) {
    Draws same = first;
    const Drawing drawing(same);
    return function(given);
  };
  const auto pullback = [again, drawn = drawing_levels()](std::span<const Tensor> gradients,
                                                          const Tensors& saved,
                                                          const std::vector<bool>& wanted) {
    const Redrawing same(drawn);
    return autograd::gradients_of(again, saved, wanted, {gradients.begin(), gradients.end()});
  };
  autograd::record_function("checkpoint", inputs, outputs, inputs, pullback, [&](auto tangents) {
    Tensors primals(inputs.size());
    std::ranges::transform(inputs, primals.begin(), autograd::pass_on);
    return autograd::push_forward(again, {primals, {tangents.begin(), tangents.end()}}).tangents;
  });
  return outputs;
}

}  // namespace argand::graph::control
