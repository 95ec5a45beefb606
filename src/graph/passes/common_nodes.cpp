#include "graph/encoding.h"
#include "graph/passes.h"

namespace argand::graph {

void merge_common_nodes(Graph& graph) {
  ValueMap<Tensor> replacements;
  // From the bytes of a call to its results.
  std::unordered_map<std::string, std::vector<Tensor>> seen;
  const auto address = [](const Tensor& value) {
    return reinterpret_cast<uintptr_t>(id_of(value));
  };
  std::vector<Node> kept;
  for (Node& node : graph.nodes) {
    for_each_operand(node.arguments, [&](Tensor& value) { substitute(value, replacements); });
    if (!node.is_random) {
      const auto [first, added] = seen.try_emplace(encode_call(node, address), node.results);
      for (size_t i = 0; !added && i < node.results.size(); ++i)
        replacements[id_of(node.results[i])] = first->second[i];
      if (!added) continue;
    }
    kept.push_back(node);
  }
  for (Tensor& output : graph.outputs) substitute(output, replacements);
  graph.nodes = std::move(kept);
}

}  // namespace argand::graph
