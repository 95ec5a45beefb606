#include "graph/files/version1.h"

#include "core/fail.h"
#include "meta/shapes.h"
#include "meta/views.h"

namespace argand::graph::files {

Graph decode_version1(Reader& in) {
  Graph graph;
  // For each value, what `traced_strides` is for a node that takes a place in its memory.
  std::vector<Value> strides;
  const auto define = [&] {
    std::vector<int64_t> values(in.count());
    for (int64_t& value : values) {
      ValueType type{false, in.dtype(), parse_device(in.text()), in.integers()};
      const detail::Layout layout{type.shape, in.integers(), 0, type.dtype};
      meta::byte_range(layout);
      const meta::AxisSet free = meta::normalize_axes(in.integers(), std::ssize(type.shape));
      for (const int64_t axis : meta::listed_axes(free)) type.shape[axis] = free_size;
      // With a free size, strides can be restored only if they are row-major, which None stands
      // for. The empty list fits no such tensor, and so stops the run.
      if (free == 0) {
        strides.emplace_back(layout.strides);
      } else {
        strides.push_back(
            same_strides(layout.shape, layout.strides, detail::contiguous_strides(layout.shape))
                ? Value()
                : Value(Shape()));
      }
      value = graph.add_value(std::move(type));
    }
    return values;
  };
  graph.arrangement = in.text();
  graph.inputs = define();
  for (size_t left = in.count(); left > 0; --left) {
    Node node = decode_call(in, graph, find_version1_instruction);
    const std::vector<Parameter>& parameters = node.instruction->parameters;
    if (!parameters.empty() && parameters.back().name == traced_strides)
      node.arguments.back() = strides[node.tensors[0]];
    node.results = define();
    graph.nodes.push_back(std::move(node));
  }
  graph.outputs.resize(in.count());
  for (int64_t& output : graph.outputs) output = in.value(graph);
  // The last inputs are the constants.
  const size_t count = in.count();
  if (count > graph.inputs.size()) detail::fail<ValueError>("it has more constants than inputs");
  for (const int64_t value : std::span(graph.inputs).last(count))
    graph.constants.push_back({value, in.elements(graph.types[value])});
  graph.inputs.resize(graph.inputs.size() - count);
  return graph;
}

bool same_strides(const Shape& shape, const Shape& a, const Shape& b) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && a[axis] != b[axis]) return false;
  }
  return true;
}

}  // namespace argand::graph::files
