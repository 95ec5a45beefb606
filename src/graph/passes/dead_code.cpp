#include <unordered_set>

#include "generated/operators.h"
#include "graph/passes.h"

namespace argand::graph {

void remove_dead_code(Graph& graph) {
  std::unordered_set<ValueId> needed;
  const auto need = [&](const Tensor& value) { needed.insert(id_of(value)); };
  const auto is_needed = [&](const Tensor& value) { return needed.contains(id_of(value)); };
  std::ranges::for_each(graph.outputs, need);

  std::vector<Node> kept;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    // An unused draw stays, so that the later ones get the numbers that they get in eager mode.
    if (node->op != &op::_guard && !node->is_random &&
        std::ranges::none_of(node->results, is_needed))
      continue;
    for_each_operand(node->arguments, need);
    kept.push_back(std::move(*node));
  }
  std::ranges::reverse(kept);
  graph.nodes = std::move(kept);
}

}  // namespace argand::graph
