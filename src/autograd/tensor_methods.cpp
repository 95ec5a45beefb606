// Tensor's autograd methods.
#include "autograd/batching/batching.h"
#include "autograd/tape.h"
#include "core/fail.h"
#include "core/observer.h"

namespace argand {

using namespace detail;
using autograd::edge_of;
using autograd::leaf_of;

namespace {

// The node that holds the tensor's gradient, even while it is frozen.
autograd::Leaf* gradient_holder(const Tensor& tensor) {
  if (edge_of(tensor)) return leaf_of(tensor);
  return static_cast<autograd::Leaf*>(impl(tensor).frozen_leaf.node());
}

// Freezing a leaf and thawing it again restores the digest, so both records stay good.
void toggle_trained(TensorImpl& self) {
  self.storage->trained ^= reinterpret_cast<uintptr_t>(&self) * 0x9e3779b97f4a7c15 >> 32;
}

}  // namespace

void autograd::replace_data(const Tensor& leaf, const Tensor& data) {
  refuse_while_tracing("to", "convert the layer before the call");
  if (!leaf.is_leaf())
    fail<RuntimeError>("to: a tensor that is no leaf cannot change its dtype or device");
  TensorImpl& self = impl(leaf);
  set_layout(self, data.shape(), data.strides());
  ++self.storage->moves;
  set_storage(self, impl(data).storage, impl(data).offset);
  if (leaf.requires_grad()) toggle_trained(self);
  self.dtype = data.dtype();
  self.device = data.device();
  self.read_only = impl(data).read_only;
  self.base = {};
  if (Leaf* holder = gradient_holder(leaf)) {
    holder->outputs[0] = spec_of(leaf);
    holder->set_gradient({});
  }
}

bool Tensor::requires_grad() const { return static_cast<bool>(edge_of(*this)); }
bool Tensor::is_leaf() const { return !requires_grad() || leaf_of(*this); }

Tensor Tensor::detach() const {
  if (auto* tracing = tracer()) return std::get<Tensor>(tracing->call("detach", {*this}));
  return alias(*this);
}

void Tensor::set_requires_grad(bool value) const {
  if (auto* tracing = tracer(); tracing && (value != requires_grad() || tracing->is_in_body())) {
    tracing->call("set_requires_grad", {*this, box(value)});
    return;
  }
  if (value && requires_grad() && edge_of(*this).node()->is_bare) {
    // It keeps its tangent, and gains a tape.
    const GradMode recording(true);
    impl(*this).edge = impl(autograd::watch(*this)).edge;
  }
  if (value == requires_grad()) return;
  if (value && !is_inexact(dtype())) {
    fail<TypeError>("requires_grad: ", dtype(),
                    " has no gradient; cast to a floating or complex dtype first");
  }
  TensorImpl& self = impl(*this);
  if (value) batching::cut_from_samples(*this);
  toggle_trained(self);
  // Its views leave the tape with it, and come back when it is thawed.
  if (!value || self.frozen_leaf) ++self.epoch;
  if (value) {
    self.edge = self.frozen_leaf ? std::exchange(self.frozen_leaf, {})
                                 : Edge(std::make_shared<autograd::Leaf>(*this), 0);
    static_cast<autograd::Leaf*>(self.edge.node())->is_frozen = false;
  } else {
    if (self.edge.node()->kind == autograd::Node::Kind::leaf) {
      static_cast<autograd::Leaf*>(self.edge.node())->is_frozen = true;
      self.frozen_leaf = self.edge;
    } else {
      ++self.storage->moves;
    }
    self.edge = {};
  }
  // From here on it is a tensor of its own, as far as the tape goes.
  self.base = {};
  self.off_tape = false;
}

Tensor Tensor::grad() const {
  autograd::Leaf* leaf = gradient_holder(*this);
  if (leaf) refuse_while_tracing("grad", "pass the gradient as an argument");
  return leaf ? leaf->gradient() : Tensor();
}

void Tensor::set_grad(const Tensor& gradient) const {
  refuse_while_tracing("grad", "return the gradient, and set it after the call");
  autograd::Leaf* leaf = gradient_holder(*this);
  if (gradient.defined()) {
    if (!leaf) fail<RuntimeError>("grad: only a leaf that requires a gradient holds one");
    // A 16-bit leaf may hold a 32-bit gradient, as it does after GradScaler.unscale_.
    if (gradient.dtype() != dtype() && gradient.dtype() != compute_dtype(dtype()))
      fail<TypeError>("grad: the tensor is ", dtype(), ", the gradient ", gradient.dtype());
    if (gradient.device() != device())
      fail<ValueError>("grad: the tensor is on ", device(), ", the gradient on ",
                       gradient.device());
    if (gradient.shape() != shape())
      fail<ValueError>("grad: the tensor is ", shape(), ", the gradient ", gradient.shape());
  }
  if (leaf) leaf->set_gradient(gradient);
}

void Tensor::clear_grad() const {
  refuse_while_tracing("clear_grad", "do it outside the function");
  if (autograd::Leaf* leaf = gradient_holder(*this)) leaf->set_gradient({}, leaf->has_gradient());
}

HookRemover Tensor::register_hook(std::function<Tensor(const Tensor&)> hook) const {
  const Edge& edge = edge_of(*this);
  if (!edge) fail<RuntimeError>("register_hook: the tensor does not require a gradient");
  if (const Batch* batch = batch_of(*this); batch && batch->samples.requires_grad()) {
    fail<RuntimeError>(
        "register_hook: under vmap a hook would not see a gradient from outside the function; use "
        "a PyLayer, or put the hook on an argument or a result");
  }
  as_operator("register_hook", [&] { edge.node()->check_gradient_is_whole(edge.output()); });
  if (auto* tracing = tracer()) hook = tracing->watch_hook(*this, std::move(hook));
  const auto shared = std::make_shared<autograd::Hook>(std::move(hook));
  edge.node()->hooks.push_back({edge.output(), shared});
  return [node = std::weak_ptr(edge.shared_node()), added = std::weak_ptr(shared)] {
    if (const auto alive = node.lock()) {
      std::erase_if(alive->hooks,
                    [hook = added.lock()](const auto& entry) { return entry.hook == hook; });
    }
  };
}

}  // namespace argand
