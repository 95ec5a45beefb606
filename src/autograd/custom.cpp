#include "autograd/custom.h"

#include "autograd/batching/batching.h"
#include "core/fail.h"
#include "core/observer.h"
#include "generated/composites.h"
#include "meta/shapes.h"

namespace argand {

using namespace detail;

namespace autograd {
namespace {

using Tensors = std::vector<Tensor>;

Tensors with_zeros(std::span<const Tensor> given, std::span<const TensorSpec> specs) {
  Tensors complete(given.begin(), given.end());
  for (size_t i = 0; i < complete.size(); ++i) {
    if (!complete[i].defined())
      complete[i] = zeros(specs[i].shape, specs[i].dtype, specs[i].device);
  }
  return complete;
}

std::vector<TensorSpec> specs_of(const Tensors& tensors) {
  std::vector<TensorSpec> specs(tensors.size());
  std::ranges::transform(tensors, specs.begin(), spec_of);
  return specs;
}

Tensors counted(Tensors given, size_t expected, const char* source, const char* what,
                const char* of) {
  if (given.size() != expected)
    fail<RuntimeError>(source, " gave ", given.size(), what, " for ", expected, " tensor ", of);
  return given;
}

// A user's backward function, in the form that the node calls.
struct UserPullback {
  Tensors operator()(std::span<const Tensor> gradients, const Tensors& saved,
                     const std::vector<bool>& wanted) const {
    return counted(backward(with_zeros(gradients, outputs), saved), wanted.size(), "backward",
                   " gradients", "inputs");
  }

  CustomBackward backward;
  std::vector<TensorSpec> outputs;
};

class FunctionNode final : public Node {
 public:
  FunctionNode(std::string name, Pullback pullback, const Tensors& given, const Tensors& results)
      : name_(std::move(name)), pullback_(std::move(pullback)) {
    for (const Tensor& input : given) inputs.push_back(edge_of(input));
    outputs = specs_of(results);
  }

  std::string_view name() const override { return name_; }
  void release() override { pullback_ = nullptr, saved_.clear(); }
  const CustomBackward* custom_backward() const override {
    const auto* user = pullback_.target<UserPullback>();
    return user ? &user->backward : nullptr;
  }
  std::vector<const Node*> held_nodes() const override {
    std::vector<const Node*> nodes = Node::held_nodes();
    for (const Saved& entry : saved_) {
      if (entry.edge) nodes.push_back(entry.edge.node());
    }
    return nodes;
  }

  // A saved output is tied to this node only when it is unpacked, or the two would form a cycle.
  void save(const Tensor& tensor, const Tensors& results) {
    const auto found = std::ranges::find_if(
        results, [&](const Tensor& result) { return is_same_tensor(result, tensor); });
    const Edge& edge = edge_of(tensor);
    const bool is_output = !edge && found != results.end() && is_inexact(tensor.dtype());
    saved_.push_back({SavedTensor(tensor), edge, is_output ? found - results.begin() : -1});
  }

  Tensors saved() {
    Tensors tensors;
    tensors.reserve(saved_.size());
    for (const Saved& entry : saved_) {
      tensors.push_back(entry.tensor.unpack(
          entry.output < 0 ? entry.edge : Edge(shared_from_this(), entry.output)));
    }
    return tensors;
  }

  void backward(std::span<const Tensor> gradients, std::span<const bool> wanted,
                std::span<Tensor> results) override {
    if (!pullback_) throw_released();
    std::ranges::copy(pullback_(gradients, saved(), {wanted.begin(), wanted.end()}),
                      results.begin());
  }

 private:
  struct Saved {
    SavedTensor tensor;
    Edge edge;
    int64_t output;
  };

