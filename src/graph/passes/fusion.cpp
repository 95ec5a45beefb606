// From the last node to the first, a pointwise node joins its users' group if they are all in one.
// So no value is computed twice, and one that is stored is read as stored by all its users.
#include "generated/operators.h"
#include "graph/passes.h"
#include "plan/program.h"

namespace argand::graph {

using namespace detail;

namespace {

constexpr size_t most_steps = 48;
// From this size on the CPU looks a costly 16-bit function up, which no fused loop can match.
constexpr int64_t tabulated_size = 65536;

const Tensor* first_operand(const Node& node) { return std::get_if<Tensor>(node.arguments.data()); }

bool is_fusible(const Node& node) {
  if (node.op == &op::_cast || node.op == &op::_reduce || node.op == &op::full) return true;
  const Tensor* x = node.op->pointwise && node.op->costly ? first_operand(node) : nullptr;
  const bool tabulated = x && itemsize(x->dtype()) == 2 && is_floating_point(x->dtype()) &&
                         x->size() >= tabulated_size && x->device() == Device() &&
                         (node.arguments.size() == 1 || !node.op->parameters[1].is_promoted());
  return node.op->pointwise && !tabulated;
}

// A program holds a value in its computing dtype. That is a gain for a 16-bit float, unless the
// rounding is what was asked for, and wrong for a narrow integer, which must wrap.
bool may_stay_wide(const Node& node) {
  const DType dtype = node.results[0].dtype();
  return compute_dtype(dtype) == dtype ||
         (is_inexact(dtype) && node.op != &op::_cast && node.op != &op::_nextafter);
}

// Comparisons, casts to integers and nextafter see the value that eager mode sees.
bool needs_rounded_operands(const Node& node) {
  return !is_inexact(node.results[0].dtype()) || node.op == &op::_nextafter;
}

class Fusion {
 public:
  explicit Fusion(Graph& graph) : graph_(graph) {
    for (const Node& node : graph.nodes) {
      if (node.op == &op::full) constants_[id_of(node.results[0])] = &node;
    }
    for (const Tensor& output : graph.outputs) use(output, none);
  }

  void run() {
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) place(*node);
    std::vector<Node> nodes;
    for (auto group = groups_.rbegin(); group != groups_.rend(); ++group)
      nodes.push_back(finish(*group));
    graph_.nodes = std::move(nodes);
  }

 private:
  static constexpr size_t none = SIZE_MAX;

  // Its nodes, the last one first.
  struct Group {
    std::vector<const Node*> nodes;
    std::vector<Tensor> inputs = {};
    // How many elements its program computes.
    int64_t size = 0;
  };

  void use(const Tensor& value, size_t group) {
    const auto [entry, added] = users_.try_emplace(id_of(value), group);
    if (entry->second != group) entry->second = none;
  }

  // Every user gets its own copy of a constant. A reduction takes its shape from its inputs.
  bool is_inlined(const Tensor& value, const Group& group) const {
    return constants_.contains(id_of(value)) &&
           (value.ndim() == 0 || group.nodes[0]->op != &op::_reduce);
  }

  std::vector<Tensor> inputs_with(const Group& group, const Node& node) const {
    std::vector<Tensor> inputs = group.inputs;
    std::erase_if(inputs, [&](const Tensor& x) { return is_same_tensor(x, node.results[0]); });
    for_each_operand(node.arguments, [&](const Tensor& value) {
      const auto same = [&](const Tensor& x) { return is_same_tensor(x, value); };
      if (!is_inlined(value, group) && std::ranges::none_of(inputs, same)) inputs.push_back(value);
    });
    return inputs;
  }

  size_t group_to_join(const Node& node) const {
    if (node.op == &op::_reduce || node.op == &op::full || !may_stay_wide(node)) return none;
    const auto user = users_.find(id_of(node.results[0]));
    if (user == users_.end() || user->second == none) return none;
    const Group& group = groups_[user->second];
    // A smaller value would be computed again for each element that it is broadcast to.
    const bool joins = node.results[0].size() == group.size && group.nodes.size() < most_steps &&
                       inputs_with(group, node).size() <= plan::max_inputs;
    return joins ? user->second : none;
  }

  void place(const Node& node) {
    if (!is_fusible(node)) {
      groups_.push_back({{&node}});
      return for_each_operand(node.arguments, [&](const Tensor& value) { use(value, none); });
    }
    size_t index = group_to_join(node);
    if (index == none) {
      index = groups_.size();
      groups_.push_back(
          {.nodes = {},
           .size = (node.op == &op::_reduce ? *first_operand(node) : node.results[0]).size()});
    }
    Group& group = groups_[index];
    group.nodes.push_back(&node);
    group.inputs = inputs_with(group, node);
    for_each_operand(node.arguments, [&](const Tensor& value) {
      use(value, needs_rounded_operands(node) && is_half_precision(value.dtype()) ? none : index);
    });
  }

  Node finish(const Group& group) const {
    if (!is_fusible(*group.nodes[0])) return *group.nodes[0];
    Node fused{nullptr, {group.inputs.begin(), group.inputs.end()}, group.nodes[0]->results};
    ValueMap<Tensor> own;
    for (auto member = group.nodes.rbegin(); member != group.nodes.rend(); ++member) {
      Node step = **member;
      for_each_operand(step.arguments, [&](Tensor& value) {
        if (!is_inlined(value, group)) return;
        const auto [copy, added] = own.try_emplace(id_of(value), new_value_like(value));
        if (added)
          fused.body.push_back({&op::full, constants_.at(id_of(value))->arguments, {copy->second}});
        value = copy->second;
      });
      fused.body.push_back(std::move(step));
    }
    return fused.body.size() == 1 ? fused.body[0] : fused;
  }

  Graph& graph_;
  ValueMap<const Node*> constants_;
  // The one group that uses a value, or `none`.
  ValueMap<size_t> users_;
  std::vector<Group> groups_;
};

}  // namespace

void fuse(Graph& graph) { Fusion(graph).run(); }

}  // namespace argand::graph
