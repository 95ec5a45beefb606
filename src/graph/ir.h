// A graph: operator calls in the order in which they run, each value defined once.
//
// A value is a Tensor with a shape, strides, a dtype and a device, but no memory. So a node's
// arguments are those of an eager call, and the same shape rules read them. Nothing is changed in
// place: a write is an `_overwritten` node, which gives a new value.
#pragma once

#include <unordered_map>

#include "core/operator.h"
#include "meta/shapes.h"

namespace argand::graph {

using detail::for_each_operand;
using detail::Operator;
using detail::Value;

struct Node {
  // Null for a fused node.
  const Operator* op = nullptr;
  std::vector<Value> arguments;
  std::vector<Tensor> results;
  // It draws random numbers, so it is neither dropped nor merged.
  bool is_random = false;
  // A fused node's pointwise steps, perhaps with a reduction last. They run as one Program.
  std::vector<Node> body = {};
};

using ValueId = const detail::TensorHeader*;
template <class T> using ValueMap = std::unordered_map<ValueId, T>;
inline ValueId id_of(const Tensor& value) { return &value.header(); }

struct Graph {
  std::vector<Tensor> inputs;
  std::vector<Node> nodes;
  std::vector<Tensor> outputs;
  // In a stored graph, the axes of a value that may have any size.
  ValueMap<meta::AxisSet> free_axes = {};
};

Tensor new_value(const Shape& shape, const Shape& strides, DType dtype, Device device);
Tensor new_value_like(const Tensor& tensor);
// The same shape, dtype and device.
bool has_type_of(const Tensor& tensor, const Tensor& value);
// Whether the strides agree wherever they matter. The shapes must be equal.
bool has_strides_of(const Tensor& tensor, const Tensor& value);

// With -1 for each free axis.
Shape declared_shape(const Graph& graph, const Tensor& value);

// Rebinds the value if the map has another for it.
void substitute(Tensor& value, const ValueMap<Tensor>& replacements);
// For each value that is used, the index of the last node that uses it; for an output,
// nodes.size().
ValueMap<size_t> last_uses(const Graph& graph);

// Pointwise operators, views, kernels, and `empty`, `full`, `_cast`, `_reduce`, `_overwritten` and
// `_guard`.
bool is_primitive(const Operator& op);

// Throws RuntimeError unless each value is defined once and before its use, and each node's results
// are what its operator's rules give.
void verify(const Graph& graph);
std::string to_text(const Graph& graph);

}  // namespace argand::graph
