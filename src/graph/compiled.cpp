#include "graph/compiled.h"

#include <unordered_set>

#include "argand/settings.h"
#include "autograd/tape.h"
#include "core/fail.h"
#include "core/observer.h"
#include "generated/composites.h"
#include "graph/passes.h"
#include "ops/execute.h"

namespace argand::graph {

using namespace detail;
using autograd::SavedTensor;

namespace {

// Whether one of them is, or was computed on the tape from, another.
bool are_linked(const std::vector<Tensor>& operands) {
  std::unordered_set<const autograd::Node*> own;
  std::vector<const autograd::Node*> pending;
  for (const Tensor& operand : operands) {
    const autograd::Node* node = autograd::edge_of(operand).node();
    if (!node) continue;
    if (!own.insert(node).second) return true;
    pending.push_back(node);
  }
  for (std::unordered_set<const autograd::Node*> seen; own.size() > 1 && !pending.empty();) {
    const autograd::Node* node = pending.back();
    pending.pop_back();
    for (const Edge& input : node->inputs) {
      if (own.contains(input.node())) return true;
      if (input && seen.insert(input.node()).second) pending.push_back(input.node());
    }
  }
  return false;
}

}  // namespace

// Its inputs are the trace's receivers, and its outputs the differentiable ones.
class Compiled::TapeNode final : public autograd::Node {
 public:
  TapeNode(std::shared_ptr<Compiled> compiled, Source source, const std::vector<Tensor>& operands,
           std::span<const Tensor> residuals, RngState random_state)
      : compiled_(std::move(compiled)),
        source_(std::move(source)),
        operands_(operands.begin(), operands.end()),
        residuals_(residuals.begin(), residuals.end()),
        random_state_(random_state) {
    for (const size_t index : compiled_->trace_.receivers)
      inputs.push_back(autograd::edge_of(operands[index]));
  }

  std::string_view name() const override { return "to_static"; }
  void release() override { source_ = nullptr, operands_ = {}, residuals_ = {}; }

  void backward(std::span<const Tensor> gradients, std::span<const bool> /*wanted*/,
                std::span<Tensor> results) override {
    if (!source_) autograd::throw_released();
    if (is_grad_enabled() || observer || !compiled_->trace_.has_backward)
      return backward_eagerly(gradients, results);

    std::vector<bool> missing;
    std::vector<Tensor> given;
    given.reserve(gradients.size() + residuals_.size());
    for (const Tensor& gradient : gradients) {
      missing.push_back(!gradient.defined());
      if (gradient.defined()) given.push_back(gradient);
    }
    for (const SavedTensor& residual : residuals_) given.push_back(residual.unpack({}));
    const std::shared_ptr<Backward> backward = compiled_->backward_without(missing);
    std::optional<std::vector<Tensor>> found = backward->runner.run(std::move(given));
    if (!found) return backward_eagerly(gradients, results);
    for (size_t i = 0, next = 0; i < results.size(); ++i) {
      if (backward->reached[i]) results[i] = std::move((*found)[next++]);
    }
  }

