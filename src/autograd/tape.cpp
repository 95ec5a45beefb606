#include "autograd/tape.h"

#include "core/fail.h"
#include "core/observer.h"
#include "executor/deferral.h"
#include "generated/composites.h"
#include "meta/shapes.h"
#include "ops/fused.h"

namespace argand {

using namespace detail;

namespace {

thread_local bool grad_enabled = true;
std::atomic<uint64_t> next_sequence = 0;

// A 16-bit gradient in 32 bits. An element that the user has changed since has no lost digits.
Tensor with_lost_digits(const Tensor& gradient, const Tensor& unrounded) {
  if (!unrounded.defined()) return _cast(gradient, compute_dtype(gradient.dtype()));
  return where(equal(_cast(unrounded, gradient.dtype()), gradient), unrounded, gradient);
}

}  // namespace

bool is_grad_enabled() { return grad_enabled; }
GradMode::GradMode(bool enabled) : previous_(std::exchange(grad_enabled, enabled)) {}
GradMode::~GradMode() { grad_enabled = previous_; }

namespace autograd {

void set_grad_enabled(bool enabled) { grad_enabled = enabled; }

uint64_t upcoming_sequence() { return next_sequence; }

Node::Node()
    : deferrals(recorder ? executor::current_deferrals() : nullptr), sequence(next_sequence++) {}

std::vector<const Node*> Node::held_nodes() const {
  std::vector<const Node*> nodes;
  for (const Edge& input : inputs) {
    if (input) nodes.push_back(input.node());
  }
  return nodes;
}

Tensor Leaf::gradient() {
  std::unique_lock lock(mutex_);
  if (!zeros_) return gradient_;
  lock.unlock();
  Tensor cleared = zeros(outputs[0].shape, outputs[0].dtype, outputs[0].device);
  lock.lock();
  if (std::exchange(zeros_, false)) gradient_ = std::move(cleared);
  return gradient_;
}

void Leaf::set_gradient(Tensor gradient, bool zeros) {
  Tensor dropped;
  const std::lock_guard lock(mutex_);
  std::swap(gradient_, gradient);
  std::swap(unrounded_, dropped);
  zeros_ = zeros;
}

bool Leaf::has_gradient() {
  const std::lock_guard lock(mutex_);
  return zeros_ || gradient_.defined();
}

// No kernel runs under the lock, because a kernel may wait for an interpreter's.
void Leaf::accumulate(const Tensor& gradient) {
  const TensorImpl& given = impl(gradient);
  const bool unshared = given.references == 1 && given.storage.use_count() == 1 &&
                        given.contiguous && !given.storage->is_foreign() && !given.read_only;
  for (;;) {
    std::unique_lock lock(mutex_);
    const Tensor before = gradient_;
    Tensor unrounded = unrounded_;
    lock.unlock();
    Tensor total;
    if (!before.defined()) {
      total = unshared ? gradient : clone(gradient);
    } else if (!is_low_precision(before.dtype())) {
      total = add(before, gradient);
    } else {
      unrounded = add(with_lost_digits(before, unrounded), gradient);
      total = _cast(unrounded, before.dtype());
    }
    lock.lock();
    if (gradient_.defined() ? !before.defined() || !is_same_tensor(gradient_, before)
                            : before.defined())
      continue;
    std::swap(gradient_, total);
    std::swap(unrounded_, unrounded);
    zeros_ = false;
    return;
  }
}

SavedTensor::SavedTensor(const Tensor& tensor) : watched_(tensor) {}

Tensor SavedTensor::unpack(const Edge& edge) const {
  const Tensor& data = watched_.data();
  if (watched_.has_changed()) {
    fail<RuntimeError>("a ", data.dtype(), " tensor of shape ", data.shape(),
                       " that its gradient needs was changed in place; change a clone() instead");
  }
  if (!grad_enabled || !edge) return data;
  Tensor tensor = alias(data);
  impl(tensor).edge = edge;
  return tensor;
}

void throw_released() {
  fail<RuntimeError>(
      "an earlier backward pass freed the tensors that its gradient needs; pass retain_graph=True "
      "to that one");
}

const Edge& edge_of(const Tensor& tensor) {
  TensorImpl& view = impl(tensor);
  if (!view.off_tape && view.epoch != impl(base_of(tensor)).epoch) {
    if (!view.base.requires_grad()) {
      view.epoch = impl(view.base).epoch;
      return view.edge = {};
    }
    if (!meta::is_dense(view.base)) {
      fail<RuntimeError>(
          "the tape cannot follow a view of strided foreign memory past a write; take the view "
          "again");
    }
    const GradMode recording(true);
    const Observing unseen(nullptr);
    // The view may outlive a jvp that has no use for its tape.
    const LevelScope scope;
    levels.first_live_node = 0;
    const Tensor memory = permute_dims(view.base, meta::memory_order(view.base));
    const Tensor renewed =
        _window(memory, view.shape, view.strides, view.offset - impl(view.base).offset, view.dtype);
    view.edge = impl(renewed).edge;
    view.epoch = impl(view.base).epoch;
  }
  return view.edge;
}

Leaf* leaf_of(const Tensor& tensor) {
  Node* node = edge_of(tensor).node();
  return node && node->kind == Node::Kind::leaf ? static_cast<Leaf*>(node) : nullptr;
}

Tensor fit_gradient(const Tensor& gradient, const TensorSpec& spec) {
  if (gradient.device() != spec.device) {
    fail<RuntimeError>("it gave a gradient on ", gradient.device(), " for an input on ",
                       spec.device);
  }
  Tensor fitted = is_complex(spec.dtype) ? gradient : _real(gradient);
  if (fitted.shape() != spec.shape) {
    if (!meta::broadcasts_to(spec.shape, fitted.shape())) {
      fail<RuntimeError>("it gave a gradient of shape ", fitted.shape(), " for an input of shape ",
                         spec.shape);
    }
    plan::Program program;
    return ops::evaluate_sum(program, program.input(fitted),
                             meta::broadcast_axes(spec.shape, fitted.shape()), spec.shape,
                             spec.dtype);
  }
  return fitted.dtype() == spec.dtype ? fitted : _cast(fitted, spec.dtype);
}

}  // namespace autograd
}  // namespace argand
