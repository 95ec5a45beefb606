#include "graph/runner.h"

#include "argand/settings.h"
#include "graph/interpreter.h"
#include "graph/passes.h"
#include "ops/graph_support.h"

namespace argand::graph {

namespace {

// Past this many the graph is interpreted.
constexpr size_t most_variants = 4;

}  // namespace

Runner::Runner(Graph graph, Pipeline pipeline)
    : graph_(std::move(graph)),
      pipeline_(std::move(pipeline)),
      is_random_(std::ranges::any_of(graph_.nodes, &Node::is_random)) {
  verify(graph_);
}

Runner::Variant* Runner::variant_at(size_t index) {
  const std::lock_guard lock(mutex_);
  return index < variants_.size() ? &*std::next(variants_.begin(), std::ptrdiff_t(index)) : nullptr;
}

Runner::Variant& Runner::compile(std::span<const Tensor> examples) {
  auto [graph, constants] = decompose(graph_, examples);
  if (pipeline_.extra_pass) pipeline_.extra_pass(graph);
  if (pipeline_.form == Form::fused) {
    for (const auto pass : {remove_identities, fold_into_products, merge_common_nodes,
                            remove_dead_code, fuse, remove_dead_code})
      pass(graph);
  }
  verify(graph);
  const std::lock_guard lock(mutex_);
  return variants_.emplace_back(Variant{std::move(graph), std::move(constants)});
}

bool Runner::try_variant(Variant& variant, std::vector<Tensor>& inputs,
                         std::vector<Tensor>& outputs) {
  inputs.resize(graph_.inputs.size());
  inputs.insert(inputs.end(), variant.constants.begin(), variant.constants.end());
  if (pipeline_.form == Form::primitive) {
    try {
      outputs = interpret(variant.graph, inputs);
      return true;
    } catch (const ops::Mismatch&) {
      return false;
    }
  }
  std::unique_ptr<Executable> executable;
  if (const std::lock_guard lock(mutex_); !variant.idle.empty()) {
    executable = std::move(variant.idle.back());
    variant.idle.pop_back();
  }
  if (!executable) executable = std::make_unique<Executable>(variant.graph);
  const bool passed = executable->run(inputs, outputs);
  const std::lock_guard lock(mutex_);
  variant.idle.push_back(std::move(executable));
  return passed;
}

std::optional<std::vector<Tensor>> Runner::run(std::vector<Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!has_strides_of(inputs[i], graph_.inputs[i]))
      inputs[i] = ops::copy_with_strides(inputs[i], graph_.inputs[i].strides());
  }
  const RngState random_state = get_rng_state();
  const auto rewind = [&] {
    if (is_random_) set_rng_state(random_state);
  };
  std::vector<Tensor> outputs;
  size_t tried = 0;
  try {
    for (; Variant* variant = variant_at(tried); ++tried, rewind()) {
      if (try_variant(*variant, inputs, outputs)) return outputs;
    }
    const size_t count = graph_.inputs.size();
    // Fused arithmetic can tip a guard that its own examples passed, so that too is interpreted.
    if (pipeline_.form != Form::traced && tried < most_variants &&
        try_variant(compile({inputs.data(), count}), inputs, outputs))
      return outputs;
    rewind();
    return interpret(graph_, {inputs.data(), count});
  } catch (const ops::Mismatch&) {
    rewind();
    return std::nullopt;
  }
}

std::string Runner::describe(const std::string& title) {
  std::string text = "# " + title + ", as traced\n" + to_text(graph_);
  for (size_t i = 0; const Variant* variant = variant_at(i); ++i)
    text += "# " + title + ", compiled\n" + to_text(variant->graph);
  return text;
}

}  // namespace argand::graph
