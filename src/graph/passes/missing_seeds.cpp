// The tape skips the formulas behind an output that got no gradient. Running them on zeros instead
// would turn an infinite slope into NaN.
#include "generated/operators.h"
#include "graph/passes.h"

namespace argand::graph {

std::vector<bool> drop_missing_seeds(Graph& graph, const std::vector<bool>& missing) {
  // Bits, for the kinds of seed that a value depends on.
  enum : uint8_t { on_missing = 1, on_given = 2 };
  ValueMap<uint8_t> depends;
  const auto is_zero = [&](const Tensor& value) { return depends[id_of(value)] == on_missing; };
  for (size_t i = 0; i < missing.size(); ++i)
    depends[id_of(graph.inputs[i])] = missing[i] ? on_missing : on_given;

  std::vector<Node> nodes;
  ValueMap<Tensor> zeros;
  const auto replace_with_zeros = [&](Tensor& value) {
    if (!is_zero(value)) return;
    if (!zeros.contains(id_of(value))) {
      const Tensor dense = new_value(value.shape(), detail::contiguous_strides(value.shape()),
                                     value.dtype(), value.device());
      nodes.push_back(
          {&op::full, {value.shape(), Scalar(false), value.dtype(), value.device()}, {dense}});
      zeros[id_of(value)] = dense;
    }
    substitute(value, zeros);
  };
  for (Node node : graph.nodes) {
    uint8_t seeds = 0;
    for_each_operand(node.arguments, [&](const Tensor& value) { seeds |= depends[id_of(value)]; });
    for (const Tensor& result : node.results) depends[id_of(result)] = seeds;
    if (seeds == on_missing) continue;
    for_each_operand(node.arguments, replace_with_zeros);
    nodes.push_back(std::move(node));
  }

  std::vector<bool> left;
  left.reserve(graph.outputs.size());
  for (const Tensor& output : graph.outputs) left.push_back(!is_zero(output));
  std::erase_if(graph.outputs, is_zero);
  std::erase_if(graph.inputs, is_zero);
  graph.nodes = std::move(nodes);
  remove_dead_code(graph);
  return left;
}

}  // namespace argand::graph
