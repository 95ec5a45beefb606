// The backward pass: walks the tape from the newest node to the oldest, without recursion.
#include <unordered_map>

#include "amp/rules.h"
#include "autograd/tape.h"
#include "core/context.h"
#include "core/fail.h"
#include "core/observer.h"
#include "generated/composites.h"

namespace argand {

using namespace detail;

namespace autograd {
namespace {

using Callbacks = std::vector<std::function<void()>>;
// Those of the backward pass that this thread is running.
thread_local Callbacks* callbacks = nullptr;

// Another thread, or a backward function that calls backward, may be in the same node.
class Visit {
 public:
  explicit Visit(Node& node) : node_(node) { ++node.passes; }
  ~Visit() {
    if (--node_.passes == 0 && node_.is_spent) node_.release();
  }
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;

 private:
  Node& node_;
};

class Pass {
 public:
  // The nodes of the `boundary` get their gradients, but neither they nor their hooks run.
  Pass(const std::vector<Tensor>& outputs, const std::vector<Tensor>& seeds,
       std::span<const Edge> boundary = {}) {
    for (const Edge& edge : boundary) {
      discover(edge);
      if (edge) find(edge)->is_boundary = true;
    }
    if (!seeds.empty() && seeds.size() != outputs.size()) {
      fail<ValueError>("there are ", outputs.size(), " outputs but ", seeds.size(),
                       " gradients for them");
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Edge& edge = edge_of(outputs[i]);
      if (!edge)
        fail<RuntimeError>("the output does not depend on any tensor that requires a gradient");
      discover(edge);
      deliver(edge, seed_for(outputs[i], seeds.empty() ? Tensor() : seeds[i]));
    }
    for (size_t next = 0; next < order_.size(); ++next) {
      if (next % 1024 == 1023) check_interrupt();
      if (order_[next]->is_boundary) continue;
      for (const Edge& input : order_[next]->edge.node()->inputs) discover(input);
    }
    std::ranges::sort(order_, std::greater(),
                      [](const State* state) { return state->edge.node()->sequence; });
  }

  // Runs every node, and adds to the leaves' gradients.
  void accumulate(bool retain_graph) {
    for (State* state : order_) state->wanted = state->runs = true;
    run(retain_graph, true);
  }

  // Runs only the nodes between the outputs and these edges.
  std::vector<Tensor> collect(const std::vector<Edge>& targets, bool retain_graph) {
    for (const Edge& target : targets) {
      if (State* state = find(target)) state->wanted = state->kept = true;
    }
    for (auto state = order_.rbegin(); state != order_.rend(); ++state) {
      if ((*state)->is_boundary) continue;
      (*state)->runs = std::ranges::any_of((*state)->edge.node()->inputs,
                                           [&](const Edge& input) { return is_wanted(input); });
      (*state)->wanted |= (*state)->runs;
    }
    run(retain_graph, false);
    std::vector<Tensor> found;
    for (const Edge& target : targets) {
      const State* state = find(target);
      found.push_back(state && !state->gradients.empty() ? state->gradients[target.output()]
                                                         : Tensor());
    }
    return found;
  }

  bool reaches(const Edge& edge) { return find(edge) != nullptr; }

 private:
  struct State {
    // Keeps the node alive, whatever a hook does.
    Edge edge;
    std::vector<Tensor> gradients;
    bool wanted = false;
    bool runs = false;
    bool kept = false;
    bool is_boundary = false;
  };

  static Tensor seed_for(const Tensor& output, const Tensor& seed) {
    if (!seed.defined())
      return broadcast_to(ones({}, output.dtype(), output.device()), output.shape());
    if (seed.shape() != output.shape()) {
      fail<ValueError>("the output is ", output.shape(), ", but the gradient given for it is ",
                       seed.shape());
    }
    check_same_device(output.device(), seed.device());
    return astype(seed, output.dtype(), false);
  }

  State* find(const Edge& edge) {
    const auto found = states_.find(edge.node());
    return found == states_.end() ? nullptr : &found->second;
  }
  bool is_wanted(const Edge& edge) { return edge && find(edge)->wanted; }

  void discover(const Edge& edge) {
    if (!edge) return;
    const auto [entry, added] = states_.try_emplace(edge.node());
    if (!added) return;
    entry->second.edge = edge;
    order_.push_back(&entry->second);
  }

  void deliver(const Edge& edge, Tensor gradient) {
    std::vector<Tensor>& gradients = find(edge)->gradients;
    gradients.resize(edge.node()->outputs.size());
    Tensor& total = gradients[edge.output()];
    total = total.defined() ? add(total, gradient) : std::move(gradient);
  }

