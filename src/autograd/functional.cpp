#include "autograd/functional.h"

#include <unordered_set>

namespace argand::autograd {

using namespace detail;

namespace {

// Whether a node that the outputs depend on passes the test. None before `oldest` is looked into.
template <class Test>
bool reaches(std::span<const Tensor> outputs, uint64_t oldest, const Test& test) {
  std::unordered_set<const Node*> seen;
  std::vector<const Node*> pending;
  const auto visit = [&](const Edge& edge) {
    if (edge && seen.insert(edge.node()).second) pending.push_back(edge.node());
  };
  for (const Tensor& output : outputs) visit(edge_of(output));
  while (!pending.empty()) {
    const Node& node = *pending.back();
    pending.pop_back();
    if (test(node)) return true;
    if (node.sequence >= oldest) std::ranges::for_each(node.inputs, visit);
  }
  return false;
}

bool is_differentiable_from_outside(const std::vector<Tensor>& outputs,
                                    const std::vector<Tensor>& inputs) {
  uint64_t oldest = upcoming_sequence();
  for (const Tensor& input : inputs) {
    if (const Edge& edge = edge_of(input)) oldest = std::min(oldest, edge.node()->sequence);
  }
  return is_grad_enabled() && reaches(outputs, oldest, [&](const Node& node) {
           return node.is_bare || (node.sequence >= levels.first_live_node &&
                                   (node.sequence < oldest || node.kind == Node::Kind::leaf));
         });
}

}  // namespace

bool depends_on(const Tensor& x, std::span<const Edge> edges) {
  const auto is_one = [&](const Node& node) {
    return std::ranges::count(edges, &node, &Edge::node) > 0;
  };
  return reaches({&x, 1}, oldest_of(edges), is_one);
}

bool calls_back(const Tensor& output, const Tensor& input) {
  return reaches({&output, 1}, oldest_of({&edge_of(input), 1}), [](const Node& node) {
    return !node.hooks.empty() || node.custom_backward() || node.custom_forward();
  });
}

std::vector<Tensor> pull_back(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                              const std::vector<Tensor>& seeds, bool retain_graph) {
  std::vector<Tensor> ends;
  GradOptions options{.allow_unused = true};
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!seeds[i].defined() || !outputs[i].requires_grad()) continue;
    ends.push_back(outputs[i]);
    options.grad_outputs.push_back(seeds[i]);
    options.create_graph |= is_grad_enabled() && seeds[i].requires_grad();
  }
  options.create_graph = options.create_graph || is_differentiable_from_outside(ends, inputs);
  options.retain_graph = retain_graph || options.create_graph;
  return grad(ends, inputs, options);
}

std::vector<Tensor> release(std::vector<Tensor> outputs, const std::vector<Tensor>& inputs) {
  const bool stays = is_differentiable_from_outside(outputs, inputs);
  for (Tensor& output : outputs) {
    if (!stays && output.requires_grad()) output = alias(output);
  }
  return outputs;
}

std::vector<Tensor> gradients_of(const jit::Function& function, std::vector<Tensor> inputs,
                                 const std::vector<bool>& wanted,
                                 const std::vector<Tensor>& seeds) {
  std::vector<Tensor> watched;
  for (size_t i = 0; i < inputs.size(); ++i) {
    // The function turns grad mode on, which must not bring the others back onto the tape.
    inputs[i] = wanted[i] ? watched.emplace_back(watch(inputs[i])) : pass_on(inputs[i]);
  }
  std::vector<Tensor> outputs = [&] {
    const GradMode recording(true);
    return function(inputs);
  }();
  // Only their places on the tape are needed, so their memory can go.
  for (Tensor& out : outputs) {
    Edge edge = edge_of(out);
    out = new_unallocated(out.shape(), out.dtype(), out.device());
    impl(out).edge = std::move(edge);
  }
  const std::vector<Tensor> found = pull_back(outputs, watched, seeds, false);
  std::vector<Tensor> gradients(inputs.size());
  for (size_t i = 0, next = 0; i < inputs.size(); ++i) {
    if (wanted[i]) gradients[i] = found[next++];
  }
  return gradients;
}

}  // namespace argand::autograd
