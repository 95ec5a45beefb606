// Checks a graph against the rules that eager calls follow.
#include <unordered_set>

#include "core/fail.h"
#include "generated/operators.h"
#include "graph/ir.h"
#include "ops/execute.h"

namespace argand::graph {

using namespace detail;

namespace {

using Defined = std::unordered_set<ValueId>;

// Nothing for a composite without a rule of its own; the interpreter checks those as they run.
std::optional<TensorSpec> expected_result(const Node& node) {
  const Operator& op = *node.op;
  const Arguments arguments = node.arguments;
  if (op.infer_meta && !op.composite) return std::get<TensorSpec>(op.infer_meta(arguments));
  if (op.view) {
    const std::optional<Layout> layout = op.view(arguments);
    if (!layout) fail<RuntimeError>("the strides allow no view");
    const Tensor view = new_value(layout->shape, layout->strides, layout->dtype, {});
    if (view.shape() == node.results[0].shape() && !has_strides_of(node.results[0], view))
      fail<RuntimeError>("the strides are ", node.results[0].strides(), ", not ", view.strides());
    return spec_of(view);
  }
  if (op.pointwise) {
    TensorSpec spec{{}, ops::pointwise_types(op, arguments).result};
    for_each_operand(arguments, [&](const Tensor& operand) {
      spec.shape = meta::broadcast_shapes(spec.shape, operand.shape());
    });
    return spec;
  }
  if (&op == &op::_cast) return TensorSpec{shape_in(arguments[0]), unbox<DType>(arguments[1])};
  if (&op == &op::_overwritten) return spec_of(unbox<Tensor>(arguments[0]));
  return std::nullopt;
}

void verify_node(const Node& node, Defined& defined);

void verify_call(const Node& node) {
  if (node.arguments.size() != node.op->parameters.size())
    fail<RuntimeError>(node.arguments.size(), " arguments for ", node.op->parameters.size());
  if (is_primitive(*node.op) && node.results.size() != (node.op == &op::_guard ? 0 : 1))
    fail<RuntimeError>("it cannot have ", node.results.size(), " results");
  const std::optional<TensorSpec> spec = expected_result(node);
  if (!spec) return;
  const Tensor& result = node.results[0];
  if (result.shape() != spec->shape || result.dtype() != spec->dtype) {
    fail<RuntimeError>("the result is ", result.dtype(), result.shape(), ", but the rules give ",
                       spec->dtype, spec->shape);
  }
}

void verify_fused(const Node& node) {
  Defined inside;
  for_each_operand(node.arguments, [&](const Tensor& value) { inside.insert(id_of(value)); });
  for (const Node& step : node.body) verify_node(step, inside);
  if (node.body.empty() || node.results.size() != 1 ||
      !is_same_tensor(node.results[0], node.body.back().results[0]))
    fail<RuntimeError>("the result is not that of its last step");
}

void verify_node(const Node& node, Defined& defined) {
  as_operator(node.op ? node.op->full_name : "fused", [&] {
    for_each_operand(node.arguments, [&](const Tensor& value) {
      if (!defined.contains(id_of(value))) fail<RuntimeError>("an argument is not yet defined");
    });
    node.op ? verify_call(node) : verify_fused(node);
    for (const Tensor& result : node.results) {
      if (!defined.insert(id_of(result)).second) fail<RuntimeError>("a result is defined twice");
    }
  });
}

}  // namespace

void verify(const Graph& graph) {
  Defined defined;
  for (const Tensor& input : graph.inputs) {
    if (!defined.insert(id_of(input)).second) fail<RuntimeError>("the graph repeats an input");
  }
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    try {
      verify_node(graph.nodes[i], defined);
    } catch (const Error& error) {
      fail<RuntimeError>("node ", i, " of the graph is wrong: ", error.what());
    }
  }
  for (const Tensor& output : graph.outputs) {
    if (!defined.contains(id_of(output))) fail<RuntimeError>("an output is not defined");
  }
}

}  // namespace argand::graph
