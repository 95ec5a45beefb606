#include "graph/control/hoisting.h"

#include "graph/control/body.h"
#include "graph/control/calls.h"
#include "ops/lookup.h"

namespace argand::graph::control {

using files::Graph;
using files::Node;

namespace {

// Where a value is computed. Each stage may use the values of those before it.
enum Stage : uint8_t { once, for_all_steps, in_each_step };

// Whether the node has results and no other effect, so that it may run at any time.
bool is_plain(const Node& node) {
  const std::string& name = node.instruction->name;
  const detail::Operator* op = ops::find_operator(name);
  return node.numbers.empty() && (op ? !op->writes : name == "getitem" || name == "detach");
}

bool is_product(const Node& node) {
  const detail::Operator* op = ops::find_operator(node.instruction->name);
  return op && op->cast_policy == detail::CastPolicy::narrow;
}

class Stages {
 public:
  Stages(const Graph& body, const Loop& loop)
      : body_(body), of_value_(body.types.size(), once), last_use_(body.types.size(), once) {
    for (size_t i = 0; i < loop.carries + loop.xs; ++i)
      of_value_[body.inputs[i]] = i < loop.carries ? in_each_step : for_all_steps;
    for (const Node& node : body.nodes) {
      Stage& stage = of_node_.emplace_back(once);
      files::for_each_use(node, [&](int64_t value) { stage = std::max(stage, of_value_[value]); });
      for (const int64_t result : node.results) of_value_[result] = stage;
    }
    // Other work on the xs stays, since in a step it fuses with the rest.
    std::vector<bool> feeds_product(body.types.size(), false);
    for (size_t i = body.nodes.size(); i-- > 0;) {
      const Node& node = body.nodes[i];
      const auto is_needed = [&](int64_t result) { return feeds_product[result]; };
      if (of_node_[i] == for_all_steps && loop.may_run_at_once() &&
          (is_product(node) || std::ranges::any_of(node.results, is_needed))) {
        files::for_each_use(node, [&](int64_t value) { feeds_product[value] = true; });
      } else if (of_node_[i] == for_all_steps) {
        of_node_[i] = in_each_step;
        for (const int64_t result : node.results) of_value_[result] = in_each_step;
      }
      files::for_each_use(node,
                          [&](int64_t v) { last_use_[v] = std::max(last_use_[v], of_node_[i]); });
    }
    for (const int64_t output : body.outputs) last_use_[output] = in_each_step;
  }

  bool has(Stage stage) const { return std::ranges::count(of_node_, stage) > 0; }

  // Among the values that are `known`, those of the source that this stage or a later one uses.
  std::vector<int64_t> needed(const std::map<int64_t, Tensor>& known, Stage source,
                              Stage stage) const {
    std::vector<int64_t> values;
    for (const auto& [value, tensor] : known) {
      if (of_value_[value] == source && last_use_[value] >= stage) values.push_back(value);
    }
    return values;
  }

  // Before the last stage, its outputs are the values that later ones use.
  std::shared_ptr<Graph> graph(Stage stage, std::vector<int64_t> inputs) const {
    auto part = std::make_shared<Graph>(Graph{body_.types, std::move(inputs), {}, {}, {}, {}});
    for (size_t i = 0; i < of_node_.size(); ++i) {
      if (of_node_[i] != stage) continue;
      for (const int64_t result : part->nodes.emplace_back(body_.nodes[i]).results) {
        if (last_use_[result] > stage) part->outputs.push_back(result);
      }
    }
    if (stage == in_each_step) part->outputs = body_.outputs;
    return part;
  }

 private:
  const Graph& body_;
  std::vector<Stage> of_node_, of_value_, last_use_;
};

}  // namespace

void hoist(const Graph& body, Loop& loop, Tensors& inputs) {
  if (!body.constants.empty() || !std::ranges::all_of(body.nodes, is_plain)) return;
  const Stages stages(body, loop);
  if (!stages.has(once) && !stages.has(for_all_steps)) return;
  std::map<int64_t, Tensor> known;
  for (size_t i = 0; i < inputs.size(); ++i) known[body.inputs[i]] = inputs[i];
  const auto tensors_of = [&](const std::vector<int64_t>& values) {
    Tensors tensors;
    for (const int64_t value : values) tensors.push_back(known.at(value));
    return tensors;
  };
  const auto learn = [&](const Graph& part, const Tensors& results) {
    for (size_t i = 0; i < results.size(); ++i) known[part.outputs[i]] = results[i];
  };

  const auto first = stages.graph(once, stages.needed(known, once, once));
  learn(*first, as_function(first)(tensors_of(first->inputs)));
  if (stages.has(for_all_steps)) {
    const std::vector<int64_t> xs = stages.needed(known, for_all_steps, for_all_steps);
    const std::vector<int64_t> closed = stages.needed(known, once, for_all_steps);
    const auto second = stages.graph(for_all_steps, xs + closed);
    learn(*second, map_now(as_function(second), tensors_of(xs), tensors_of(closed), false));
  }
  const std::vector<int64_t> carries(body.inputs.data(), body.inputs.data() + loop.carries);
  const std::vector<int64_t> xs = stages.needed(known, for_all_steps, in_each_step);
  const auto step =
      stages.graph(in_each_step, carries + xs + stages.needed(known, once, in_each_step));
  inputs = tensors_of(step->inputs);
  loop.step = as_function(step);
  loop.xs = xs.size();
}

}  // namespace argand::graph::control
