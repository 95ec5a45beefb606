// Writes to tensors, and how the tape follows them. A write through a view is recorded as a write
// to a window of its base, and the base's other views catch up when they are next used.
#include "autograd/batching/batching.h"
#include "autograd/dispatch.h"
#include "autograd/readers.h"
#include "autograd/tangents.h"
#include "autograd/write_node.h"
#include "core/fail.h"
#include "core/observer.h"
#include "core/profiler.h"
#include "executor/execute.h"
#include "executor/launch.h"
#include "generated/composites.h"
#include "generated/operators.h"
#include "meta/promotion.h"
#include "ops/arrays/arrays.h"

namespace argand {

using namespace detail;

namespace autograd {
namespace {

// Comes before each write to x. Whether the tape must record it, for a value that is or is not on
// the tape. Throws if it cannot.
bool must_record_write(const Tensor& x, bool value_is_recorded) {
  if (!is_writable(x)) {
    fail<ValueError>("cannot write to a ", repeats_elements(x) ? "broadcast" : "read-only",
                     " tensor of shape ", x.shape(), "; write to a clone() of it");
  }
  if (observer) observer->write(x);
  Reader::copy_before_write(x);
  const Tensor& base = base_of(x);
  if (!is_grad_enabled() || !is_inexact(x.dtype()) || !(value_is_recorded || base.requires_grad()))
    return false;
  if (leaf_of(base)) {
    fail<RuntimeError>(
        "cannot write to a leaf that requires a gradient, or to a view of one; use no_grad or a "
        "clone()");
  }
  if (impl(x).off_tape)
    fail<RuntimeError>("the tape cannot follow a write through a view made under no_grad");
  if (!is_same_tensor(base, x) && !meta::is_dense(base)) {
    fail<RuntimeError>(
        "the tape cannot follow a write through a view of strided foreign memory; write to a "
        "clone()");
  }
  if (recorder && recorder->is_outside(x))
    refuse_while_capturing("a write to an outside tensor that goes on the tape");
  return true;
}

void record_write(const Tensor& x, const Edge& value,
                  std::optional<WriteNode::Scatter> scatter = std::nullopt) {
  const Tensor& base = base_of(x);
  auto node = std::make_shared<WriteNode>(x, std::move(scatter));
  node->inputs = {edge_of(base), value};
  impl(base).edge = Edge(node, 0);
  ++impl(base).epoch;
  ++impl(base).storage->moves;
  if (!levels.any) return;
  // The view is out of date, and its tangent would keep the base's from being written in place.
  if (!is_same_tensor(base, x)) impl(x).edge = {};
  push_tangents(*node, {&base, 1}, [&](std::span<Tensor> tangents) {
    return std::vector{node->tangent(std::move(tangents[0]), tangents[1])};
  });
}

void write_number(const Tensor& x, const Scalar& number) {
  meta::check_storable(number, x.dtype());
  const bool recorded = must_record_write(x, false);
  const auto write = [&](const Tensor& samples, auto /*none*/) { write_number(samples, number); };
  if (!levels.innermost || !batching::write_samples(x, {}, 0, recorded, write)) {
    plan::Program program;
    ops::run_into(program, number, x);
  }
  ++impl(x).storage->version;
  if (recorded) record_write(x, {});
}

void write_tensor(const Tensor& x, Tensor value) {
  meta::check_cast(value.dtype(), x.dtype());
  // As in NumPy, the value may have extra leading axes of size 1.
  while (value.ndim() > x.ndim() && value.shape()[0] == 1) value = _slice(value, {int64_t{0}});
  meta::check_broadcasts_to(value.shape(), x.shape());
  const Edge edge = is_grad_enabled() ? edge_of(value) : Edge();
  const bool recorded = must_record_write(x, static_cast<bool>(edge));
  const auto write = [](const Tensor& samples, auto values) { write_tensor(samples, values[0]); };
  if (!levels.innermost || !batching::write_samples(x, {&value, 1}, x.ndim(), recorded, write))
    ops::copy_into(x, may_clobber(x, value) ? ops::copy_as(value, value.dtype()) : value);
  ++impl(x).storage->version;
  if (recorded) record_write(x, edge);
}

void check_result_fits(const Tensor& x, const Shape& shape, DType dtype) {
  if (kind_of(dtype) > kind_of(x.dtype()))
    fail<TypeError>("a ", dtype, " result cannot be stored in place in ", x.dtype());
  if (shape != x.shape())
    fail<ValueError>("a result of shape ", shape, " cannot be stored in place in ", x.shape());
}

void update(const Operator& op, std::span<Value> arguments) {
  const Tensor x = std::get<Tensor>(arguments[0]);
  const bool recorded = must_record_write(x, is_recorded(arguments));
  bool direct = op.pointwise && !recorded;
  for (Value& argument : arguments) {
    auto* tensor = std::get_if<Tensor>(&argument);
    if (!tensor) continue;
    direct &= !may_clobber(x, *tensor);
    // The backward formula may need the values that are about to be replaced.
    if (recorded && impl(*tensor).storage == impl(x).storage) *tensor = clone(*tensor);
  }
  if (direct && ops::try_small_update(op, arguments)) {
    ++impl(x).storage->version;
  } else if (direct) {
    plan::Program program;
    const ops::PointwiseTypes types = ops::pointwise_types(op, arguments);
    const plan::Term result = ops::add_call(program, op, arguments, types.operands);
    check_result_fits(x, program.shape(), types.result);
    ops::run_into(program, result, x);
    ++impl(x).storage->version;
  } else {
    const auto result = std::get<Tensor>(call(op, arguments));
    check_result_fits(x, result.shape(), result.dtype());
    write_tensor(x, result);
  }
}

void become_view(const Operator& op, std::span<Value> arguments) {
  const Tensor x = std::get<Tensor>(arguments[0]);
  TensorImpl& self = impl(x);
  if (x.requires_grad() && (leaf_of(x) || !is_grad_enabled())) {
    fail<RuntimeError>(
        "cannot change the shape of a leaf that requires a gradient, or under no_grad of any "
        "tensor that does");
  }
  if (recorder && recorder->is_outside(x))
    refuse_while_capturing("a new shape for an outside tensor");
  const auto view = std::get<Tensor>(call(op, arguments));
  const bool copied = impl(view).storage != self.storage;
  set_layout(self, view.shape(), view.strides());
  ++self.storage->moves;
  set_storage(self, impl(view).storage, impl(view).offset);
  self.edge = impl(view).edge;
  self.read_only = impl(view).read_only;
  if (auto* frozen = static_cast<Leaf*>(self.frozen_leaf.node())) {
    const Tensor gradient = frozen->gradient();
    frozen->outputs[0] = spec_of(x);
    if (gradient.defined()) frozen->set_gradient(_reshape(gradient, x.shape()));
  }
  if (copied) {
    self.base = {};
    self.off_tape = false;
  }
}

}  // namespace

void call_in_place(const Operator& op, std::span<Value> arguments) {
  if (auto* tracing = tracer()) {
    tracing->call(op, arguments, true);
    return;
  }
  const ProfiledSpan span(op.name, arguments);
  as_operator(op.name, [&] { op.gives_view ? become_view(op, arguments) : update(op, arguments); });
}

}  // namespace autograd

void ops::lerp_into(const Tensor& target, const Tensor& x, double weight) {
  std::array<Value, 3> arguments{target, x, Scalar(weight)};
  autograd::call_in_place(op::lerp, arguments);
}

void ops::scatter_into(const Operator& op, const Tensor& x, const Tensor& index,
                       const Tensor& values, int64_t axis, int64_t span) {
  const Edge edge = is_grad_enabled() ? autograd::edge_of(values) : Edge();
  const bool recorded = autograd::must_record_write(x, static_cast<bool>(edge));
  std::array<Value, 5> arguments{x, index, values, axis, span};
  check_same_device(x.device(), values.device());
  const int64_t work = element_count(meta::gathered_shape(x.shape(), index.shape(), axis, span));
  const auto write = [&](const Tensor& samples, std::span<const Tensor> others) {
    const Tensor places = others[0].ndim() > index.ndim() ? others[0] : expand_dims(index, {0});
    scatter_into(op, samples, places, others[1], axis + 1, span);
  };
  if (!levels.innermost ||
      !batching::write_samples(x, std::array{index, values}, index.ndim(), recorded, write)) {
    if (may_share_memory(x, values)) arguments[2] = copy_as(values, values.dtype());
    if (work > 0) executor::launch({.results = {&x, 1}, .op = &op, .arguments = arguments});
  }
  ++impl(x).storage->version;
  if (!recorded) return;
  autograd::record_write(x, edge,
                         {{autograd::SavedTensor(index), axis, span, &op == &op::_scatter_add}});
}

void assign(const Tensor& x, const Operand& value) {
  if (tracer()) return set_item(x, {Ellipsis()}, value);
  as_operator("assign", [&] {
    if (const auto* number = std::get_if<Scalar>(&value.value()))
      return autograd::write_number(x, *number);
    autograd::write_tensor(x, std::get<Tensor>(value.value()));
  });
}

}  // namespace argand
