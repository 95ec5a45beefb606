// The graph that a file holds: the calls that a function made, in their order.
//
// It is an eager program. A view shares memory and a write changes it, as in eager mode, and `grad`
// uses the tape. A value is a tensor or a plain number, such as a size, and is known by its index.
#pragma once

#include <map>

#include "graph/files/instructions.h"

namespace argand::detail {
struct CastRules;
}

namespace argand::graph::files {

// In a declared shape, an axis that may have any size.
inline constexpr int64_t free_size = -1;
// In a list of gradients, the value that stands for none.
inline constexpr int64_t no_value = -1;

struct ValueType {
  bool is_number = false;
  DType dtype = DType::float32;
  Device device = {};
  Shape shape = {};

  bool admits(const Tensor& tensor) const;
};

// A number among a node's arguments that is computed when the graph runs.
struct NumberUse {
  size_t argument;
  // Its place in a list. In an index, item i has the places 3i to 3i + 2: start, stop and step.
  int64_t position;
  int64_t value;
};

struct Node {
  std::shared_ptr<const Instruction> instruction;
  // Every tensor in them is undefined, and `tensors` has the value for each, in order.
  std::vector<Value> arguments = {};
  std::vector<int64_t> tensors = {};
  std::vector<NumberUse> numbers = {};
  std::vector<int64_t> results = {};
  // The modes in which the call was made.
  bool grad_enabled = false;
  const detail::CastRules* cast_rules = nullptr;
  // Nodes that were spliced in together have the same group. Files do not store it.
  int64_t group = 0;
};

struct Constant {
  int64_t value;
  Tensor tensor;
  // The graph writes to it, so each run takes a copy.
  bool is_written = false;
};

struct Graph {
  std::vector<ValueType> types;
  std::vector<int64_t> inputs;
  std::vector<Constant> constants;
  std::vector<Node> nodes;
  std::vector<int64_t> outputs;
  // How Python nests the results, as JSON. It may be empty.
  std::string arrangement;

  int64_t add_value(ValueType type) {
    types.push_back(std::move(type));
    return std::ssize(types) - 1;
  }
};

// Calls visit(tensor) for each tensor among the arguments, those in an index included.
template <class Arguments, class Visit> void for_each_slot(Arguments& arguments, Visit&& visit) {
  for (auto& argument : arguments) {
    std::span one(&argument, 1);
    detail::for_each_operand(one, visit);
    if (auto* key = std::get_if<Index>(&argument)) {
      for (auto& item : *key) {
        if (auto* tensor = std::get_if<Tensor>(&item)) visit(*tensor);
      }
    }
  }
}

// Calls visit(value) for each value that the node uses.
template <class SomeNode, class Visit> void for_each_use(SomeNode& node, Visit&& visit) {
  for (auto& value : node.tensors) {
    if (value != no_value) visit(value);
  }
  for (auto& use : node.numbers) visit(use.value);
}

// The tensors or numbers in what an instruction returned. Undefined tensors are left out.
std::vector<Value> results_in(const Value& returned);

// A hook or a custom backward has an id, by which its recorded calls name it.
int64_t unused_callback_id(const Graph& graph);

// Appends the nodes of `part`, with `operands` for its inputs, and gives the values of its outputs.
// If there are `output_shapes`, a run checks that the outputs have them.
std::vector<int64_t> splice(Graph& graph, const Graph& part, const std::vector<int64_t>& operands,
                            const std::vector<Shape>& output_shapes = {});
// The groups of nodes and the inputs that these outputs need, with everything on the device.
Graph prune(const Graph& graph, const std::vector<int64_t>& outputs, Device device);

// A value without a name is shown as % and its index.
std::string to_text(const Graph& graph, const std::map<int64_t, std::string>& names = {});

}  // namespace argand::graph::files
