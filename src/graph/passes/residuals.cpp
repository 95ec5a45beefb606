// A value that the forward graph hands over must be stored, which cuts a fused chain in two. One
// that is cheap to compute from what is handed over anyway is computed again instead.
#include <unordered_set>

#include "generated/operators.h"
#include "graph/passes.h"

namespace argand::graph {

namespace {

// A fused 16-bit value is not rounded, so computing it twice could give two results.
bool is_cheap(const Node& node) {
  if (node.op->view || node.op == &op::conj || node.op == &op::full) return true;
  return node.op->pointwise && !node.op->costly &&
         detail::compute_dtype(node.results[0].dtype()) == node.results[0].dtype();
}

class Connection {
 public:
  Connection(Graph& forward, Graph& backward) : forward_(forward), backward_(backward) {
    for (const Tensor& seed : backward.inputs) defined_.insert(id_of(seed));
    for (const Node& node : backward.nodes) {
      for (const Tensor& result : node.results) defined_.insert(id_of(result));
      for_each_operand(node.arguments, [&](const Tensor& value) { wanted_.insert(id_of(value)); });
    }
    for (const Tensor& gradient : backward.outputs) wanted_.insert(id_of(gradient));
  }

  void run() {
    choose_repeated();
    std::vector<Node> nodes;
    for (auto node = forward_.nodes.rbegin(); node != forward_.nodes.rend(); ++node) {
      if (!repeated_.contains(&*node) || !wanted_.contains(id_of(node->results[0]))) continue;
      nodes.push_back(*node);
      defined_.insert(id_of(node->results[0]));
      for_each_operand(node->arguments, [&](const Tensor& value) { wanted_.insert(id_of(value)); });
    }
    backward_.nodes.insert(backward_.nodes.begin(), nodes.rbegin(), nodes.rend());
    const auto hand_over = [&](const Tensor& value) {
      if (!defined_.insert(id_of(value)).second) return;
      forward_.outputs.push_back(value);
      backward_.inputs.push_back(value);
    };
    for (const Node& node : backward_.nodes) for_each_operand(node.arguments, hand_over);
    std::ranges::for_each(backward_.outputs, hand_over);
  }

 private:
  // The backward graph keeps to what the tape would have saved, since the caller is free to change
  // any other argument or result in place.
  void choose_repeated() {
    std::unordered_set<ValueId> available = wanted_;
    for (const Node& node : forward_.nodes) {
      if (!is_cheap(node)) continue;
      bool at_hand = true;
      for_each_operand(node.arguments,
                       [&](const Tensor& value) { at_hand &= available.contains(id_of(value)); });
      // A view shares its operand's memory, and a conjugate may fold into a product.
      if (!at_hand && !node.op->view && node.op != &op::conj) continue;
      repeated_.insert(&node);
      if (at_hand) available.insert(id_of(node.results[0]));
    }
  }

  Graph& forward_;
  Graph& backward_;
  std::unordered_set<ValueId> defined_;
  std::unordered_set<ValueId> wanted_;
  std::unordered_set<const Node*> repeated_;
};

}  // namespace

void hand_over_residuals(Graph& forward, Graph& backward) { Connection(forward, backward).run(); }

}  // namespace argand::graph
