// The backward pass: walks the tape from the newest node to the oldest, without recursion.
#include <unordered_map>

#include "amp/rules.h"
#include "autograd/gradient_sum.h"
#include "autograd/write_node.h"
#include "core/context.h"
#include "core/fail.h"
#include "core/observer.h"
#include "core/profiler.h"
#include "executor/deferral.h"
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

// The node's inputs that take a gradient describe the event.
void begin_backward_span(ProfiledSpan& span, const Node& node) {
  std::vector<Value> specs;
  for (const Edge& input : node.inputs) {
    if (input) specs.emplace_back(input.node()->outputs[input.output()]);
  }
  if (node.kind == Node::Kind::leaf) specs.emplace_back(node.outputs[0]);
  span.begin(node.kind == Node::Kind::leaf ? "accumulate" : node.name(), Phase::backward, specs);
}

class Pass {
 public:
  // The nodes of the `boundary` get their gradients, but neither they nor their hooks run.
  // Nor do those before the `oldest`.
  Pass(const std::vector<Tensor>& outputs, const std::vector<Tensor>& seeds,
       std::span<const Edge> boundary = {}, uint64_t oldest = 0) {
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
    }
    for (size_t next = 0; next < order_.size(); ++next) {
      if (next % 1024 == 1023) check_interrupt();
      order_[next]->is_boundary |= order_[next]->edge.node()->sequence < oldest;
      if (order_[next]->is_boundary) continue;
      for (const Edge& input : order_[next]->edge.node()->inputs) discover(input);
    }
    for (size_t i = 0; i < outputs.size(); ++i)
      deliver(edge_of(outputs[i]), seed_for(outputs[i], seeds.empty() ? Tensor() : seeds[i]));
    std::ranges::sort(order_, std::greater(),
                      [](const State* state) { return state->edge.node()->sequence; });
  }

  // Runs every node, and adds to the leaves' gradients.
  void accumulate(bool retain_graph) {
    for (State* state : order_) {
      const Node& node = *state->edge.node();
      state->wanted = state->runs =
          !node.is_bare && (node.kind != Kind::leaf || !static_cast<const Leaf&>(node).is_frozen);
    }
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
      State* state = find(target);
      found.push_back(state && !state->sums.empty() ? sum_at(target).rounded(spec_at(target).dtype)
                                                    : Tensor());
    }
    return found;
  }

  bool reaches(const Edge& edge) { return find(edge) != nullptr; }

 private:
  using Kind = Node::Kind;

  struct State {
    // Keeps the node alive, whatever a hook does.
    Edge edge;
    // One for each output, once a gradient has come.
    std::vector<GradientSum> sums;
    // How many edges lead to the node, and how many of them have brought a whole gradient.
    size_t uses = 0;
    size_t delivered = 0;
    // A view whose gradients go straight into its input's buffer, so that it need not run.
    bool is_bypassed = false;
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
    ++entry->second.uses;
    if (!added) return;
    entry->second.edge = edge;
    if (!deferrals_ && edge.node()->kind != Kind::leaf) deferrals_ = edge.node()->deferrals;
    order_.push_back(&entry->second);
  }

  static const TensorSpec& spec_at(const Edge& edge) { return edge.node()->outputs[edge.output()]; }

  GradientSum& sum_at(const Edge& edge) {
    std::vector<GradientSum>& sums = find(edge)->sums;
    sums.resize(edge.node()->outputs.size());
    return sums[edge.output()];
  }

  void deliver(const Edge& edge, Tensor gradient) {
    State& state = *find(edge);
    sum_at(edge).add(std::move(gradient), ++state.delivered == state.uses);
  }

  // Whether the node is a view whose own gradient nobody looks at, and which has no buffer yet.
  static bool may_bypass(const State& state) {
    const Node& node = *state.edge.node();
    return (node.kind == Kind::view || node.kind == Kind::slice) && state.runs && !state.kept &&
           node.hooks.empty() && (state.sums.empty() || !state.sums[0].is_lent());
  }

  // Memory to which the gradients of pieces of this tensor can be added. For a view, that is the
  // same view of its input's buffer, so x.T[t] in a loop makes no copy of x either.
  Tensor buffer_at(const Edge& edge, bool wide) {
    SmallVector<State*, 8> views;
    const Edge* source = &edge;
    for (;; source = source->node()->inputs.data()) {
      State* state = find(*source);
      wide |= state->uses > 1;
      if (!may_bypass(*state)) break;
      views.push_back(state);
    }
    Tensor buffer = sum_at(*source).buffer(spec_at(*source), source->node()->memory_order(), wide);
    for (size_t i = views.size(); i-- > 0;) {
      const Edge& view = views[i]->edge;
      const Tensor window = view.node()->view_of(buffer);
      views[i]->is_bypassed = window.defined();
      if (window.defined()) sum_at(view).move_into(window);
      buffer = sum_at(view).buffer(spec_at(view), {}, wide);
    }
    return buffer;
  }

  // Passes on the gradient of a slice or gather. Returns false if its formula has to.
  bool run_piece(const Node& node, const Tensor& gradient) {
    // A graph gets the formulas, which hold for any sizes.
    if (node.kind != Kind::slice && node.kind != Kind::gather) return false;
    const Tensor buffer = buffer_at(node.inputs[0], node.kind == Kind::gather);
    if (node.kind == Kind::gather) {
      node.add_gathered(gradient, buffer);
      return true;
    }
    const Tensor window = node.view_of(buffer);
    if (window.defined()) add_in_place(window, gradient);
    return window.defined();
  }

  // One buffer serves a whole series of writes: each takes its part out, and hands the rest on.
  void run_partial_write(State& state) {
    const auto& node = static_cast<const WriteNode&>(*state.edge.node());
    GradientSum sum = state.kept ? state.sums[0] : std::move(state.sums[0]);
    Tensor buffer = sum.buffer(node.outputs[0], node.memory_order(), false);
    const Edge &base = node.inputs[0], &value = node.inputs[1];
    const Tensor written = is_wanted(value) ? node.value_gradient(buffer) : Tensor();
    if (is_wanted(base)) {
      node.clear_written(buffer);
      sum_at(base).adopt(std::move(buffer));
    }
    if (written.defined()) deliver(value, fit_gradient(written, spec_at(value)));
  }

  static void run_hooks(Node& node, std::vector<GradientSum>& sums) {
    // A copy, because a hook may add or remove hooks.
    for (const auto& [output, hook] : std::vector(node.hooks)) {
      if (sums[output].empty()) continue;
      const Tensor replacement = (*hook)(sums[output].rounded(node.outputs[output].dtype));
      if (!replacement.defined()) continue;
      const TensorSpec& spec = node.outputs[output];
      if (replacement.shape() != spec.shape) {
        fail<RuntimeError>("a hook changed a gradient's shape from ", spec.shape, " to ",
                           replacement.shape());
      }
      check_same_device(spec.device, replacement.device());
      sums[output] = {};
      sums[output].add(astype(replacement, spec.dtype, false), true);
    }
  }

  void run_node(State& state) {
    Node& node = *state.edge.node();
    if (node.kind == Kind::partial_write && !state.kept) return run_partial_write(state);
    gradients_.clear();
    for (size_t i = 0; i < state.sums.size(); ++i)
      gradients_.push_back(state.sums[i].rounded(node.outputs[i].dtype));
    if (node.kind == Kind::partial_write) return run_partial_write(state);
    if (run_piece(node, gradients_[0])) return;
    SmallVector<bool, 16> wanted;
    for (const Edge& input : node.inputs) wanted.push_back(is_wanted(input));
    results_.assign(node.inputs.size(), Tensor());
    node.backward(gradients_, wanted, results_);
    for (size_t i = 0; i < results_.size(); ++i) {
      const Tensor result = std::move(results_[i]);
      const Edge& input = node.inputs[i];
      if (wanted[i] && result.defined()) deliver(input, fit_gradient(result, spec_at(input)));
    }
  }

  void run(bool retain_graph, bool into_leaves) {
    const amp::AutocastState as_recorded(nullptr);
    const executor::Deferral deferral(deferrals_);
    struct Collecting {
      Callbacks own;
      Callbacks* outer = std::exchange(callbacks, &own);
      ~Collecting() { callbacks = outer; }
    } collecting;
    std::vector<State*> leaves;
    for (State* state : order_) {
      if (!state->wanted || state->is_boundary || state->sums.empty()) continue;
      if (state->is_bypassed) {
        state->sums = {};
        continue;
      }
      check_interrupt();
      Node& node = *state->edge.node();
      if (!node.hooks.empty()) run_hooks(node, state->sums);
      if (into_leaves && node.kind == Kind::leaf) {
        state->sums[0].rounded(node.outputs[0].dtype);
        leaves.push_back(state);
      } else if (state->runs) {
        const Visit visit(node);
        ProfiledSpan span;
        if (is_profiling()) begin_backward_span(span, node);
        try {
          run_node(*state);
        } catch (Error& error) {
          error.add_context(node.name());
          throw;
        }
        if (!retain_graph) node.is_spent.store(true, std::memory_order_release);
        gradients_.clear();
        if (!state->kept) state->sums = {};
      }
    }
    // Last, so that an error or an interrupt on the way leaves every gradient as it was.
    for (const Uninterrupted scope; State* state : leaves) {
      auto& leaf = static_cast<Leaf&>(*state->edge.node());
      ProfiledSpan span;
      if (is_profiling()) begin_backward_span(span, leaf);
      leaf.accumulate(state->sums[0].rounded(leaf.outputs[0].dtype));
      state->sums = {};
    }
    deferral.finish();
    if (!into_leaves) return;
    for (const auto& callback : std::exchange(collecting.own, {})) callback();
  }

  std::unordered_map<const Node*, State> states_;
  std::vector<State*> order_;
  std::shared_ptr<executor::Deferrals> deferrals_;
  // Those of the node that is running.
  std::vector<Tensor> gradients_, results_;
};

}  // namespace