  std::string name_;
  Pullback pullback_;
  std::vector<Saved> saved_;
};

void attach(const std::shared_ptr<FunctionNode>& node, const Tensors& outputs,
            const Pushforward& pushforward) {
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (is_inexact(outputs[i].dtype())) impl(outputs[i]).edge = Edge(node, i);
  }
  if (levels.any) push_tangents(*node, outputs, pushforward);
}

// A user's backward or jvp, for all samples at once. It gives tensors like these `specs`.
CustomBackward mapped(const CustomBackward& function, const ActiveLevel& active,
                      const std::vector<bool>& is_batched, std::vector<TensorSpec> specs,
                      bool is_jvp) {
  if (!function) return nullptr;
  return [=, level = active.level, draws_apart = active.draws_apart](const Tensors& seeds,
                                                                     const Tensors& saved) {
    Tensors given = seeds;
    given.insert(given.end(), saved.begin(), saved.end());
    const auto on_sample = [&](const Tensors& tensors) {
      const auto middle = tensors.begin() + std::ssize(seeds);
      Tensors found = function({tensors.begin(), middle}, {middle, tensors.end()});
      for (size_t i = 0; found.size() == specs.size() && i < specs.size(); ++i) {
        if (!found[i].defined() || !is_inexact(specs[i].dtype)) continue;
        found[i] =
            is_jvp ? broadcast_to(found[i], specs[i].shape) : fit_gradient(found[i], specs[i]);
      }
      return found;
    };
    return batching::map_over(level, draws_apart, on_sample, given, is_batched);
  };
}

// Puts the outputs' samples on the tape, and gives tensors that stand for them.
Tensors record_samples(const ActiveLevel& active, const std::string& name, const Tensors& inputs,
                       const Tensors& outputs, Tensors& saved, const CustomBackward& backward,
                       const CustomJvp& jvp) {
  Tensors all = inputs;
  all.insert(all.end(), outputs.begin(), outputs.end());
  all.insert(all.end(), saved.begin(), saved.end());
  const batching::Unbatched parts(active, all);
  Tensors given(parts.tensors.begin(), parts.tensors.begin() + std::ssize(inputs)), found, kept;
  for (size_t i = 0; i < outputs.size(); ++i) {
    const Tensor samples = alias(parts.expanded(inputs.size() + i));
    found.push_back(executor::suits_a_batch(samples) ? samples : clone(samples));
  }
  std::vector<bool> for_backward(outputs.size(), true);
  std::vector<bool> for_jvp(parts.is_batched.begin(),
                            parts.is_batched.begin() + std::ssize(inputs));
  std::vector<size_t> saved_outputs;
  for (size_t i = 0; i < saved.size(); ++i) {
    const auto is_it = [&](const Tensor& x) { return is_same_tensor(x, saved[i]); };
    const size_t place = inputs.size() + outputs.size() + i;
    const size_t output = saved_outputs.emplace_back(
        saved[i].requires_grad() ? outputs.size()
                                 : std::ranges::find_if(outputs, is_it) - outputs.begin());
    kept.push_back(output < outputs.size() ? found[output] : parts.tensors[place]);
    for_backward.push_back(output < outputs.size() || parts.is_batched[place]);
    for_jvp.push_back(for_backward.back());
  }
  found = custom_gradient(name, given, found, kept,
                          mapped(backward, active, for_backward, specs_of(inputs), false),
                          mapped(jvp, active, for_jvp, specs_of(outputs), true));
  for (Tensor& out : found) out = executor::as_batched(out, active.level);
  for (size_t i = 0; i < saved.size(); ++i) {
    if (saved_outputs[i] < outputs.size()) saved[i] = found[saved_outputs[i]];
  }
  return found;
}

}  // namespace

void record_function(std::string name, const Tensors& inputs, const Tensors& outputs,
                     const Tensors& saved, Pullback pullback, const Pushforward& pushforward) {
  const auto node =
      std::make_shared<FunctionNode>(std::move(name), std::move(pullback), inputs, outputs);
  for (const Tensor& tensor : saved) node->save(tensor, outputs);
  attach(node, outputs, pushforward);
}

}  // namespace autograd

std::vector<Tensor> custom_gradient(std::string name, const std::vector<Tensor>& inputs,
                                    const std::vector<Tensor>& outputs,
                                    const std::vector<Tensor>& saved, CustomBackward backward) {
  return custom_gradient(std::move(name), inputs, outputs, saved, std::move(backward), nullptr);
}

std::vector<Tensor> custom_gradient(std::string name, const std::vector<Tensor>& inputs,
                                    const std::vector<Tensor>& outputs,
                                    const std::vector<Tensor>& saved, CustomBackward backward,
                                    CustomJvp jvp) {
  using namespace autograd;
  CallObserver* tracing = tracer();
  const bool is_wanted =
      std::ranges::any_of(inputs, &Tensor::requires_grad) || (tracing && tracing->is_in_body());
  if (!is_grad_enabled() || !is_wanted) return outputs;
  if (tracing) {
    return tracing->custom_gradient({std::move(name), inputs, outputs, saved}, std::move(backward),
                                    std::move(jvp));
  }
  Tensors results = outputs, kept = saved, involved = inputs;
  involved.insert(involved.end(), outputs.begin(), outputs.end());
  const ActiveLevel* active = batching_level(involved);
  if (active) results = record_samples(*active, name, inputs, outputs, kept, backward, jvp);

  const auto node = std::make_shared<FunctionNode>(
      std::move(name), UserPullback{std::move(backward), specs_of(outputs)}, inputs, outputs);
  for (const Tensor& tensor : kept) node->save(tensor, results);
  for (Tensor& result : results) {
    // A later write to an output must not reach an input behind the tape's back.
    const bool shared = std::ranges::any_of(
        inputs, [&](const Tensor& input) { return may_share_memory(input, result); });
    result = shared ? clone(result.detach()) : result.detach();
  }
  attach(node, results, [&](std::span<Tensor> tangents) {
    if (!jvp) return transposed_backward(*node, tangents, true);
    return as_operator(node->name(), [&] {
      Tensors found = counted(jvp(with_zeros(tangents, specs_of(inputs)), node->saved()),
                              outputs.size(), "jvp", " tangents", "outputs");
      for (size_t i = 0; i < found.size(); ++i) {
        if (found[i].defined()) meta::check_broadcasts_to(found[i].shape(), outputs[i].shape());
      }
      return found;
    });
  });
  return results;
}

}  // namespace argand
