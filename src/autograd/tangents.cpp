#include "autograd/tangents.h"

#include "amp/rules.h"
#include "autograd/batching/batching.h"
#include "core/fail.h"
#include "generated/composites.h"

namespace argand::autograd {

using namespace detail;

namespace {

Node::Tangents* tangents_at(const Edge& edge, const Level& level) {
  if (!edge) return nullptr;
  const auto found = std::ranges::find(edge.node()->tangents, level.serial, &Node::Tangents::level);
  return found == edge.node()->tangents.end() ? nullptr : &*found;
}

// A tangent may refer to its own node, which would then keep itself alive.
void hold(Node& node, Level& level, std::vector<Tensor> tangents, bool is_taped) {
  const auto is_on_tape = [](const Tensor& t) { return t.defined() && needs_backward(edge_of(t)); };
  if (!node.is_bare || std::ranges::any_of(tangents, is_on_tape))
    level.holders.push_back(node.weak_from_this());
  node.tangents.push_back({level.serial, std::move(tangents), is_taped});
}

Tensor fit_tangent(const Tensor& tangent, const TensorSpec& spec) {
  if (!tangent.defined() || !is_inexact(spec.dtype)) return {};
  const Tensor cast = astype(tangent, spec.dtype, false);
  return cast.shape() == spec.shape ? cast : broadcast_to(cast, spec.shape);
}

void push_level(Node& node, const ActiveLevel& active, const Pushforward& pushforward) {
  Level& level = *active.level;
  std::vector<Tensor> given(node.inputs.size());
  bool any = false, is_taped = false;
  for (size_t i = 0; i < given.size(); ++i) {
    const Edge& input = node.inputs[i];
    Node::Tangents* found = tangents_at(input, level);
    is_taped |= found ? found->is_taped : static_cast<bool>(input);
    if (!found) continue;
    Tensor& tangent = found->of_outputs[input.output()];
    // A node that is about to go hands its tangent over, so that a write can change it in place.
    given[i] = node.is_bare && input.shared_node().use_count() == 1 ? std::move(tangent) : tangent;
    any |= given[i].defined();
  }
  if (!any) return;
  is_taped &= level.is_taped;
  const Beneath beneath(active);
  const GradMode mode(is_taped);
  const amp::AutocastState uncast(nullptr);
  std::vector<Tensor> tangents = pushforward(given);
  for (size_t i = 0; i < tangents.size(); ++i)
    tangents[i] = fit_tangent(tangents[i], node.outputs[i]);
  hold(node, level, std::move(tangents), is_taped);
}

// Outer levels go first, since an inner tangent may be computed from the results. Those outside the
// vmap that the results belong to have seen the work on the samples already.
void push_levels(Node& node, const ActiveLevel* active, const ActiveLevel* end,
                 const Pushforward& pushforward) {
  if (active == end) return;
  push_levels(node, active->outer, end, pushforward);
  if (active->level->kind == Level::Kind::jvp) push_level(node, *active, pushforward);
}

class Passage final : public Node {
 public:
  Passage(const Tensor& x, Edge input) {
    if (input) inputs.push_back(std::move(input));
    outputs.push_back(spec_of(x));
  }

