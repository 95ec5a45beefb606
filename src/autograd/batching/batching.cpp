#include "autograd/batching/batching.h"

#include "amp/rules.h"
#include "autograd/dispatch.h"
#include "autograd/tape.h"
#include "generated/operators.h"
#include "ops/arrays/arrays.h"

namespace argand::batching {

using namespace detail;

namespace {

Tensor aligned(const Tensor& samples, int64_t rank) {
  const int64_t missing = std::max<int64_t>(rank + 1 - samples.ndim(), 0);
  return ops::reshaped(samples, meta::replace_axes(samples.shape(), 1, 0, Shape(missing, 1)));
}

Tensor repeated(const Tensor& x, int64_t count) {
  return broadcast_to(x, with_leading(count, x.shape()));
}

// A view that has missed a write takes its new place on the tape now, while every level sees it.
Tensor without_level(const Tensor& x, const ActiveLevel& active) {
  autograd::edge_of(x);
  return is_batched_at(x, active) ? samples_of(x) : x;
}

Value run_pointwise_rule(Call& call) {
  Shape shape;
  for_each_operand(call.given,
                   [&](const Tensor& x) { shape = meta::broadcast_shapes(shape, x.shape()); });
  for (size_t i = 0; i < call.given.size(); ++i) call.align(i, std::ssize(shape));
  return call.run();
}

// A complex number cannot straddle two samples. Other views need no rule.
bool needs_copy(const Operator& op, Arguments arguments) {
  const auto& x = std::get<Tensor>(arguments[0]);
  return &op == &op::_as_complex && impl(x).storage->bytes() % (2 * itemsize(x.dtype())) != 0;
}

}  // namespace

Tensor window_on_samples(const Tensor& x) {
  const Tensor& samples = batch_of(x)->samples;
  const Layout layout = executor::layout_in_samples(x);
  if (x.dtype() == samples.dtype() && layout.byte_offset == 0) {
    if (layout.shape == samples.shape() && layout.strides == samples.strides()) return samples;
    if (x.is_contiguous() && samples.is_contiguous() &&
        element_count(layout.shape) == samples.size())
      return ops::reshaped(samples, layout.shape);
  }
  const Tensor memory =
      samples.is_contiguous() ? samples : permute_dims(samples, meta::memory_order(samples));
  return _window(memory, layout.shape, layout.strides, layout.byte_offset, layout.dtype);
}

Tensor samples_of(const Tensor& x) {
  if (!is_grad_enabled() || !x.requires_grad()) return executor::sample_data(x);
  const ActiveLevel* active = batching_level({&x, 1});
  if (!active) settle(*impl(x).storage);
  const Beneath beneath(*active);
  return window_on_samples(x);
}

Tensor stand_for(const Tensor& samples, const ActiveLevel& active) {
  if (executor::suits_a_batch(samples)) return executor::as_batched(samples, active.level);
  const Beneath beneath(active);
  return executor::as_batched(clone(samples), active.level);
}

Tensor copy_on_tape(const Tensor& x) {
  const GradMode recording(true);
  const Tensor marked = alias(x);
  if (is_inexact(x.dtype())) impl(marked).edge = Edge(std::make_shared<autograd::Leaf>(x), 0);
  return clone(marked);
}

void cut_from_samples(const Tensor& x) {
  const Batch* batch = batch_of(x);
  if (!batch || !batch->samples.requires_grad()) return;
  const Tensor samples = alias(batch->samples);
  cut_from_samples(samples);
  set_storage(impl(x), impl(executor::as_batched(samples, batch->level)).storage, impl(x).offset);
}

Unbatched::Unbatched(const ActiveLevel& active, std::span<const Tensor> given)
    : size_(active.level->size) {
  for (const Tensor& x : given) {
    is_batched.push_back(x.defined() && is_batched_at(x, active));
    tensors.push_back(x.defined() ? without_level(x, active) : x);
  }
  beneath_.emplace(active);
}

Tensor Unbatched::expanded(size_t i) const {
  return is_batched[i] ? tensors[i] : repeated(tensors[i], size_);
}

std::vector<Tensor> map_over(const std::shared_ptr<Level>& level, bool draws_apart,
                             const jit::Function& function, std::vector<Tensor> tensors,
                             const std::vector<bool>& is_batched) {
  for (const Tensor& x : tensors) {
    if (x.defined()) autograd::edge_of(x);
  }
  const Entering inside(level, draws_apart, autograd::upcoming_sequence());
  for (size_t i = 0; i < tensors.size(); ++i) {
    if (!is_batched[i]) continue;
    const amp::AutocastState uncast(nullptr);
    const Tensor samples = std::exchange(tensors[i], stand_for(tensors[i], inside.active));
    // A write to a copy would not reach the caller's tensor.
    impl(tensors[i]).read_only |= !executor::suits_a_batch(samples);
    if (!is_grad_enabled() || !samples.requires_grad()) continue;
    const auto leaf = std::make_shared<autograd::Leaf>(tensors[i]);
    leaf->is_bare = !autograd::needs_backward(autograd::edge_of(samples));
    impl(tensors[i]).edge = Edge(leaf, 0);
  }
  std::vector<Tensor> results = function(tensors);
  const amp::AutocastState uncast(nullptr);
  const Unbatched found(inside.active, results);
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i].defined()) results[i] = found.expanded(i);
  }
  return results;
}

