#include "graph/files/tracer.h"

#include "amp/rules.h"
#include "argand/ops.h"
#include "autograd/tape.h"
#include "core/fail.h"
#include "core/levels.h"
#include "executor/without_data.h"
#include "graph/files/interpreter.h"

namespace argand::graph::files {

using namespace detail;

namespace {

// How many nodes pass between two searches for tensors that the function has dropped.
constexpr size_t nodes_between_sweeps = 16;

// Sets whether calls are recorded, for a scope.
class Tracing {
 public:
  Tracing(Observer& tracer, bool on)
      : flag_(tracer.is_tracing), previous_(std::exchange(flag_, on)) {}
  ~Tracing() { flag_ = previous_; }
  Tracing(const Tracing&) = delete;
  Tracing& operator=(const Tracing&) = delete;

 private:
  bool& flag_;
  bool previous_;
};

bool has_free_size(const Shape& shape) { return std::ranges::count(shape, free_size) > 0; }

// Whether it is the dtype alone that makes the operator return its operand itself.
bool is_identity_by_dtype(std::string_view name) {
  return name == "astype" || name == "conj" || name == "real";
}

bool is(const Node& node, std::string_view name) { return node.instruction->name == name; }

bool takes_derivative(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [](const Node& node) {
    return is(node, "grad") || is(node, "watch") || is(node, "jvp") ||
           std::ranges::any_of(node.instruction->bodies,
                               [](const auto& body) { return takes_derivative(*body); });
  });
}

// With no derivative in it, a graph has no use for the tape.
void drop_unused_tape(Graph& graph) {
  if (takes_derivative(graph)) return;
  std::erase_if(graph.nodes, [&](const Node& node) {
    return is(node, "set_requires_grad") || is(node, "register_hook");
  });
  for (Node& node : graph.nodes) node.grad_enabled = false;
}

}  // namespace

Graph trace(const jit::Function& function, const std::vector<Tensor>& examples,
            const TraceOptions& options) {
  refuse_while_tracing("jit.save", "call it outside the function");
  const NoGrad no_grad;
  Tracer tracer(options);
  std::vector<Tensor> arguments;
  for (size_t i = 0; i < examples.size(); ++i) {
    arguments.push_back(alias(examples[i]));
    tracer.add_argument(arguments[i], options.shapes ? options.shapes->at(i) : examples[i].shape());
  }
  return tracer.finish(function(arguments));
}

Tracer::Tracer(const TraceOptions& options) : options_(options) { is_tracing = true; }

Tracer* Tracer::current() { return static_cast<Tracer*>(detail::tracer()); }

void Tracer::add_argument(const Tensor& x, const Shape& shape) {
  Known& argument = define(x, has_free_size(shape));
  graph_.types[argument.value].shape = argument.shape = shape;
  argument.is_outside = true;
  graph_.inputs.push_back(argument.value);
  argument_storages_.push_back(impl(x).storage);
}

Graph Tracer::finish(const std::vector<Tensor>& outputs) {
  if (!error_.empty()) {
    fail<ValueError>(
        "jit.save: the function caught an error, and a file cannot tell whether other arguments "
        "would raise it too (",
        error_, ")");
  }
  for (const Tensor& output : outputs) graph_.outputs.push_back(known(output).value);
  drop_unused_tape(graph_);
  return std::move(graph_);
}

Tracer::Known& Tracer::define(const Tensor& x, bool is_derived) {
  has_derived_ |= is_derived;
  const Shape shape = is_derived ? Shape(x.ndim(), free_size) : x.shape();
  const int64_t value = graph_.add_value({false, x.dtype(), x.device(), shape});
  return known_[&x.header()] = {x, value, shape, is_derived};
}

Tracer::Known& Tracer::known(const Tensor& x) {
  const auto found = known_.find(&x.header());
  return found == known_.end() ? add_constant(x) : found->second;
}