  static void run_hooks(Node& node, std::vector<Tensor>& gradients) {
    // A copy, because a hook may add or remove hooks.
    for (const auto& [output, hook] : std::vector(node.hooks)) {
      if (!gradients[output].defined()) continue;
      const Tensor replacement = (*hook)(gradients[output]);
      if (!replacement.defined()) continue;
      const TensorSpec& spec = node.outputs[output];
      if (replacement.shape() != spec.shape) {
        fail<RuntimeError>("a hook changed a gradient's shape from ", spec.shape, " to ",
                           replacement.shape());
      }
      check_same_device(spec.device, replacement.device());
      gradients[output] = astype(replacement, spec.dtype, false);
    }
  }

  void run_node(Node& node, const std::vector<Tensor>& gradients) {
    SmallVector<bool, 16> wanted;
    for (const Edge& input : node.inputs) wanted.push_back(is_wanted(input));
    results_.assign(node.inputs.size(), Tensor());
    node.backward(gradients, wanted, results_);
    for (size_t i = 0; i < results_.size(); ++i) {
      const Tensor result = std::move(results_[i]);
      const Edge& input = node.inputs[i];
      if (wanted[i] && result.defined())
        deliver(input, fit_gradient(result, input.node()->outputs[input.output()]));
    }
  }

  void run(bool retain_graph, bool into_leaves) {
    const amp::AutocastState as_recorded(nullptr);
    struct Collecting {
      Callbacks own;
      Callbacks* outer = std::exchange(callbacks, &own);
      ~Collecting() { callbacks = outer; }
    } collecting;
    std::vector<State*> leaves;
    for (State* state : order_) {
      if (!state->wanted || state->is_boundary || state->gradients.empty()) continue;
      check_interrupt();
      Node& node = *state->edge.node();
      if (!node.hooks.empty()) run_hooks(node, state->gradients);
      if (into_leaves && dynamic_cast<Leaf*>(&node)) {
        leaves.push_back(state);
      } else if (state->runs) {
        const Visit visit(node);
        try {
          run_node(node, state->gradients);
        } catch (Error& error) {
          error.add_context(node.name());
          throw;
        }
        if (!retain_graph) node.is_spent.store(true, std::memory_order_release);
        if (!state->kept) state->gradients = {};
      }
    }
    // Last, so that an error or an interrupt on the way leaves every gradient as it was.
    for (const Uninterrupted scope; State* state : leaves) {
      static_cast<Leaf*>(state->edge.node())->accumulate(state->gradients[0]);
      state->gradients = {};
    }
    if (!into_leaves) return;
    for (const auto& callback : std::exchange(collecting.own, {})) callback();
  }

  std::unordered_map<const Node*, State> states_;
  std::vector<State*> order_;
  std::vector<Tensor> results_;
};

}  // namespace

void after_backward(std::function<void()> callback) {
  if (!callbacks) fail<RuntimeError>("no backward pass is running");
  callbacks->push_back(std::move(callback));
}

std::vector<Tensor> gradients_at(const std::vector<Edge>& boundary,
                                 const std::vector<Tensor>& outputs,
                                 const std::vector<Tensor>& seeds) {
  return Pass(outputs, seeds, boundary).collect(boundary, true);
}

}  // namespace autograd

void Tensor::backward(const Tensor& grad_tensor, bool retain_graph) const {
  refuse_while_tracing("backward", "call it on the result, or use grad() inside the function");
  as_operator("backward", [&] {
    const NoGrad no_grad;
    autograd::Pass({*this}, {grad_tensor}).accumulate(retain_graph);
  });
}

std::vector<Tensor> grad(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                         const GradOptions& options) {
  return as_operator("grad", [&] {
    const GradMode mode(options.create_graph);
    autograd::Pass pass(outputs, options.grad_outputs);
    std::vector<Edge> targets;
    for (const Tensor& input : inputs) {
      if (observer) observer->differentiate(input);
      const Edge& edge = autograd::edge_of(input);
      if (!options.allow_unused && !edge)
        fail<RuntimeError>("input ", targets.size(), " does not require a gradient");
      if (!options.allow_unused && !pass.reaches(edge)) {
        fail<RuntimeError>("the outputs do not depend on input ", targets.size(),
                           "; pass allow_unused=True to get None for it");
      }
      targets.push_back(edge);
    }
    std::vector<Tensor> found =
        pass.collect(targets, options.retain_graph.value_or(options.create_graph));
    for (size_t i = 0; i < found.size(); ++i) {
      if (!found[i].defined()) {
        if (!options.allow_unused)
          found[i] = zeros(inputs[i].shape(), inputs[i].dtype(), inputs[i].device());
      } else if (impl(found[i]).read_only) {
        found[i] = clone(found[i]);
      }
    }
    return found;
  });
}

}  // namespace argand