 private:
  // Calls the function again, so that the tape sees each step, or a hook takes another branch.
  void backward_eagerly(std::span<const Tensor> gradients, std::span<Tensor> results) {
    const Trace& trace = compiled_->trace_;
    if (!trace.written.empty()) {
      fail<RuntimeError>(
          "this gradient needs the function to run again, but it changes tensors in place; call "
          "it without to_static");
    }
    const size_t argument_count = operands_.size() - trace.captured.size();
    std::vector<Tensor> operands;
    std::vector<Edge> boundary;
    Results again;
    {
      const GradMode recording(true);
      for (const SavedTensor& operand : operands_) operands.push_back(operand.unpack({}));
      for (size_t i = 0; i < inputs.size(); ++i) {
        const size_t index = trace.receivers[i];
        if (index >= argument_count) {
          boundary.push_back(inputs[i]);
          continue;
        }
        // A node of its own, in case the same tensor was passed twice.
        operands[index] = clone(operands_[index].unpack(inputs[i]));
        boundary.push_back(autograd::edge_of(operands[index]));
      }
      operands.resize(argument_count);
      const GradMode as_traced(compiled_->grad_enabled_);
      const amp::AutocastState autocast(compiled_->cast_rules_);
      const Rewinding rewinding(random_state_);
      check_unchanged(operands);
      again = source_(operands);
    }
    std::vector<Tensor> recorded;
    std::vector<Tensor> seeds;
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i].defined()) continue;
      recorded.push_back(again.tensors.at(trace.differentiable[i]));
      seeds.push_back(gradients[i]);
    }
    std::ranges::move(autograd::gradients_at(boundary, recorded, seeds), results.begin());
  }

  void check_unchanged(const std::vector<Tensor>& arguments) const {
    const Observing unseen(nullptr);
    const Trace now = trace(source_, arguments);
    const Trace& before = compiled_->trace_;
    const auto text_of = [](const Trace& traced) {
      Graph graph = traced.forward;
      graph.outputs.resize(traced.result_count);
      return to_text(graph);
    };
    if (text_of(now) == text_of(before) && captures_alike(now, before)) return;
    fail<RuntimeError>(
        "this gradient needs the function to run again, but it no longer does what it did; take "
        "the "
        "gradient before changing a layer's mode or what the function refers to");
  }

  // Goes back to an earlier random state for a scope.
  struct Rewinding {
    explicit Rewinding(RngState earlier) { set(earlier); }
    ~Rewinding() { set(current); }
    Rewinding(const Rewinding&) = delete;
    Rewinding& operator=(const Rewinding&) = delete;
    static void set(RngState state) {
      const Observing unseen(nullptr);
      set_rng_state(state);
    }

    const RngState current = get_rng_state();
  };

  std::shared_ptr<Compiled> compiled_;
  Source source_;
  std::vector<SavedTensor> operands_;
  std::vector<SavedTensor> residuals_;
  RngState random_state_;
};

Compiled::Compiled(const Source& source, const std::vector<Tensor>& arguments,
                   const Pipeline& pipeline)
    : pipeline_(pipeline),
      grad_enabled_(is_grad_enabled()),
      default_dtype_(get_default_dtype()),
      default_device_(get_device()),
      trace_(trace(source, arguments)),
      forward_(trace_.forward, pipeline) {
  for (const Tensor& argument : arguments) requires_grad_.push_back(argument.requires_grad());
  for (const Tensor& capture : trace_.captured) requires_grad_.push_back(capture.requires_grad());
}

bool Compiled::accepts(const std::vector<Tensor>& arguments) const {
  if (arguments.size() + trace_.captured.size() != requires_grad_.size() ||
      grad_enabled_ != is_grad_enabled() || cast_rules_ != amp::active_rules ||
      default_dtype_ != get_default_dtype() || default_device_ != get_device())
    return false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!has_type_of(arguments[i], trace_.forward.inputs[i]) ||
        arguments[i].requires_grad() != requires_grad_[i])
      return false;
  }
  return true;
}

bool Compiled::is_stale() const {
  size_t index = requires_grad_.size() - trace_.captured.size();
  for (const Tensor& capture : trace_.captured) {
    const Tensor& value = trace_.forward.inputs[index];
    if (!has_type_of(capture, value) || !has_strides_of(capture, value) ||
        capture.requires_grad() != requires_grad_[index++])
      return true;
  }
  return false;
}

// The graph reads each operand as it was at the start, so a write would not show through an alias.
void Compiled::check_writes(const std::vector<Tensor>& operands) const {
  for (const size_t written : trace_.written) {
    for (size_t other = 0; other < operands.size(); ++other) {
      if (other == written || !may_share_memory(operands[written], operands[other])) continue;
      fail<RuntimeError>(
          "the function changes a ", operands[written].dtype(), " tensor of shape ",
          operands[written].shape(),
          " in place that shares memory with another of its tensors; pass a clone()");
    }
  }
}

