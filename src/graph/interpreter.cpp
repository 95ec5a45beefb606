#include "graph/interpreter.h"

#include "amp/rules.h"
#include "argand/autograd.h"
#include "autograd/dispatch.h"
#include "core/context.h"
#include "core/fail.h"
#include "generated/operators.h"
#include "ops/graph_support.h"

namespace argand::graph {

using namespace detail;

namespace {

// A place in memory means what it did in the trace only if the strides around it are the same.
void restore_strides(const Graph& graph, Tensor& tensor, const Tensor& value) {
  const bool free = graph.free_axes.contains(id_of(value));
  if (free && !(value.is_contiguous() && tensor.is_contiguous()))
    fail<ops::Mismatch>("a write to a strided tensor needs the sizes that it was traced with");
  if (!free && !has_strides_of(tensor, value))
    tensor = ops::copy_with_strides(tensor, value.strides());
}

}  // namespace

bool fits(const Graph& graph, const Tensor& tensor, const Tensor& value) {
  const auto admits = [](int64_t declared, int64_t size) {
    return declared == -1 || declared == size;
  };
  return tensor.dtype() == value.dtype() && tensor.device() == value.device() &&
         std::ranges::equal(declared_shape(graph, value), tensor.shape(), admits);
}

std::vector<Tensor> interpret(const Graph& graph, std::span<const Tensor> inputs) {
  const NoGrad no_grad;
  const amp::AutocastState already_cast(nullptr);
  const ValueMap<size_t> last_use = last_uses(graph);
  ValueMap<Tensor> held;
  for (size_t i = 0; i < inputs.size(); ++i) held[id_of(graph.inputs[i])] = inputs[i];

  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    check_interrupt();
    const Node& node = graph.nodes[i];
    std::vector<Value> arguments = node.arguments;
    for_each_operand(arguments, [&](Tensor& operand) { substitute(operand, held); });
    if (node.op == &op::_place || node.op == &op::_overwritten)
      restore_strides(graph, std::get<Tensor>(arguments[0]), std::get<Tensor>(node.arguments[0]));

    std::vector<Tensor> results;
    for_each_tensor(autograd::call(*node.op, arguments),
                    [&](const Tensor& result) { results.push_back(result); });
    if (results.size() != node.results.size()) {
      fail<ops::Mismatch>(node.op->name, " gave ", results.size(), " results where the graph has ",
                          node.results.size());
    }
    for (size_t k = 0; k < results.size(); ++k) {
      const Tensor& value = node.results[k];
      if (!fits(graph, results[k], value)) {
        fail<ops::Mismatch>(node.op->name, " gave ", results[k].dtype(), results[k].shape(),
                            " where the graph has ", value.dtype(), value.shape());
      }
      if (last_use.contains(id_of(value))) held[id_of(value)] = results[k];
    }
    for_each_operand(node.arguments, [&](const Tensor& value) {
      if (last_use.at(id_of(value)) == i) held.erase(id_of(value));
    });
  }
  std::vector<Tensor> outputs = graph.outputs;
  for (Tensor& output : outputs) substitute(output, held);
  return outputs;
}

}  // namespace argand::graph
