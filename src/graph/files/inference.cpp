#include "graph/files/inference.h"

#include "argand/ops.h"
#include "core/fail.h"
#include "core/observer.h"
#include "executor/without_data.h"
#include "graph/files/interpreter.h"
#include "graph/files/tracer.h"

namespace argand::graph::files {

using namespace detail;

namespace {

// An operator such as unstack makes a call for each row, which at a very large size would take
// minutes. The run is given up after this many calls for each node.
constexpr int64_t calls_for_each_node = 2000;

class Inference final : public Observer {
 public:
  Inference(const Graph& graph, const StandIn& stand_in)
      : stand_in_(stand_in), calls_left_(calls_for_each_node * (std::ssize(graph.nodes) + 1)) {}

  void untraced_call() override {
    if (--calls_left_ < 0) fail<RuntimeError>("the shapes take too many calls to infer");
  }
  std::optional<Scalar> read(const Tensor& x) override {
    if (!stand_in_ || !executor::lacks_data(x)) return std::nullopt;
    return assumed_element(x, stand_in_);
  }

 private:
  const StandIn& stand_in_;
  int64_t calls_left_;
};

}  // namespace

Scalar assumed_element(const Tensor& x, const StandIn& stand_in) {
  if (x.dtype() == DType::boolean) return true;
  // No shape depends on a fraction, and 1 suits nearly every parameter that takes one.
  if (is_inexact(x.dtype())) return 1.0;
  return stand_in();
}

std::optional<std::vector<Shape>> infer_shapes(const Graph& graph, const std::vector<Shape>& shapes,
                                               const StandIn& stand_in) {
  const KeepRandomState keep_random_state;
  Inference inference(graph, stand_in);
  const Observing observing(&inference);
  const executor::WithoutData without_data;
  try {
    std::vector<Tensor> arguments;
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      const ValueType& type = graph.types[graph.inputs[i]];
      arguments.push_back(empty(shapes.at(i), type.dtype, type.device));
    }
    std::vector<Shape> found;
    for (const Tensor& result : interpret(graph, arguments)) found.push_back(result.shape());
    return found;
  } catch (const FrozenSize&) {
    throw;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace argand::graph::files