  std::string_view name() const override { return "identity"; }
  void backward(std::span<const Tensor> gradients, std::span<const bool> /*wanted*/,
                std::span<Tensor> results) override {
    results[0] = gradients[0];
  }
};

Tensor passage(const Tensor& x, bool is_root) {
  Edge input = is_grad_enabled() ? edge_of(x) : Edge();
  Tensor own = alias(x);
  // The tape of x could not follow a write to it.
  impl(own).read_only = true;
  if (!input && !is_root) return own;
  if (!input) batching::cut_from_samples(own);
  const auto node = std::make_shared<Passage>(x, std::move(input));
  impl(own).edge = Edge(node, 0);
  const auto identity = [](std::span<Tensor> tangents) { return std::vector{tangents[0]}; };
  if (levels.any) push_tangents(*node, {&own, 1}, identity, is_root);
  return own;
}

}  // namespace

Tensor pass_on(const Tensor& x) { return passage(x, false); }
Tensor watch(const Tensor& x) { return passage(x, is_inexact(x.dtype())); }

void push_tangents(Node& node, std::span<const Tensor> results, const Pushforward& pushforward,
                   bool is_root) {
  node.is_bare = !is_root && std::ranges::none_of(node.inputs, needs_backward);
  const ActiveLevel* batching = batching_level(results);
  push_levels(node, levels.innermost, batching, pushforward);
  if (!node.is_bare) return;
  // A batched tensor must look differentiable if its samples have tangents.
  const auto is_bare = [](const Edge& input) { return input && input.node()->is_bare; };
  const bool is_needed =
      !node.tangents.empty() || (batching && std::ranges::any_of(node.inputs, is_bare));
  node.release();
  node.inputs.clear();
  node.kind = Node::Kind::general;
  for (const Tensor& result : results) {
    if (!is_needed) impl(result).edge = {};
  }
}

std::vector<Tensor> transposed_backward(Node& node, std::span<const Tensor> tangents,
                                        bool is_custom) {
  std::vector<Tensor> seeds(node.outputs.size()), gradients(tangents.size()), ends, directions;
  std::vector<Edge> starts(seeds.size());
  {
    const GradMode recording(true);
    for (size_t i = 0; i < seeds.size(); ++i) {
      const TensorSpec& spec = node.outputs[i];
      if (!is_inexact(spec.dtype)) continue;
      seeds[i] = watch(zeros(spec.shape, spec.dtype, spec.device));
      starts[i] = impl(seeds[i]).edge;
    }
    SmallVector<bool, 16> wanted;
    for (const Tensor& tangent : tangents) wanted.push_back(tangent.defined());
    node.backward(seeds, wanted, gradients);
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (!wanted[i] || !gradients[i].defined()) continue;
      const Tensor end = fit_gradient(gradients[i], spec_of(tangents[i]));
      if (is_custom && !depends_on(end, starts)) {
        fail<RuntimeError>(node.name(), ": its backward does not compute gradient ", i,
                           " from the incoming ones with Argand's operators, so forward mode "
                           "needs a jvp for it");
      }
      if (!end.requires_grad()) continue;
      ends.push_back(end);
      directions.push_back(tangents[i]);
    }
  }
  return gradients_at(starts, ends, directions);
}

Duals push_forward(const jit::Function& function, const Duals& arguments) {
  const auto level = std::make_shared<Level>(Level::Kind::jvp);
  level->is_taped = is_grad_enabled();
  struct Freeing {
    Level& level;
    ~Freeing() {
      for (const auto& holder : std::exchange(level.holders, {})) {
        const auto is_own = [&](const Node::Tangents& held) { return held.level == level.serial; };
        if (const auto node = holder.lock()) std::erase_if(node->tangents, is_own);
      }
    }
  } const freeing{*level};

  const uint64_t first_node = upcoming_sequence();
  std::vector<Tensor> primals = arguments.primals;
  for (size_t i = 0; i < primals.size(); ++i) {
    const Tensor& tangent = arguments.tangents[i];
    if (!tangent.defined()) continue;
    const bool is_taped =
        level->is_taped && (primals[i].requires_grad() || tangent.requires_grad());
    primals[i] = watch(primals[i]);
    Node& node = *impl(primals[i]).edge.node();
    node.is_bare = std::ranges::none_of(node.inputs, needs_backward);
    if (node.is_bare) node.inputs.clear();
    hold(node, *level, {tangent}, is_taped);
  }

  const Entering inside(level);
  if (!level->is_taped) levels.first_live_node = first_node;
  const GradMode recording(true);
  Duals results{function(primals), {}};
  for (Tensor& result : results.primals) {
    const Edge edge = edge_of(result);
    const Node::Tangents* found = tangents_at(edge, *level);
    results.tangents.push_back(found ? found->of_outputs[edge.output()] : Tensor());
    if (edge && !(found ? found->is_taped : level->is_taped)) result = alias(result);
  }
  return results;
}

}  // namespace argand::autograd
