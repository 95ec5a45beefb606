// The graph is run under a tracer that looks inside composites, so each is described only once.
#include "graph/interpreter.h"
#include "graph/passes.h"
#include "graph/tracer.h"

namespace argand::graph {

namespace {

// The same memory as a storage of its own, so that the tracer tells equal inputs apart.
Tensor set_apart(const Tensor& tensor) {
  Tensor apart = detail::alias(tensor);
  auto& storage = detail::impl(apart).storage;
  storage = std::make_shared<detail::Storage>(storage->data(), storage, true);
  return apart;
}

}  // namespace

Decomposed decompose(const Graph& graph, std::span<const Tensor> examples) {
  Tracer tracer(Level::primitives);
  std::vector<Tensor> arguments;
  for (const Tensor& example : examples)
    tracer.add_argument(arguments.emplace_back(set_apart(example)));

  Decomposed result;
  for (const Tensor& output : interpret(graph, arguments))
    result.graph.outputs.push_back(tracer.value_of(output));
  result.graph.nodes = tracer.take_nodes();
  for (const Tracer::Input& input : tracer.inputs()) {
    result.graph.inputs.push_back(input.value);
    if (input.kind != Tracer::Input::argument) result.constants.push_back(input.tensor);
  }
  return result;
}

}  // namespace argand::graph
