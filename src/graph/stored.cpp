#include "graph/stored.h"

#include "argand/autograd.h"
#include "core/fail.h"
#include "core/observer.h"
#include "graph/encoding.h"
#include "graph/interpreter.h"
#include "ops/graph_support.h"

namespace argand::graph {

using detail::fail;

namespace {

Trace trace_pure(const Source& source, const std::vector<Tensor>& examples) {
  const NoGrad no_grad;
  std::vector<Tensor> detached;
  std::ranges::transform(examples, std::back_inserter(detached), &Tensor::detach);
  Trace traced = trace(source, detached);
  if (!traced.written.empty()) {
    const Tensor& value = traced.forward.inputs[traced.written[0]];
    fail<ValueError>("the function changes an argument or an outside tensor in place (",
                     value.dtype(), value.shape(), "), which a file cannot do");
  }
  traced.forward.outputs.resize(traced.result_count);
  return traced;
}

[[noreturn]] void refuse_free_axes(std::string_view where) {
  fail<ValueError>("a size given as -1 is used as a number by ", where,
                   "; give the size, or write the function without it, as in reshape(x, [-1, 4])");
}

// The two traces must make the same calls. Where their values' sizes differ, any size will do.
void free_differing_axes(Trace& kept, const Trace& other) {
  ValueMap<int64_t> numbers;
  const auto number_of = [&](const Tensor& value) { return numbers.at(id_of(value)); };
  const auto match = [&](const auto& values, const auto& others, std::string_view where) {
    if (values.size() != others.size()) refuse_free_axes(where);
    for (size_t i = 0; i < values.size(); ++i) {
      const Tensor& value = values[i];
      if (value.ndim() != others[i].ndim()) refuse_free_axes(where);
      const auto number = std::ssize(numbers);
      numbers[id_of(value)] = numbers[id_of(others[i])] = number;
      for (int64_t axis = 0; axis < value.ndim(); ++axis) {
        if (value.shape()[axis] != others[i].shape()[axis])
          kept.forward.free_axes[id_of(value)] |= meta::AxisSet{1} << axis;
      }
    }
  };
  match(kept.forward.inputs, other.forward.inputs, "a constant");
  if (!captures_alike(kept, other)) refuse_free_axes("a constant");
  const std::vector<Node>& nodes = kept.forward.nodes;
  if (nodes.size() != other.forward.nodes.size()) refuse_free_axes("a loop or a branch");
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& twin = other.forward.nodes[i];
    if (encode_call(nodes[i], number_of) != encode_call(twin, number_of))
      refuse_free_axes(nodes[i].op->name);
    match(nodes[i].results, twin.results, nodes[i].op->name);
  }
  if (!std::ranges::equal(kept.forward.outputs, other.forward.outputs, {}, number_of, number_of))
    refuse_free_axes("a branch");
}

}  // namespace

Stored store(const Source& source, const std::vector<Tensor>& examples,
             const std::vector<Tensor>& other_examples) {
  detail::refuse_while_tracing("jit.save", "call it outside the function");
  Trace traced = trace_pure(source, examples);
  if (!other_examples.empty()) free_differing_axes(traced, trace_pure(source, other_examples));
  return {std::move(traced.forward), std::move(traced.captured), {}};
}

Results call_stored(const Stored& stored, const std::vector<Tensor>& arguments) {
  const Graph& graph = stored.graph;
  if (arguments.size() != stored.argument_count())
    fail<TypeError>("the graph takes ", stored.argument_count(), " tensors, not ",
                    arguments.size());
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Tensor& given = arguments[i];
    const Tensor& value = graph.inputs[i];
    if (given.dtype() != value.dtype())
      fail<TypeError>("argument ", i, " must be ", value.dtype(), ", not ", given.dtype());
    if (!fits(graph, given, value)) {
      fail<ValueError>("argument ", i, " must be ", declared_shape(graph, value), " on ",
                       value.device(), ", not ", given.shape(), " on ", given.device());
    }
    if (is_grad_enabled() && given.requires_grad()) {
      fail<RuntimeError>("a loaded graph has no gradient, but argument ", i,
                         " requires one; detach() it, or call under no_grad");
    }
  }
  std::vector<Tensor> inputs = arguments;
  inputs.insert(inputs.end(), stored.constants.begin(), stored.constants.end());
  try {
    return {interpret(graph, inputs)};
  } catch (const ops::Mismatch& mismatch) {
    fail<ValueError>("these arguments leave the path on which the graph was saved (",
                     mismatch.what(), ")");
  }
}

}  // namespace argand::graph
