#include "graph/trace.h"

#include "autograd/tape.h"
#include "core/fail.h"
#include "generated/composites.h"
#include "graph/tracer.h"

namespace argand::graph {

using namespace detail;

namespace {

uint64_t count_writes(const Tracer& tracer) {
  uint64_t count = 0;
  for (const Tracer::Input& input : tracer.inputs()) count += tracer.writes_to(input);
  return count;
}

// Records the tape's backward pass. `edges` has one for each operand so far.
void trace_backward(Tracer& tracer, const std::vector<Tensor>& outputs,
                    const std::vector<Edge>& edges, Trace& result) {
  std::vector<Tensor> recorded;
  std::vector<Tensor> seeds;
  for (const size_t index : result.differentiable) {
    const Tensor& output = recorded.emplace_back(outputs[index]);
    {
      const Observing unseen(nullptr);
      seeds.push_back(ones(output.shape(), output.dtype(), output.device()));
    }
    result.backward.inputs.push_back(tracer.add_argument(seeds.back()));
  }
  const NoGrad no_grad;
  const uint64_t writes = count_writes(tracer);
  const std::vector<Tensor> gradients = autograd::gradients_at(edges, recorded, seeds);
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    result.receivers.push_back(i);
    result.backward.outputs.push_back(tracer.value_of(gradients[i]));
  }
  if (count_writes(tracer) != writes)
    fail<RuntimeError>("a graph cannot repeat a write that a hook makes to an outside tensor");
  result.backward.nodes = tracer.take_nodes();
}

bool holds_same_values(const Tensor& a, const Tensor& b) {
  if (detail::is_same_tensor(a, b)) return true;
  if (!has_type_of(a, b)) return false;
  return all(logical_or(equal(a, b), logical_and(not_equal(a, a), not_equal(b, b))))
      .item()
      .to<bool>();
}

}  // namespace

bool captures_alike(const Trace& a, const Trace& b) {
  return std::ranges::equal(a.captured, b.captured, holds_same_values);
}

Trace trace(const Source& source, const std::vector<Tensor>& arguments) {
  // Each copy stands on a leaf of its own, so that the function's hooks on it are traced.
  std::vector<Tensor> copies;
  std::vector<Edge> edges;
  for (const Tensor& argument : arguments) {
    const GradMode recording(true);
    const Tensor leaf = argument.detach();
    leaf.set_requires_grad(argument.requires_grad());
    edges.push_back(autograd::edge_of(leaf));
    copies.push_back(clone(leaf));
  }
  Tracer tracer(Level::operators);
  for (const Tensor& copy : copies) tracer.add_argument(copy);
  auto [outputs, note] = source(copies);

  Trace result{};
  result.result_count = outputs.size();
  result.note = std::move(note);
  result.calls_grad = tracer.has_differentiated();
  result.caught_error = tracer.has_seen_error();
  for (size_t i = 0; i < outputs.size(); ++i) {
    result.forward.outputs.push_back(tracer.value_of(outputs[i]));
    if (outputs[i].requires_grad()) result.differentiable.push_back(i);
  }
  for (size_t i = 0; i < tracer.inputs().size(); ++i) {
    const Tracer::Input input = tracer.inputs()[i];
    if (i >= arguments.size()) {
      const bool repeated = std::ranges::find(edges, input.edge) != edges.end();
      edges.push_back(input.kind == Tracer::Input::capture && !repeated ? input.edge : Edge());
    }
    if (input.kind == Tracer::Input::constant || tracer.writes_to(input) == 0) continue;
    if (autograd::edge_of(input.tensor) != input.edge)
      result.differentiable.push_back(outputs.size());
    result.written.push_back(i);
    outputs.push_back(input.tensor);
    result.forward.outputs.push_back(tracer.value_of(input.tensor));
  }
  result.forward.nodes = tracer.take_nodes();

  if (std::ranges::none_of(edges, &Edge::operator bool)) result.differentiable.clear();
  if (!result.differentiable.empty()) {
    try {
      trace_backward(tracer, outputs, edges, result);
      result.has_backward = true;
    } catch (const Error&) {
      result.backward = {};
      result.receivers.clear();
      for (size_t i = 0; i < edges.size(); ++i) {
        if (edges[i]) result.receivers.push_back(i);
      }
    }
  }
  for (const Tracer::Input& input : tracer.inputs()) {
    if (result.forward.inputs.size() >= arguments.size()) {
      // The other arguments are the seeds.
      if (input.kind == Tracer::Input::argument) continue;
      const bool constant = input.kind == Tracer::Input::constant;
      result.captured.push_back(constant ? alias(input.tensor) : input.tensor);
    }
    result.forward.inputs.push_back(input.value);
  }
  return result;
}

}  // namespace argand::graph
