#include "graph/control/masking.h"

#include "autograd/batching/batching.h"
#include "autograd/tape.h"
#include "generated/composites.h"

namespace argand::graph::control {

using namespace detail;

namespace {

bool needs_gradient(const Tensor& x) { return is_grad_enabled() && x.requires_grad(); }

// Whether all samples share x, and the sum of their gradients is all that can be asked for.
bool is_weight(const Tensor& x, const ActiveLevel& active) {
  return needs_gradient(x) && !is_batched_at(x, active) &&
         autograd::edge_of(x).node()->sequence < active.first_node;
}

// Masking a weight by the flag would give it a gradient for each sample. Instead, the samples that
// have not asked for the function borrow the inputs of one that has, so they add zeros and not NaN.
Tensors with_borrowed_samples(const Tensor& flag, Tensors inputs, const ActiveLevel& active) {
  Tensors lent(inputs.size());
  Tensor is_asked_for;
  {
    const NoGrad no_grad;
    Tensors all = inputs;
    all.push_back(flag);
    const batching::Unbatched parts(active, all);
    is_asked_for = any(parts.tensors.back());
    const Tensor lender = argmax(astype(parts.tensors.back(), DType::uint8));
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (parts.is_batched[i]) lent[i] = take(parts.tensors[i], lender, 0);
    }
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    Tensor& x = inputs[i];
    if (lent[i].defined()) {
      x = where(flag, x, lent[i]);
    } else if (needs_gradient(x)) {
      x = where(is_weight(x, active) ? is_asked_for : flag, x, x.detach());
    }
  }
  return inputs;
}

}  // namespace

Tensors masked_call(const Tensor& flag, const jit::Function& function, Tensors inputs) {
  Tensors all = inputs;
  all.push_back(flag);
  const ActiveLevel* active = batching_level(all);
  if (active && active->level->size > 0 && is_batched_at(flag, *active) &&
      std::ranges::any_of(inputs, [&](const Tensor& x) { return is_weight(x, *active); }))
    return function(with_borrowed_samples(flag, std::move(inputs), *active));
  for (Tensor& x : inputs) {
    if (needs_gradient(x)) x = where(flag, x, x.detach());
  }
  return function(inputs);
}

Tensors selected(const Tensor& flag, Tensors where_set, const Tensors& elsewhere) {
  for (size_t i = 0; i < where_set.size(); ++i)
    where_set[i] = where(flag, where_set[i], elsewhere[i]);
  return where_set;
}

}  // namespace argand::graph::control
