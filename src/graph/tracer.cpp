#include "graph/tracer.h"

#include "amp/rules.h"
#include "autograd/dispatch.h"
#include "autograd/replay.h"
#include "autograd/tape.h"
#include "core/fail.h"
#include "generated/composites.h"
#include "generated/operators.h"
#include "ops/execute.h"
#include "ops/graph_support.h"

namespace argand::graph {

using namespace detail;

namespace {

const char* data_of(const Tensor& tensor) { return static_cast<const char*>(tensor.raw_data()); }

bool is_at(const Tensor& tensor, const char* data, const Tensor& value) {
  return data_of(tensor) == data && has_type_of(tensor, value) &&
         tensor.strides() == value.strides();
}

struct Nesting {
  explicit Nesting(int& counter) : depth(++counter) {}
  ~Nesting() { --depth; }
  Nesting(const Nesting&) = delete;
  Nesting& operator=(const Nesting&) = delete;

  int& depth;
};

}  // namespace

Tracer::Tracer(Level level) : level_(level), first_sequence_(autograd::upcoming_sequence()) {}

Tracer::~Tracer() {
  const Observing unseen(nullptr);
  if (drew_) set_rng_state(random_state_);
  for (auto entry = undo_.rbegin(); entry != undo_.rend(); ++entry)
    ops::copy_into(entry->first, entry->second);
}

Tensor Tracer::add_argument(const Tensor& tensor) {
  return add_input(tensor, Input::argument).value;
}

Tracer::View& Tracer::add_root(const Tensor& tensor, Tensor value) {
  Known& known = known_[impl(tensor).storage.get()];
  known.storage = impl(tensor).storage;
  roots_.push_back({value, data_of(tensor)});
  return known.views.emplace_back(View{data_of(tensor), std::move(value), roots_.size() - 1, 0});
}

Tracer::View& Tracer::add_input(const Tensor& tensor, Input::Kind kind) {
  View& view = add_root(tensor, new_value_like(tensor));
  roots_.back().input = std::ssize(inputs_);
  inputs_.push_back({kind, tensor, view.value, autograd::edge_of(tensor), view.root});
  return view;
}

bool Tracer::is_known(const Tensor& tensor) const {
  return known_.contains(impl(tensor).storage.get());
}

bool Tracer::is_older(const Tensor& tensor) const {
  return static_cast<int32_t>(impl(tensor).storage->birth - birth_) < 0;
}

Tracer::View* Tracer::find(const Tensor& tensor) {
  if (const auto twin = twins_.find(id_of(tensor)); twin != twins_.end()) {
    View& view = twin->second.second;
    if (is_at(tensor, view.data, view.value)) return &view;
  }
  const auto known = known_.find(impl(tensor).storage.get());
  if (known == known_.end()) return nullptr;
  for (View& view : known->second.views) {
    if (is_at(tensor, view.data, view.value)) return &view;
  }
  return nullptr;
}

Tracer::View& Tracer::view_of(const Tensor& tensor) {
  const bool older = is_older(tensor);
  if (!find(tensor)) {
    if (older || !is_known(tensor))
      return add_input(tensor, older ? Input::capture : Input::constant);
    // An alias that no operator made. Its count of writes is stale, so value_of places it.
    std::vector<View>& views = known_[impl(tensor).storage.get()].views;
    return views.emplace_back(
        View{data_of(tensor), new_value_like(tensor), views[0].root, UINT32_MAX});
  }
  // An alias of a captured tensor may have a gradient of its own.
  const Edge& edge = autograd::edge_of(tensor);
  if (older && edge && edge.node()->sequence < first_sequence_ &&
      std::ranges::none_of(inputs_, [&](const Input& input) { return input.edge == edge; }))
    add_input(tensor, Input::capture);
  return *find(tensor);
}

Tensor Tracer::value_of(const Tensor& tensor) {
  View& view = view_of(tensor);
  const Root& root = roots_[view.root];
  if (std::exchange(view.writes, root.writes) == root.writes) return view.value;
  if (is_at(tensor, root.data, root.value)) return view.value = root.value;
  view.value = new_value_like(tensor);
  nodes_.push_back(
      {&op::_place,
       {root.value, tensor.shape(), tensor.strides(), data_of(tensor) - root.data, tensor.dtype()},
       {view.value}});
  return view.value;
}

Value Tracer::call(const Operator& op, Arguments arguments, Run run) {
  try {
    return trace_call(op, arguments, run);
  } catch (const Error&) {
    failed_ = true;
    throw;
  }
}

Value Tracer::trace_call(const Operator& op, Arguments arguments, Run run) {
  if (op.view && !op.view(arguments)) {
    // The copy that the view needs is a node of its own.
    std::vector<Value> copied(arguments.begin(), arguments.end());
    copied[0] = clone(std::get<Tensor>(arguments[0]));
    return add_node(op, copied, run);
  }
  if (is_primitive(op) || (level_ == Level::operators && !op.writes &&
                           (!op.derivatives.empty() || !autograd::is_recorded(arguments))))
    return add_node(op, arguments, run);

  const Nesting nesting(depth_);
  for_each_operand(arguments, [&](const Tensor& operand) { touch(operand); });
  Value result = run(op, arguments);
  bool explained = true;
  for_each_tensor(result, [&](const Tensor& tensor) { explained &= is_known(tensor); });
  // A composite that fills memory by other means stays whole.
  return explained ? result : add_node(op, arguments, run);
}

Value Tracer::add_node(const Operator& op, Arguments arguments, Run run) {
  Node node{&op, {arguments.begin(), arguments.end()}, {}};
  for_each_operand(node.arguments, [&](Tensor& operand) { operand = value_of(operand); });
  const Observing unseen(nullptr);
  const uint64_t draws = get_rng_state().offset;
  Value result = run(op, arguments);
  drew_ |= node.is_random = get_rng_state().offset != draws;
  // A result that has a value already, such as a reshape to the same shape, needs no node.
  const auto* only = std::get_if<Tensor>(&result);
  if (level_ == Level::primitives && op.view && find(*only)) return result;
  // The default device may be another when the graph runs.
  for (size_t i = 0; only && i < arguments.size(); ++i) {
    if (op.parameters[i].type == ParameterType::device) node.arguments[i] = only->device();
  }
  for_each_tensor(
      result, [&](const Tensor& tensor) { node.results.push_back(add_result(tensor, arguments)); });
  nodes_.push_back(std::move(node));
  return result;
}

Tensor Tracer::add_result(const Tensor& result, Arguments arguments) {
  std::optional<size_t> root;
  for_each_operand(arguments, [&](const Tensor& operand) {
    if (impl(operand).storage != impl(result).storage) return;
    if (!root || may_share_memory(operand, result)) root = find(operand)->root;
  });
  Tensor value = new_value_like(result);
  if (!root) return add_root(result, value).value;
  const View view{data_of(result), value, *root, roots_[*root].writes};
  if (find(result)) {
    twins_[id_of(result)] = {result, view};
  } else {
    known_[impl(result).storage.get()].views.push_back(view);
  }
  return value;
}

void Tracer::write(const plan::Program& program, const Tensor& out) {
  const NoGrad no_grad;
  const amp::AutocastState already_cast(nullptr);
  Tensor source = autograd::replay(program, out.device());
  const bool fresh = !is_known(out) && !is_older(out);
  const size_t index = fresh ? 0 : view_of(out).root;
  const bool whole =
      fresh || (out.is_contiguous() && is_at(out, roots_[index].data, roots_[index].value));
  if (whole && (source.shape() != out.shape() || !source.is_contiguous()))
    source = clone(broadcast_to(source, out.shape()));
  Tensor value = value_of(source);
  if (whole && value.strides() != out.strides()) {
    // They differ only along axes of size 1.
    const Tensor same = std::exchange(value, new_value_like(out));
    nodes_.push_back(
        {&op::_place, {same, out.shape(), out.strides(), int64_t{0}, out.dtype()}, {value}});
  }
  if (fresh) {
    add_root(out, value);
    return;
  }

  Root& root = roots_[index];
  if (root.input >= 0 && root.writes == 0) {
    const Observing unseen(nullptr);
    const Tensor input = alias(inputs_[root.input].tensor);
    if (repeats_elements(input)) fail<RuntimeError>("a graph cannot write to part of a broadcast");
    undo_.emplace_back(input, ops::copy_as(input, input.dtype()));
  }
  if (!whole) {
    const Tensor written = new_value_like(root.value);
    nodes_.push_back({&op::_overwritten,
                      {root.value, value, out.shape(), out.strides(), data_of(out) - root.data},
                      {written}});
    value = written;
  }
  root.value = value;
  ++root.writes;
}

Tensor Tracer::reduce(const plan::Program& program, const plan::Reduction& reduction,
                      const Shape& shape) {
  const NoGrad no_grad;
  const amp::AutocastState already_cast(nullptr);
  return _reduce(autograd::replay(program, program.device()),
                 std::string(ops::name_of(reduction.reducer)), meta::listed_axes(reduction.axes),
                 shape);
}

const Tracer::Input* Tracer::input_under(const Tensor& tensor) {
  const int64_t index = roots_[view_of(tensor).root].input;
  return index < 0 ? nullptr : &inputs_[index];
}

bool Tracer::is_unwritten_constant(const Tensor& tensor) {
  const Input* input = input_under(tensor);
  return input && input->kind == Input::constant && writes_to(*input) == 0;
}

Scalar Tracer::read(const Tensor& x) {
  const Scalar number = [&] {
    const Observing unseen(nullptr);
    return x.item();
  }();
  if (is_unwritten_constant(x)) return number;
  if (is_inexact(x.dtype()) && depth_ == 0) {
    fail<RuntimeError>("a graph cannot follow a ", x.dtype(),
                       " value into a plain number; keep it a tensor (comparisons and `where` "
                       "work), or return it and read it after the call");
  }
  nodes_.push_back({&op::_guard, {value_of(x), number}, {}});
  return number;
}

void Tracer::expose(const Tensor& x, std::string_view how) {
  if (is_unwritten_constant(x)) return;
  fail<RuntimeError>(how,
                     ": a graph cannot follow a tensor's values out of Argand; compute with "
                     "its operators, or return the tensor and read it after the call");
}

void Tracer::record_write(const Tensor& x) {
  const Input* input = input_under(x);
  if (input && input->kind == Input::capture) {
    fail<RuntimeError>(
        "a graph cannot put a write to an outside tensor on the tape; write under no_grad, or "
        "pass the tensor as an argument");
  }
}

void Tracer::reshape(const Tensor& x) {
  const Input* input = input_under(x);
  if (input && is_same_tensor(input->tensor, x)) {
    fail<RuntimeError>(
        "a graph cannot change the shape of its input; use the operator without the underscore");
  }
}

}  // namespace argand::graph