// Passes may give two results the same memory, and a later write to one must not reach the other.
void Compiled::make_distinct(std::span<Tensor> outputs, const std::vector<Tensor>& operands) const {
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorImpl& output = impl(outputs[i]);
    const auto shares = [&](const Tensor& other) { return impl(other).storage == output.storage; };
    if (output.read_only || std::ranges::any_of(operands, shares) ||
        std::ranges::any_of(outputs.first(i), shares))
      outputs[i] = ops::copy_as(outputs[i], output.dtype);
  }
}

std::optional<Results> Compiled::run(const std::vector<Tensor>& arguments, const Source& source) {
  std::vector<Tensor> operands = arguments;
  operands.insert(operands.end(), trace_.captured.begin(), trace_.captured.end());
  // The trace ran on separate, contiguous copies. Of a strided argument, a reshape is no view.
  const auto is_strided = [&](size_t i) {
    return i < arguments.size() && !arguments[i].is_contiguous();
  };
  if ((trace_.calls_grad && are_linked(operands)) ||
      std::ranges::any_of(trace_.written, is_strided))
    return source(arguments);
  const amp::AutocastState already_cast(nullptr);
  check_writes(operands);
  const bool recorded = !trace_.differentiable.empty();
  std::vector<Tensor> inputs = operands;
  // The backward graph may need the values that are about to be replaced.
  for (const size_t index : recorded ? trace_.written : std::vector<size_t>())
    inputs[index] = ops::copy_as(inputs[index], inputs[index].dtype());

  const RngState random_state = get_rng_state();
  std::optional<std::vector<Tensor>> outputs;
  try {
    outputs = forward_.run(std::move(inputs));
  } catch (const Error&) {
    // Nothing is written yet. The function may catch the error, and otherwise raises it itself.
    if (std::ranges::any_of(trace_.forward.nodes, &Node::is_random)) set_rng_state(random_state);
    const amp::AutocastState autocast(cast_rules_);
    return source(arguments);
  }
  if (!outputs) return std::nullopt;
  const std::span all(*outputs);
  const size_t visible = trace_.result_count + trace_.written.size();
  make_distinct(all.first(visible), operands);
  if (recorded) {
    const auto node = std::make_shared<TapeNode>(shared_from_this(), source, operands,
                                                 all.subspan(visible), random_state);
    for (const size_t index : trace_.differentiable) {
      // A composite's result may be a view, which the tape must not take it for.
      all[index] = alias(all[index]);
      impl(all[index]).edge = Edge(node, node->outputs.size());
      node->outputs.push_back(spec_of(all[index]));
    }
  }
  for (size_t i = 0; i < trace_.written.size(); ++i) {
    const Tensor& value = all[trace_.result_count + i];
    const GradMode mode(value.requires_grad());
    assign(operands[trace_.written[i]], value);
  }
  outputs->resize(trace_.result_count);
  return Results{std::move(*outputs), trace_.note};
}

std::shared_ptr<Compiled::Backward> Compiled::backward_without(const std::vector<bool>& missing) {
  constexpr size_t most_kept = 8;
  const std::lock_guard lock(mutex_);
  if (const auto found = backwards_.find(missing); found != backwards_.end()) return found->second;
  if (backwards_.size() == most_kept) backwards_.clear();
  Graph graph = trace_.backward;
  std::vector<bool> reached = drop_missing_seeds(graph, missing);
  return backwards_[missing] = std::make_shared<Backward>(std::move(graph), pipeline_, reached);
}

std::string Compiled::describe() {
  std::string text = forward_.describe("forward");
  const std::lock_guard lock(mutex_);
  for (const auto& entry : backwards_) text += entry.second->runner.describe("backward");
  return text;
}

}  // namespace argand::graph
