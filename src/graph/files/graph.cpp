#include "graph/files/graph.h"

#include <set>

#include "argand/ops.h"
#include "core/fail.h"

namespace argand::graph::files {

bool ValueType::admits(const Tensor& tensor) const {
  const auto fits = [](int64_t declared, int64_t size) {
    return declared == free_size || declared == size;
  };
  return !is_number && tensor.dtype() == dtype && tensor.device() == device &&
         std::ranges::equal(shape, tensor.shape(), fits);
}

std::vector<Value> results_in(const Value& returned) {
  std::vector<Value> results;
  detail::for_each_tensor(returned, [&](const Tensor& tensor) {
    if (tensor.defined()) results.emplace_back(tensor);
  });
  if (std::holds_alternative<Scalar>(returned)) results.push_back(returned);
  if (const auto* sizes = std::get_if<Shape>(&returned)) {
    for (const int64_t size : *sizes) results.emplace_back(Scalar(size));
  }
  return results;
}

// Each id belongs to a node, and is at most that node's index.
int64_t unused_callback_id(const Graph& graph) { return std::ssize(graph.nodes); }

std::vector<int64_t> splice(Graph& graph, const Graph& part, const std::vector<int64_t>& operands,
                            const std::vector<Shape>& output_shapes) {
  const int64_t group = std::ssize(graph.nodes);
  const auto check_shape = [&](int64_t value, const Shape& shape) {
    if (graph.types.at(value).shape == shape) return;
    graph.nodes.push_back({.instruction = find_instruction("check_shape"),
                           .arguments = {Tensor(), shape},
                           .tensors = {value},
                           .group = group});
  };
  std::map<int64_t, int64_t> ids;
  std::vector<int64_t> renamed(part.types.size(), no_value);
  const auto define = [&](int64_t& value) {
    value = renamed[value] = graph.add_value(part.types[value]);
  };
  for (size_t i = 0; i < part.inputs.size(); ++i) {
    renamed[part.inputs[i]] = operands.at(i);
    check_shape(operands[i], part.types[part.inputs[i]].shape);
  }
  for (const Constant& constant : part.constants)
    define(graph.constants.emplace_back(constant).value);
  for (const Node& original : part.nodes) {
    Node& node = graph.nodes.emplace_back(original);
    node.group = group;
    if (const Instruction::Kind kind = node.instruction->kind;
        kind == Instruction::registers_callback || kind == Instruction::begins_callback) {
      auto& id = std::get<int64_t>(node.arguments[0]);
      id = ids.try_emplace(id, unused_callback_id(graph) - 1).first->second;
    }
    for_each_use(node, [&](int64_t& value) { value = renamed[value]; });
    std::ranges::for_each(node.results, define);
  }
  std::vector<int64_t> outputs = part.outputs;
  for (int64_t& output : outputs) output = renamed[output];
  for (size_t i = 0; i < output_shapes.size(); ++i) check_shape(outputs.at(i), output_shapes[i]);
  return outputs;
}

Graph prune(const Graph& graph, const std::vector<int64_t>& outputs, Device device) {
  Graph pruned{graph.types, {}, {}, {}, outputs, {}};
  std::set<int64_t> needed(outputs.begin(), outputs.end());
  const auto is_needed = [&](int64_t value) { return needed.contains(value); };
  // A group stays or goes as a whole, since its writes and checks have no result to be needed by.
  for (auto last = graph.nodes.rbegin(); last != graph.nodes.rend();) {
    const auto first = std::find_if(last, graph.nodes.rend(),
                                    [&](const Node& node) { return node.group != last->group; });
    if (std::any_of(last, first, [&](const Node& node) {
          return std::ranges::any_of(node.results, is_needed);
        })) {
      std::for_each(last, first, [&](const Node& node) {
        for_each_use(node, [&](int64_t value) { needed.insert(value); });
        pruned.nodes.push_back(node);
      });
    }
    last = first;
  }
  std::ranges::reverse(pruned.nodes);
  std::ranges::copy_if(graph.inputs, std::back_inserter(pruned.inputs), is_needed);
  for (const Constant& constant : graph.constants) {
    if (!is_needed(constant.value)) continue;
    Tensor& tensor = pruned.constants.emplace_back(constant).tensor;
    tensor = astype(tensor, tensor.dtype(), false, device);
  }
  for (ValueType& type : pruned.types) type.device = device;
  for (Node& node : pruned.nodes) {
    for (Value& argument : node.arguments) {
      if (std::holds_alternative<Device>(argument)) argument = device;
    }
  }
  return pruned;
}

}  // namespace argand::graph::files