Tracer::Known& Tracer::add_constant(const Tensor& x) {
  Known& constant = define(x, false);
  constant.is_outside = is_older(x);
  {
    // The function may still write to a tensor of its own, so the file gets a copy from before.
    const Observing unseen(nullptr);
    graph_.constants.push_back({constant.value, constant.is_outside ? alias(x) : clone(alias(x))});
  }
  constants_.emplace(impl(x).storage, graph_.constants.size() - 1);
  if (const Edge& edge = autograd::edge_of(x)) {
    has_outside_tape_ |= !x.is_leaf() || !edge.node()->hooks.empty();
    add_node("set_requires_grad", {x, box(true)});
  }
  return constant;
}

Shape Tracer::declared_shape(const Tensor& x) {
  const auto found = known_.find(&x.header());
  return found == known_.end() ? x.shape() : found->second.shape;
}

bool Tracer::is_constant(const Tensor& x) {
  const auto found = known_.find(&x.header());
  if (found == known_.end()) return true;
  const auto [first, last] = constants_.equal_range(impl(x).storage);
  // An argument may share its memory with a captured tensor, and so may a view of either.
  const bool may_be_argument = std::ranges::count(argument_storages_, impl(x).storage) > 0;
  return first != last && !graph_.constants[first->second].is_written && !may_be_argument &&
         !found->second.is_derived;
}

Node Tracer::node_for(std::shared_ptr<const Instruction> instruction, std::vector<Value> arguments,
                      bool& is_derived) {
  Node node{.instruction = std::move(instruction),
            .arguments = std::move(arguments),
            .grad_enabled = is_grad_enabled(),
            .cast_rules = amp::active_rules};
  for_each_slot(node.arguments, [&](Tensor& slot) {
    const Known* operand = slot.defined() ? &known(slot) : nullptr;
    node.tensors.push_back(operand ? operand->value : no_value);
    is_derived |= operand && operand->is_derived;
    slot = {};
  });
  return node;
}

// For a node that has no results and need not run now.
void Tracer::add_node(std::string_view name, std::vector<Value> arguments) {
  bool is_derived = false;
  Node node = node_for(find_instruction(name), std::move(arguments), is_derived);
  graph_.nodes.push_back(std::move(node));
}

Value Tracer::add_call(const std::shared_ptr<const Instruction>& instruction,
                       std::span<Value> arguments,
                       const std::function<Value(std::span<Value>)>& run) {
  if (graph_.nodes.size() % nodes_between_sweeps == 0)
    std::erase_if(known_, [](const auto& entry) { return entry.first->references == 1; });
  bool is_derived = !announced_.empty();
  Node node = node_for(instruction, {arguments.begin(), arguments.end()}, is_derived);
  node.numbers = std::exchange(announced_, {});

  substitute(arguments);
  const Tracing inside(*this, false);
  const OutsideLevels outside;
  std::optional<executor::WithoutData> without_data;
  if (options_.stand_in || options_.is_body) without_data.emplace();
  read_count_ = false;
  Value returned;
  try {
    returned = run(arguments);
  } catch (const TypeError&) {
    // The dtypes are the same in every run, so this error would be too.
    throw;
  } catch (const Error& error) {
    if (error_.empty()) error_ = error.what();
    throw;
  }
  is_derived |= read_count_ && options_.shapes;
  has_drawn_ |= without_data && without_data->has_drawn();

  std::span results(&returned, 1);
  for_each_operand(results, [&](Tensor& result) {
    if (!result.defined()) return;
    if (const auto same = known_.find(&result.header()); same != known_.end()) {
      // These two also go by which tensors need gradients, and a later run of a body may differ.
      const bool may_differ = is_derived || instruction->holds_function || is(node, "release");
      if (!may_differ || is_identity_by_dtype(instruction->name)) {
        node.results.push_back(
            graph_.add_value({false, result.dtype(), result.device(), same->second.shape}));
        return;
      }
      // An operator may return its operand when the sizes leave it nothing to do. At other sizes
      // the two differ, so the function must be handed two tensors.
      result = get_item(result, {Ellipsis()});
    }
    node.results.push_back(define(result, is_derived).value);
  });
  while (node.results.size() < results_in(returned).size())
    node.results.push_back(graph_.add_value({.is_number = true}));
  // The default device may be another when the graph runs.
  const auto* only = std::get_if<Tensor>(&returned);
  for (size_t i = 0; only && i < node.arguments.size(); ++i) {
    if (instruction->parameters[i].type == ParameterType::device)
      node.arguments[i] = only->device();
  }
  graph_.nodes.push_back(std::move(node));
  return returned;
}

