// Backward formulas conjugate on the way in and on the way out, so a chain of them has many pairs.
#include "generated/operators.h"
#include "graph/passes.h"

namespace argand::graph {

void remove_identities(Graph& graph) {
  ValueMap<Tensor> replacements;
  // From a conjugate to what it is the conjugate of.
  ValueMap<Tensor> conjugated;
  for (Node& node : graph.nodes) {
    for_each_operand(node.arguments, [&](Tensor& value) { substitute(value, replacements); });
    if (node.op != &op::conj && node.op != &op::_cast) continue;
    const auto* operand = std::get_if<Tensor>(node.arguments.data());
    if (!operand) continue;
    const Tensor& result = node.results[0];
    Tensor same = *operand;
    if (node.op == &op::conj) {
      conjugated[id_of(result)] = same;
      if (!conjugated.contains(id_of(same))) continue;
      substitute(same, conjugated);
    }
    if (has_type_of(same, result) && has_strides_of(same, result))
      replacements[id_of(result)] = same;
  }
  for (Tensor& output : graph.outputs) substitute(output, replacements);
  remove_dead_code(graph);
}

}  // namespace argand::graph