bool Call::is_batched(size_t i) const {
  const auto* x = std::get_if<Tensor>(&given[i]);
  return x && is_batched_at(*x, active);
}

void Call::expand(size_t i) {
  std::span one(&arguments[i], 1);
  const auto* list = std::get_if<std::vector<Tensor>>(&given[i]);
  const Tensor* original = list ? list->data() : std::get_if<Tensor>(&given[i]);
  for_each_operand(one, [&](Tensor& x) {
    if (!is_batched_at(*original++, active)) x = repeated(x, size());
  });
}

void Call::align(size_t i, int64_t rank) {
  if (is_batched(i)) tensor(i) = aligned(tensor(i), rank);
}

Value Call::run() { return autograd::call(op, arguments); }

std::optional<Value> run_rule(const Operator& op, Arguments arguments) {
  if (!op.pointwise && !op.batch_rule) return std::nullopt;
  const ActiveLevel* active = batching_level(arguments, op.draws);
  if (!active || (op.view && !needs_copy(op, arguments))) return std::nullopt;
  // Without formulas, only the parts can give a gradient inside the function.
  if (op.composite && op.derivatives.empty() && autograd::is_recorded(arguments) &&
      &op != &op::argmax && &op != &op::argmin)
    return std::nullopt;
  // An axis for the samples could make wrong shapes fit, and would confuse the message.
  if (op.infer_meta && !op.composite) op.infer_meta(arguments);
  if (op.view) op.view(arguments);

  Call call{op, {arguments.begin(), arguments.end()}, arguments, *active};
  for_each_operand(call.arguments, [&](Tensor& x) { x = without_level(x, *active); });
  Value result = [&] {
    const Beneath beneath(*active);
    return op.pointwise ? run_pointwise_rule(call) : op.batch_rule(call);
  }();
  std::span results(&result, 1);
  for_each_operand(results, [&](Tensor& out) {
    out = stand_for(out, *active);
    impl(out).read_only |= op.view != nullptr;
  });
  return result;
}

bool write_samples(const Tensor& x, std::span<const Tensor> others, int64_t rank, bool is_recorded,
                   const std::function<void(const Tensor&, std::span<const Tensor>)>& write) {
  std::vector<Tensor> tensors(others.begin(), others.end());
  tensors.push_back(x);
  const ActiveLevel* active = batching_level(tensors);
  if (!active) return false;
  if (!is_batched_at(x, *active)) {
    const Tensor& base = base_of(x);
    const GradMode recording(true);
    const Tensor before = base.requires_grad() ? clone(base) : Tensor();
    executor::give_batch(x, *active, true);
    const Beneath beneath(*active);
    if (before.defined()) assign(window_on_samples(base), before);
  }
  const GradMode mode(is_recorded);
  Unbatched parts(*active, others);
  for (size_t i = 0; i < others.size(); ++i) {
    if (parts.is_batched[i]) parts.tensors[i] = aligned(parts.tensors[i], rank);
  }
  write(is_recorded ? window_on_samples(x) : executor::sample_data(x), parts.tensors);
  return true;
}

}  // namespace argand::batching
