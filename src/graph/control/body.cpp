#include "graph/control/body.h"

#include "autograd/tape.h"
#include "core/fail.h"
#include "executor/without_data.h"
#include "generated/composites.h"
#include "graph/files/interpreter.h"
#include "graph/files/tracer.h"

namespace argand::graph::control {

using namespace detail;
using files::Graph;
using files::Tracer;

namespace {

constexpr std::string_view no_values =
    "the body of a scan, while_loop, cond or checkpoint is recorded once, without values; compute "
    "with operators, such as where and func.cond";

Shape shape_for(const Example& example, const Shape& whole) {
  return {whole.begin() + (example.is_row ? 1 : 0), whole.end()};
}

Tensor stand_in_for(const Example& example, bool requires_grad) {
  const Observing unseen(nullptr);
  const executor::WithoutData without_data;
  const Tensor& x = example.x;
  Tensor blank = empty(shape_for(example, x.shape()), x.dtype(), x.device());
  if (requires_grad) impl(blank).edge = impl(autograd::watch(blank)).edge;
  return blank;
}

// The function's calls get a stand-in in place of every tensor that they did not make. So recording
// changes no tensor and no tape, and belongs to no level of vmap or jvp.
class BodyTracer final : public Tracer {
 public:
  struct Input {
    Tensor original, stand_in;
    int64_t value;
    bool requires_grad, is_closed;
    bool is_written = false, is_written_on_tape = false;
  };

  explicit BodyTracer(Tracer* outer) : Tracer({.is_body = true}), outer_(outer) {}

  const Input& add_input(const Example& example, bool is_closed) {
    const Tensor& x = example.x;
    const bool requires_grad = x.requires_grad();
    const OutsideLevels outside;
    const Tensor stand_in = stand_in_for(example, requires_grad);
    add_argument(stand_in, shape_for(example, outer_ ? outer_->declared_shape(x) : x.shape()));
    if (is_closed) {
      Known same = known(stand_in);
      same.tensor = x;
      known_[&x.header()] = same;
      closed_[&x.header()] = inputs.size();
    }
    return inputs.emplace_back(Input{x, stand_in, graph_.inputs.back(), requires_grad, is_closed});
  }

  Graph finish_body(const Tensors& outputs) {
    for (const Tensor& output : outputs) graph_.outputs.push_back(known(output).value);
    return std::move(graph_);
  }
  bool is_from_outside(const Tensor& x) const { return is_older(x); }
  bool has_read(const Tensor& x) const {
    return std::ranges::any_of(read_,
                               [&](const Tensor& read) { return may_share_memory(read, x); });
  }

  std::deque<Input> inputs;

 private:
  bool is_in_body() const override { return true; }
  Tracer* enclosing() const override { return outer_; }
  Known& add_constant(const Tensor& x) override { return add_input({x}, true), known(x); }
  Shape declared_shape(const Tensor& x) override {
    return outer_ && !known_.contains(&x.header()) ? outer_->declared_shape(x)
                                                   : Tracer::declared_shape(x);
  }

  // The stand-ins have no tape between them, so part of such a gradient would be lost.
  void check_gradient_inputs(const Tensors& wanted) override {
    for (const Tensor& x : wanted) {
      known(x);
      const auto comes_later = [&](const Input& input) {
        return !is_same_tensor(input.original, x) && x.requires_grad() &&
               autograd::depends_on(input.original, {&autograd::edge_of(x), 1});
      };
      if (!closed_.contains(&x.header()) || std::ranges::none_of(inputs, comes_later)) continue;
      fail<RuntimeError>(
          "a gradient in a recorded body cannot pass through work that was done outside it; call "
          "vjp or compute the result inside the body");
    }
  }

  void substitute(std::span<Value> arguments) override {
    files::for_each_slot(arguments, [&](Tensor& x) {
      const auto found = x.defined() ? closed_.find(&x.header()) : closed_.end();
      if (found != closed_.end()) x = inputs[found->second].stand_in;
    });
  }

  bool is_constant(const Tensor& x) override {
    const auto found = closed_.find(&x.header());
    const auto changes_it = [&](const Input& input) {
      return input.is_closed && input.is_written && may_share_memory(input.original, x);
    };
    if ((found == closed_.end() && known_.contains(&x.header())) ||
        std::ranges::any_of(inputs, changes_it) || (outer_ && !outer_->is_constant(x)))
      return false;
    read_.push_back(x);
    return true;
  }

