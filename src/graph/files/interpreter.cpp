#include "graph/files/interpreter.h"

#include <deque>
#include <set>

#include "amp/rules.h"
#include "argand/ops.h"
#include "autograd/tape.h"
#include "core/context.h"
#include "core/fail.h"
#include "executor/deferral.h"
#include "graph/files/tracer.h"

namespace argand::graph::files {

using namespace detail;

namespace {

// Calls of hooks nest only as deep as the orders of a derivative go.
constexpr int deepest_callback = 32;

int64_t as_size(const Scalar& number) {
  if (number.dtype() != DType::int64 || number.is_huge_integer())
    fail<TypeError>("a size must be an integer, not ", number);
  return number.to<int64_t>();
}

void put_number(Value& argument, int64_t position, const Scalar& number) {
  auto* list = std::get_if<Shape>(&argument);
  auto* key = std::get_if<Index>(&argument);
  const auto place = static_cast<size_t>(position);
  IndexItem* item = key && place / 3 < key->size() ? &(*key)[place / 3] : nullptr;
  if (std::holds_alternative<Scalar>(argument)) {
    argument = number;
  } else if (std::holds_alternative<int64_t>(argument)) {
    argument = box(as_size(number));
  } else if (std::holds_alternative<double>(argument) && !is_complex(number.dtype())) {
    argument = box(number.real());
  } else if (list && place < list->size()) {
    (*list)[position] = as_size(number);
  } else if (auto* slice = std::get_if<Slice>(item)) {
    if (place % 3 == 2) {
      slice->step = as_size(number);
    } else {
      (place % 3 == 0 ? slice->start : slice->stop) = as_size(number);
    }
  } else if (item) {
    *item = as_size(number);
  } else {
    fail<ValueError>("an argument has no place ", position, " for the number ", number);
  }
}

// The graph can then neither write to the tensor nor change its shape or its place on the tape.
Tensor protected_alias(const Tensor& tensor) {
  Tensor view = alias(tensor);
  impl(view).read_only = true;
  return view;
}

class Interpreter {
 public:
  Interpreter(const Graph& graph, const std::vector<Tensor>& arguments)
      : graph_(graph), held_(graph.types.size()), uses_left_(graph.types.size()) {
    for (const Node& node : graph.nodes) for_each_use(node, [&](int64_t v) { ++uses_left_[v]; });
    for (const int64_t output : graph.outputs) ++uses_left_[output];
    for (size_t i = 0; i < arguments.size(); ++i)
      held_[graph.inputs[i]] = autograd::pass_on(arguments[i]);
    for (const auto& [value, tensor, is_written] : graph.constants)
      held_[value] = is_written ? clone(tensor) : protected_alias(tensor);
  }

  std::vector<Tensor> run_all() {
    if (run_from(0) < graph_.nodes.size()) fail<ValueError>("the graph returns from no callback");
    std::vector<Tensor> outputs;
    outputs.reserve(graph_.outputs.size());
    for (const int64_t output : graph_.outputs) outputs.push_back(std::get<Tensor>(take(output)));
    return outputs;
  }

 private:
  // A value is dropped at its last use, which frees its memory.
  Value take(int64_t value) {
    if (std::holds_alternative<std::monostate>(held_[value]))
      fail<Mismatch>("value ", value, " comes from a hook that has not run");
    return --uses_left_[value] > 0 ? held_[value] : std::exchange(held_[value], {});
  }

  std::vector<Value> arguments_of(const Node& node) {
    std::vector<Value> arguments = node.arguments;
    auto next = node.tensors.begin();
    for_each_slot(arguments, [&](Tensor& slot) {
      if (const int64_t value = *next++; value != no_value) slot = std::get<Tensor>(take(value));
    });
    for (const NumberUse& use : node.numbers)
      put_number(arguments[use.argument], use.position, std::get<Scalar>(take(use.value)));
    return arguments;
  }

  void define(const Node& node, const Value& returned) {
    std::vector<Value> results = results_in(returned);
    const std::string& name = node.instruction->name;
    if (results.size() != node.results.size()) {
      fail<FrozenSize>(name, ": the number of results was ", node.results.size(), ", and is now ",
                       results.size());
    }
    for (size_t i = 0; i < results.size(); ++i) {
      const ValueType& type = graph_.types[node.results[i]];
      const auto* tensor = std::get_if<Tensor>(&results[i]);
      if (!tensor && !type.is_number) fail<Mismatch>(name, " gave a number in place of a tensor");
      if (tensor && !type.admits(*tensor)) {
        fail<Mismatch>(name, " gave ", tensor->dtype(), tensor->shape(), " where the graph has ",
                       type.dtype, type.shape);
      }
      if (uses_left_[node.results[i]] > 0) held_[node.results[i]] = std::move(results[i]);
    }
  }

  // Runs nodes up to the end of the graph or of the present callback, and says where that is.
  size_t run_from(size_t place) {
    for (; place < graph_.nodes.size(); ++place) {
      check_interrupt();
      const Node& node = graph_.nodes[place];
      const Instruction& instruction = *node.instruction;
      if (instruction.kind == Instruction::ends_callback) break;
      if (instruction.kind == Instruction::begins_callback) {
        // The tape will ask for it during the `grad` that follows.
        waiting_[std::get<int64_t>(node.arguments[0])].push_back(place);
        place = end_of_callback(place);
        continue;
      }
      std::vector<Value> arguments = arguments_of(node);
      const GradMode mode(node.grad_enabled);
      const amp::AutocastState casting(node.cast_rules);
      define(node, instruction.run ? instruction.run(arguments) : register_callback(arguments));
    }
    return place;
  }