Value Tracer::call(const Operator& op, std::span<Value> arguments, bool in_place) {
  if (op.full_name.starts_with('_'))
    fail<RuntimeError>("a graph file holds only public operators, and ", op.full_name, " is not");
  const auto instruction = instruction_for(op, in_place);
  if (!in_place || !op.gives_view) return add_call(instruction, arguments, instruction->run);

  const Tensor x = std::get<Tensor>(arguments[0]);
  if (known(x).is_outside) {
    fail<RuntimeError>(op.name,
                       ": a graph file cannot change the shape of an argument or an "
                       "outside tensor; use the operator without the underscore");
  }
  const bool takes_sizes = !announced_.empty();
  add_call(instruction, arguments, instruction->run);
  Known& changed = known(x);
  changed.is_derived |= takes_sizes;
  has_derived_ |= takes_sizes;
  changed.shape = changed.is_derived ? Shape(x.ndim(), free_size) : x.shape();
  return {};
}

// A file holds the values of outside tensors, but not how they were computed, nor their hooks.
void Tracer::check_gradient_inputs(const std::vector<Tensor>& inputs) {
  for (const Tensor& input : inputs) {
    if (!known(input).is_outside || !has_outside_tape_ ||
        std::ranges::count(graph_.inputs, known(input).value) > 0)
      continue;
    fail<RuntimeError>(
        "grad: the function uses an outside tensor that has a hook or was computed from another, "
        "which a graph file does not hold; make that tensor or its hook inside the function");
  }
}

Value Tracer::call(std::string_view name, std::vector<Value> arguments) {
  return call(find_instruction(name), std::move(arguments));
}

Value Tracer::call(const std::shared_ptr<const Instruction>& instruction,
                   std::vector<Value> arguments) {
  if (instruction->name == "grad" || instruction->name == "pull_back") {
    for_each_tensor(arguments[0], [&](const Tensor& output) { known(output); });
    check_gradient_inputs(std::get<std::vector<Tensor>>(arguments[1]));
  }
  return add_call(instruction, arguments, instruction->run);
}

std::vector<Tensor> Tracer::call_graph(const Graph& graph, const std::vector<Tensor>& arguments) {
  std::vector<int64_t> operands;
  bool is_derived = false;
  for (const Tensor& argument : arguments) {
    // The graph's own calls may put its inputs on the tape, which the caller must not see.
    operands.push_back(known(argument.detach()).value);
    is_derived |= known(argument).is_derived;
  }
  std::vector<Tensor> results;
  {
    const Observing unseen(nullptr);
    std::optional<executor::WithoutData> without_data;
    if (options_.stand_in) without_data.emplace();
    results = run(graph, arguments);
  }
  const std::vector<int64_t> outputs = splice(graph_, graph, operands);
  for (size_t i = 0; i < results.size(); ++i) {
    const bool is_free = has_free_size(graph_.types[outputs[i]].shape) && options_.shapes;
    define(results[i], is_derived || is_free).value = outputs[i];
    // As `run` does, this leaves the results with memory of their own.
    results[i] = clone(results[i].detach());
  }
  return results;
}