uint64_t oldest_of(std::span<const Edge> edges) {
  uint64_t oldest = UINT64_MAX;
  for (const Edge& edge : edges) oldest = edge ? std::min(oldest, edge.node()->sequence) : oldest;
  return oldest;
}

void after_backward(std::function<void()> callback) {
  if (!callbacks) fail<RuntimeError>("no backward pass is running");
  callbacks->push_back(std::move(callback));
}

std::vector<Tensor> gradients_at(const std::vector<Edge>& boundary,
                                 const std::vector<Tensor>& outputs,
                                 const std::vector<Tensor>& seeds) {
  return Pass(outputs, seeds, boundary, oldest_of(boundary)).collect(boundary, true);
}

}  // namespace autograd

void Tensor::backward(const Tensor& grad_tensor, bool retain_graph) const {
  refuse_while_tracing("backward", "call it on the result, or use grad() inside the function");
  as_operator("backward", [&] {
    if (levels.any)
      fail<RuntimeError>("under vmap or jvp a tensor's grad cannot be set; use func.grad");
    const NoGrad no_grad;
    autograd::Pass({*this}, {grad_tensor}).accumulate(retain_graph);
  });
}

std::vector<Tensor> grad(const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                         const GradOptions& options) {
  if (auto* tracing = tracer()) {
    return std::get<std::vector<Tensor>>(
        tracing->call("grad", {outputs, inputs, options.grad_outputs,
                               box(options.retain_graph.value_or(options.create_graph)),
                               box(options.create_graph), box(options.allow_unused)}));
  }
  return as_operator("grad", [&] {
    const GradMode mode(options.create_graph);
    std::vector<Edge> targets(inputs.size());
    std::ranges::transform(inputs, targets.begin(), autograd::edge_of);
    autograd::Pass pass(outputs, options.grad_outputs, {}, autograd::oldest_of(targets));
    const auto is_live = [](const Tensor& output) {
      return autograd::edge_of(output).node()->sequence >= levels.first_live_node;
    };
    for (size_t i = 0; i < targets.size(); ++i) {
      const Edge& edge = targets[i];
      if (!options.allow_unused && !edge)
        fail<RuntimeError>("input ", i, " does not require a gradient");
      if (edge && !autograd::needs_backward(edge) && std::ranges::any_of(outputs, is_live)) {
        fail<RuntimeError>("under jvp there is no tape for input ", i,
                           "; set its requires_grad inside the function, or use func.grad");
      }
      if (!options.allow_unused && !pass.reaches(edge)) {
        fail<RuntimeError>("the outputs do not depend on input ", i,
                           "; pass allow_unused=True to get None for it");
      }
      if (edge) edge.node()->check_gradient_is_whole(edge.output());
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