  size_t end_of_callback(size_t place) const {
    for (int depth = 0; place < graph_.nodes.size(); ++place) {
      const Instruction::Kind kind = graph_.nodes[place].instruction->kind;
      if (kind == Instruction::begins_callback) ++depth;
      if (kind == Instruction::ends_callback && --depth == 0) return place;
    }
    fail<ValueError>("a callback in the graph has no end");
  }

  // Runs the next recorded call of that hook or backward. Nothing, if there is none.
  std::optional<std::vector<Tensor>> call_back(int64_t id, const std::vector<Tensor>& given) {
    std::deque<size_t>& calls = waiting_[id];
    if (calls.empty()) return std::nullopt;
    if (++depth_ > deepest_callback) fail<ValueError>("the graph's callbacks nest too deep");
    const size_t start = calls.front();
    calls.pop_front();
    define(graph_.nodes[start], given);
    const Node& last = graph_.nodes[run_from(start + 1)];
    --depth_;
    return std::get<std::vector<Tensor>>(arguments_of(last)[0]);
  }

  Value register_callback(const std::vector<Value>& arguments) {
    using Tensors = std::vector<Tensor>;
    const auto id = std::get<int64_t>(arguments[0]);
    if (const auto* x = std::get_if<Tensor>(&arguments[1])) {
      // A hook has no recorded call once the function has removed it.
      x->register_hook([this, id](const Tensor& gradient) {
        const Tensors replacement = call_back(id, {gradient}).value_or(Tensors());
        return replacement.empty() ? Tensor() : replacement[0];
      });
      return {};
    }
    const auto backward = [this, id](Tensors given, const Tensors& saved) {
      given.insert(given.end(), saved.begin(), saved.end());
      std::optional<Tensors> gradients = call_back(id, given);
      if (!gradients) fail<Mismatch>("the tape needs a backward that did not run then");
      return std::move(*gradients);
    };
    return custom_gradient(unbox<std::string>(arguments[1]), unbox<Tensors>(arguments[2]),
                           unbox<Tensors>(arguments[3]), unbox<Tensors>(arguments[4]), backward);
  }

  const Graph& graph_;
  std::vector<Value> held_;
  std::vector<int64_t> uses_left_;
  // For each hook or backward, where its recorded calls begin.
  std::map<int64_t, std::deque<size_t>> waiting_;
  int depth_ = 0;
};

void check_arguments(const Graph& graph, const std::vector<Tensor>& arguments) {
  if (arguments.size() != graph.inputs.size())
    fail<TypeError>("the graph takes ", graph.inputs.size(), " tensors, not ", arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Tensor& given = arguments[i];
    const ValueType& type = graph.types[graph.inputs[i]];
    if (given.dtype() != type.dtype)
      fail<TypeError>("argument ", i, " must be ", type.dtype, ", not ", given.dtype());
    if (!type.admits(given)) {
      fail<ValueError>("argument ", i, " must be ", type.shape, " on ", type.device, ", not ",
                       given.shape(), " on ", given.device());
    }
    if (is_grad_enabled() && given.requires_grad()) {
      fail<RuntimeError>("a loaded graph has no gradient, but argument ", i,
                         " requires one; detach() it, or call under no_grad");
    }
  }
}

}  // namespace

std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& arguments) {
  return Interpreter(graph, arguments).run_all();
}

std::vector<Tensor> run(const Graph& graph, const std::vector<Tensor>& arguments) {
  check_arguments(graph, arguments);
  if (Tracer* tracer = Tracer::current()) {
    if (!tracer->is_in_body()) return tracer->call_graph(graph, arguments);
    const auto again = [own = std::make_shared<Graph>(graph)](std::span<Value> given) -> Value {
      const NoGrad no_grad;
      return run(*own, std::get<std::vector<Tensor>>(given[0]));
    };
    const Instruction loaded{.name = "loaded function",
                             .parameters = {required("inputs", ParameterType::tensor_list)},
                             .run = again,
                             .holds_function = true};
    return std::get<std::vector<Tensor>>(
        tracer->call(std::make_shared<Instruction>(loaded), {arguments}));
  }
  const StandardFloatMode standard;
  const NoGrad no_grad;
  const amp::AutocastState uncast(nullptr);
  std::vector<Tensor> results;
  try {
    const executor::Deferral deferral;
    results = interpret(graph, arguments);
    std::set<const Storage*> taken;
    for (Tensor& result : results) {
      const bool shared =
          impl(result).read_only || !taken.insert(impl(result).storage.get()).second;
      result = shared ? clone(result.detach()) : result.detach();
    }
    deferral.finish();
  } catch (const Mismatch& mismatch) {
    fail<ValueError>("these arguments leave the path on which the graph was saved (",
                     mismatch.what(), ")");
  }
  return results;
}

}  // namespace argand::graph::files