std::vector<Tensor> Tracer::call_back(uint32_t serial, int64_t id, std::vector<Tensor>& given,
                                      const Callback& callback) {
  auto* self = dynamic_cast<Tracer*>(observer);
  if (!self || self->serial_ != serial) return callback();
  self->add_node("callback", {box(id)});
  for (Tensor& tensor : given) {
    // The tape may hand over a tensor that has a value already, such as the seed.
    if (self->known_.contains(&tensor.header())) tensor = get_item(tensor, {Ellipsis()});
    const int64_t value = self->define(tensor, self->has_derived_).value;
    self->graph_.nodes.back().results.push_back(value);
  }
  const Tracing tracing(*self, true);
  try {
    std::vector<Tensor> gradients = callback();
    self->add_node("return", {gradients});
    return gradients;
  } catch (...) {
    if (self->error_.empty()) self->error_ = "it came from a hook or a custom backward";
    throw;
  }
}

std::vector<Tensor> Tracer::custom_gradient(std::vector<Value> arguments, CustomBackward backward,
                                            CustomJvp /*jvp*/) {
  using Tensors = std::vector<Tensor>;
  const int64_t id = unused_callback_id(graph_);
  const auto watched = [serial = serial_, id, backward = std::move(backward)](
                           const Tensors& gradients, const Tensors& saved) {
    Tensors given = gradients;
    given.insert(given.end(), saved.begin(), saved.end());
    return call_back(serial, id, given, [&] {
      const auto middle = given.begin() + std::ssize(gradients);
      return backward({given.begin(), middle}, {middle, given.end()});
    });
  };
  arguments.insert(arguments.begin(), box(id));
  return std::get<Tensors>(add_call(
      find_instruction("custom_gradient"), arguments, [&](std::span<Value> given) -> Value {
        return argand::custom_gradient(unbox<std::string>(given[1]), unbox<Tensors>(given[2]),
                                       unbox<Tensors>(given[3]), unbox<Tensors>(given[4]), watched);
      }));
}

CallObserver::Hook Tracer::watch_hook(const Tensor& x, Hook hook) {
  const int64_t id = unused_callback_id(graph_);
  add_node("register_hook", {box(id), x});
  return [serial = serial_, id, hook = std::move(hook)](const Tensor& gradient) {
    std::vector<Tensor> given{gradient};
    return call_back(serial, id, given, [&] { return std::vector{hook(given[0])}; })[0];
  };
}

void Tracer::expose(const Tensor& x, std::string_view how) {
  if (is_constant(x)) return;
  fail<RuntimeError>(how,
                     ": a graph file cannot follow a tensor's values out of Argand; compute "
                     "with its operators, or return the tensor and read it after the call");
}

std::optional<Scalar> Tracer::read(const Tensor& x) {
  if (!is_tracing) {
    // An operator reads a bool to check its operands, and an integer to find a result's size.
    read_count_ |= is_integer(x.dtype());
    return options_.stand_in ? std::optional(assumed_element(x, options_.stand_in)) : std::nullopt;
  }
  if (is_constant(x)) return std::nullopt;
  if (options_.stand_in) fail<TypeError>("a Variable has no value until an Executor fetches it");
  if (is_inexact(x.dtype())) {
    fail<RuntimeError>("a graph file cannot follow a ", x.dtype(),
                       " value into a plain number; keep it a tensor (comparisons and `where` "
                       "work), or return it and read it after the call");
  }
  const Scalar number = first_element(x);
  add_node("check_value", {x, number});
  return number;
}

void Tracer::write(const Tensor& x) {
  if (is_older(x)) {
    fail<ValueError>("the function changes an argument or an outside tensor in place (", x.dtype(),
                     x.shape(), "), which a graph file cannot do");
  }
  const auto [first, last] = constants_.equal_range(impl(x).storage);
  std::for_each(first, last,
                [&](const auto& entry) { graph_.constants[entry.second].is_written = true; });
}

}  // namespace argand::graph::files