  void expose(const Tensor& x, std::string_view how) override {
    if (is_constant(x)) return;
    fail<RuntimeError>(how, ": ", no_values);
  }

  std::optional<Scalar> read(const Tensor& x) override {
    if (is_tracing && !is_constant(x)) fail<RuntimeError>(no_values);
    if (!executor::lacks_data(x)) return std::nullopt;
    fail<RuntimeError>(
        "in a recorded body a size cannot depend on values; keep the shape fixed, for example with "
        "where(mask, x, 0) in place of x[mask], or x[i + arange(n)] in place of x[i:i + n]");
  }

  void write(const Tensor& x) override {
    for (Input& input : inputs) {
      if (impl(input.stand_in).storage != impl(x).storage) continue;
      input.is_written = true;
      input.is_written_on_tape |= is_grad_enabled();
    }
  }

  // These two hold the user's function, which a file cannot.
  Tensors custom_gradient(std::vector<Value> arguments, CustomBackward backward,
                          CustomJvp jvp) override {
    const auto run = [backward = std::move(backward),
                      jvp = std::move(jvp)](std::span<Value> given) {
      return Value(argand::custom_gradient(unbox<std::string>(given[0]), unbox<Tensors>(given[1]),
                                           unbox<Tensors>(given[2]), unbox<Tensors>(given[3]),
                                           backward, jvp));
    };
    const auto list = [](std::string_view name) {
      return files::required(name, ParameterType::tensor_list);
    };
    return std::get<Tensors>(call(live("PyLayer",
                                       {files::required("name", ParameterType::text),
                                        list("inputs"), list("outputs"), list("saved")},
                                       run),
                                  std::move(arguments)));
  }

  Hook watch_hook(const Tensor& x, Hook hook) override {
    const auto run = [hook = std::move(hook)](std::span<Value> given) {
      if (const auto& own = unbox<Tensor>(given[0]); own.requires_grad()) own.register_hook(hook);
      return Value();
    };
    call(live("hook", {files::required("x", ParameterType::tensor)}, run), {x});
    return [](const Tensor& /*gradient*/) { return Tensor(); };
  }

  static std::shared_ptr<const files::Instruction> live(
      std::string name, std::vector<Parameter> parameters,
      std::function<Value(std::span<Value>)> run) {
    return std::make_shared<files::Instruction>(
        files::Instruction{.name = std::move(name),
                           .parameters = std::move(parameters),
                           .run = std::move(run),
                           .holds_function = true});
  }

  Tracer* outer_;
  // The tensors whose values the function has been given.
  Tensors read_;
  // The places of the closed tensors among the inputs.
  std::unordered_map<const TensorHeader*, size_t> closed_;
};

// The graph works on a copy of an input that it writes to. And grad() needs its inputs on the tape,
// even in a run whose arguments are not.
void prepare_inputs(Graph& graph, const std::deque<BodyTracer::Input>& inputs) {
  const bool takes_gradient = std::ranges::any_of(
      graph.nodes, [](const files::Node& node) { return node.instruction->name == "grad"; });
  std::vector<files::Node> first;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const int64_t value = inputs[i].value;
    if (inputs[i].is_written) {
      graph.inputs[i] = graph.add_value(graph.types[value]);
      first.push_back(
          {files::find_instruction("clone"), {Tensor()}, {graph.inputs[i]}, {}, {value}, true});
    }
    if (takes_gradient && inputs[i].requires_grad)
      first.push_back({files::find_instruction("set_requires_grad"), {Tensor(), true}, {value}});
  }
  graph.nodes.insert(graph.nodes.begin(), first.begin(), first.end());
}

void note_write(Recorded& recorded, size_t closed, bool is_on_tape) {
  const auto known = std::ranges::find(recorded.writes, closed, &Recorded::Write::closed);
  if (known == recorded.writes.end())
    return recorded.writes.push_back({closed, recorded.graphs.size() - 1, is_on_tape});
  known->is_on_tape |= is_on_tape;
}

void check_written_alone(const Recorded& recorded, const std::vector<Example>& examples,
                         const Tensor& written) {
  const auto shares = [&](const Tensor& other) { return may_share_memory(written, other); };
  if (std::ranges::count_if(recorded.closed, shares) <= 1 &&
      std::ranges::none_of(examples, shares, &Example::x))
    return;
  fail<RuntimeError>("the body writes to a ", written.dtype(), written.shape(),
                     " tensor from outside, and uses another on the same memory; take the view "
                     "inside the body, or pass a clone()");
}

}  // namespace

