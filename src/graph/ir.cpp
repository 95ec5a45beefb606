#include "graph/ir.h"

#include "generated/operators.h"

namespace argand::graph {

Tensor new_value(const Shape& shape, const Shape& strides, DType dtype, Device device) {
  Tensor value(new detail::TensorImpl);
  detail::set_layout(detail::impl(value), shape, strides);
  value.header().dtype = dtype;
  value.header().device = device;
  return value;
}

Tensor new_value_like(const Tensor& tensor) {
  return new_value(tensor.shape(), tensor.strides(), tensor.dtype(), tensor.device());
}

bool has_type_of(const Tensor& tensor, const Tensor& value) {
  return tensor.dtype() == value.dtype() && tensor.device() == value.device() &&
         tensor.shape() == value.shape();
}

bool has_strides_of(const Tensor& tensor, const Tensor& value) {
  if (value.is_contiguous()) return tensor.is_contiguous();
  for (int64_t axis = 0; axis < value.ndim(); ++axis) {
    if (value.shape()[axis] > 1 && tensor.strides()[axis] != value.strides()[axis]) return false;
  }
  return true;
}

Shape declared_shape(const Graph& graph, const Tensor& value) {
  Shape shape = value.shape();
  if (const auto free = graph.free_axes.find(id_of(value)); free != graph.free_axes.end()) {
    for (const int64_t axis : meta::listed_axes(free->second)) shape[axis] = -1;
  }
  return shape;
}

void substitute(Tensor& value, const ValueMap<Tensor>& replacements) {
  if (const auto found = replacements.find(id_of(value)); found != replacements.end())
    value = found->second;
}

ValueMap<size_t> last_uses(const Graph& graph) {
  ValueMap<size_t> last;
  for (size_t i = 0; i < graph.nodes.size(); ++i)
    for_each_operand(graph.nodes[i].arguments,
                     [&](const Tensor& value) { last[id_of(value)] = i; });
  for (const Tensor& value : graph.outputs) last[id_of(value)] = graph.nodes.size();
  return last;
}

bool is_primitive(const Operator& op) {
  static constexpr std::array composites{&op::empty,   &op::full,         &op::_cast,
                                         &op::_reduce, &op::_overwritten, &op::_guard};
  return !op.composite || std::ranges::find(composites, &op) != composites.end();
}

}  // namespace argand::graph
