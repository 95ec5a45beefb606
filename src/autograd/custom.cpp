// Nodes whose backward the user writes.
#include "autograd/tape.h"
#include "core/fail.h"
#include "core/observer.h"
#include "generated/composites.h"

namespace argand {

using namespace detail;

namespace autograd {
namespace {

class CustomNode final : public Node {
 public:
  CustomNode(std::string name, CustomBackward backward)
      : name_(std::move(name)), backward_(std::move(backward)) {}

  std::string_view name() const override { return name_; }
  void release() override { backward_ = nullptr, saved_.clear(); }
  const CustomBackward* custom_backward() const override { return &backward_; }
  std::vector<const Node*> held_nodes() const override {
    std::vector<const Node*> nodes = Node::held_nodes();
    for (const Saved& entry : saved_) {
      if (entry.edge) nodes.push_back(entry.edge.node());
    }
    return nodes;
  }

  // A saved output is tied to this node only when it is unpacked, or the two would form a cycle.
  void save(const Tensor& tensor, const std::vector<Tensor>& results) {
    const auto found = std::ranges::find_if(
        results, [&](const Tensor& result) { return is_same_tensor(result, tensor); });
    const Edge& edge = edge_of(tensor);
    saved_.push_back(
        {SavedTensor(tensor), edge, edge || found == results.end() ? -1 : found - results.begin()});
  }

  void backward(std::span<const Tensor> gradients, std::span<const bool> /*wanted*/,
                std::span<Tensor> results) override {
    if (!backward_) throw_released();
    std::vector<Tensor> complete(gradients.begin(), gradients.end());
    for (size_t i = 0; i < complete.size(); ++i) {
      if (!complete[i].defined())
        complete[i] = zeros(outputs[i].shape, outputs[i].dtype, outputs[i].device);
    }
    std::vector<Tensor> saved;
    saved.reserve(saved_.size());
    for (const Saved& entry : saved_) {
      saved.push_back(entry.tensor.unpack(
          entry.output < 0 ? entry.edge : Edge(shared_from_this(), entry.output)));
    }
    const std::vector<Tensor> given = backward_(complete, saved);
    if (given.size() != results.size()) {
      fail<RuntimeError>("backward gave ", given.size(), " gradients for ", results.size(),
                         " tensor inputs");
    }
    std::ranges::copy(given, results.begin());
  }

 private:
  struct Saved {
    SavedTensor tensor;
    Edge edge;
    int64_t output;
  };

  std::string name_;
  CustomBackward backward_;
  std::vector<Saved> saved_;
};

}  // namespace
}  // namespace autograd

std::vector<Tensor> custom_gradient(std::string name, const std::vector<Tensor>& inputs,
                                    const std::vector<Tensor>& outputs,
                                    const std::vector<Tensor>& saved, CustomBackward backward) {
  if (!is_grad_enabled() || std::ranges::none_of(inputs, &Tensor::requires_grad)) return outputs;
  if (auto* tracing = tracer())
    return tracing->custom_gradient({std::move(name), inputs, outputs, saved}, std::move(backward));
  const auto node = std::make_shared<autograd::CustomNode>(std::move(name), std::move(backward));
  for (const Tensor& input : inputs) node->inputs.push_back(autograd::edge_of(input));
  for (const Tensor& tensor : saved) node->save(tensor, outputs);
  std::vector<Tensor> recorded;
  for (const Tensor& output : outputs) {
    // A later write to an output must not reach an input behind the tape's back.
    const bool shared = std::ranges::any_of(
        inputs, [&](const Tensor& input) { return may_share_memory(input, output); });
    recorded.push_back(shared ? clone(output.detach()) : output.detach());
    if (is_inexact(output.dtype())) impl(recorded.back()).edge = Edge(node, node->outputs.size());
    node->outputs.push_back(spec_of(output));
  }
  return recorded;
}

}  // namespace argand