std::vector<Example> examples_like(const Tensors& tensors, bool rows) {
  std::vector<Example> examples;
  for (const Tensor& x : tensors) examples.push_back({x, rows});
  return examples;
}

void Recorded::refuse_writes() const {
  if (writes.empty()) return;
  const Tensor& x = closed[writes[0].closed];
  fail<RuntimeError>("while it is recorded, the function cannot write to a ", x.dtype(), x.shape(),
                     " tensor from outside; return the new values");
}

void Recorded::write_back(std::span<const Tensor> values) const {
  for (size_t i = 0; i < writes.size(); ++i) {
    const GradMode mode(writes[i].is_on_tape && is_grad_enabled());
    assign(closed[writes[i].closed], values[i]);
  }
}

Recorded record_bodies(const std::vector<jit::Function>& functions,
                       const std::vector<Example>& examples) {
  Tracer* const outer = Tracer::current();
  Recorded recorded;
  // For each graph, the value that each closed tensor has at the end.
  std::vector<std::vector<int64_t>> values;
  for (const jit::Function& function : functions) {
    BodyTracer tracer(outer);
    Tensors arguments;
    for (const Example& example : examples)
      arguments.push_back(tracer.add_input(example, false).stand_in);
    for (const Tensor& x : recorded.closed) tracer.add_input({x}, true);
    const Tensors results = function(arguments);
    recorded.graphs.push_back(tracer.finish_body(results));
    prepare_inputs(recorded.graphs.back(), tracer.inputs);
    std::ranges::transform(results, std::back_inserter(recorded.results.emplace_back()), spec_of);
    recorded.draws |= tracer.has_drawn();
    values.emplace_back();
    for (size_t i = 0; examples.size() + i < tracer.inputs.size(); ++i) {
      const BodyTracer::Input& input = tracer.inputs[examples.size() + i];
      if (i == recorded.closed.size()) recorded.closed.push_back(input.original);
      values.back().push_back(input.value);
      if (!input.is_written || !tracer.is_from_outside(input.original)) continue;
      note_write(recorded, i, input.is_written_on_tape);
      if (tracer.has_read(input.original)) recorded.read_and_written = input.original;
    }
  }
  for (size_t k = 0; k < recorded.graphs.size(); ++k) {
    Graph& graph = recorded.graphs[k];
    const Graph& last = recorded.graphs.back();
    while (graph.inputs.size() < last.inputs.size()) {
      graph.inputs.push_back(graph.add_value(last.types[last.inputs[graph.inputs.size()]]));
      values[k].push_back(graph.inputs.back());
    }
    for (const Recorded::Write& write : recorded.writes)
      graph.outputs.push_back(values[k][write.closed]);
  }
  for (const Recorded::Write& write : recorded.writes)
    check_written_alone(recorded, examples, recorded.closed[write.closed]);
  return recorded;
}

jit::Function as_function(std::shared_ptr<const Graph> graph) {
  return [graph = std::move(graph)](const Tensors& arguments) {
    if (arguments.size() != graph->inputs.size())
      fail<ValueError>("a body takes ", graph->inputs.size(), " tensors, not ", arguments.size());
    return files::interpret(*graph, arguments);
  };
}

Outline outline_of(const jit::Function& function, const std::vector<Example>& examples) {
  const OutsideLevels outside;
  const NoGrad no_grad;
  Tensors arguments;
  for (const Example& example : examples) arguments.push_back(stand_in_for(example, false));
  const executor::WithoutData without_data;
  std::vector<TensorSpec> results;
  std::ranges::transform(function(arguments), std::back_inserter(results), spec_of);
  return {std::move(results), without_data.has_drawn(), without_data.bytes()};
}

}  // namespace argand::graph::control
