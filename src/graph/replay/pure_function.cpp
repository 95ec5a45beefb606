#include "graph/replay/pure_function.h"

#include <bit>
#include <set>
#include <unordered_set>

#include "core/float_mode.h"
#include "core/observer.h"

namespace argand::graph::replay {

using namespace detail;
using autograd::Node;

namespace {

constexpr size_t most_traces = 64;
// For one kind of call, whose values take different branches.
constexpr size_t most_branches = 8;

// Walks the function's part of the tape, to find where gradients leave it. Gives those edges.
std::vector<Edge> find_receivers(Trace& trace, const TapedCall& call, uint64_t first_sequence) {
  std::vector<Edge> receivers;
  std::unordered_set<const Node*> seen;
  for (size_t i = 0; i < call.entries.size(); ++i) {
    if (!call.entries[i]) continue;
    trace.receiving_arguments.push_back(i);
    receivers.push_back(call.entries[i].node()->inputs[0]);
    seen.insert(call.entries[i].node());
  }
  std::set<std::pair<const Node*, size_t>> used;
  std::vector<Edge> pending;
  for (size_t i = 0; i < call.results.size(); ++i) {
    if (!call.results[i].requires_grad()) continue;
    trace.differentiable.push_back(i);
    pending.push_back(autograd::edge_of(call.results[i]));
  }
  const std::vector<Edge> of_results = pending;
  while (!pending.empty()) {
    const Edge edge = std::move(pending.back());
    pending.pop_back();
    if (!seen.insert(edge.node()).second) continue;
    for (const Edge& input : edge.node()->inputs) {
      if (!input || !used.emplace(input.node(), input.output()).second) continue;
      if (input.node()->sequence >= first_sequence) {
        pending.push_back(input);
      } else {
        trace.receiving_nodes.emplace_back(input.shared_node(), input.output());
        receivers.push_back(input);
      }
    }
  }
  for (const Edge& edge : of_results)
    trace.feeds_another.push_back(used.contains({edge.node(), edge.output()}));
  return receivers;
}

// Nothing if a node has gone, with the outside tensor that it belonged to.
std::optional<std::vector<Edge>> receivers_for(const Trace& trace,
                                               const std::vector<Tensor>& arguments) {
  std::vector<Edge> receivers;
  receivers.reserve(trace.receiving_arguments.size() + trace.receiving_nodes.size());
  for (const size_t index : trace.receiving_arguments)
    receivers.push_back(autograd::edge_of(arguments[index]));
  for (const auto& [node, output] : trace.receiving_nodes) {
    if (!receivers.emplace_back(node.lock(), output)) return std::nullopt;
  }
  return receivers;
}

}  // namespace

std::shared_ptr<Trace> PureFunction::find(const Entry& wanted, size_t skipped,
                                          Replay::Obstacle& obstacle) const {
  const std::lock_guard lock(mutex_);
  bool knows_context = false;
  for (const Entry& entry : entries_) {
    if (entry.context != wanted.context) continue;
    knows_context = true;
    if (entry.arguments == wanted.arguments && skipped-- == 0) return entry.trace;
  }
  if (obstacle.empty()) {
    obstacle = knows_context ? "an argument has another shape, dtype, layout or requires_grad"
               : entries_.empty()
                   ? "the first call"
                   : "a plain argument, a layer's mode or a setting such as no_grad differs";
  }
  return nullptr;
}

void PureFunction::use(Entry entry, bool is_new) {
  const std::lock_guard lock(mutex_);
  if (!is_new) {
    const auto known = std::ranges::find(entries_, entry.trace, &Entry::trace);
    if (known != entries_.end()) entries_.splice(entries_.begin(), entries_, known);
    return;
  }
  size_t alike = 0;
  entries_.remove_if([&](const Entry& other) {
    return other.context == entry.context && other.arguments == entry.arguments &&
           ++alike >= most_branches;
  });
  entries_.push_front(std::move(entry));
  if (entries_.size() > most_traces) entries_.pop_back();
}

PureFunction::Results PureFunction::call(const jit::Function& function, int64_t key,
                                         const std::vector<Tensor>& arguments,
                                         const MakeNote& make_note) {
  // Whoever watches this thread must see the operators.
  if (observer || levels.any || (recorder && recorder->purpose != Recorder::Purpose::deferral)) {
    std::vector<Tensor> results = function(arguments);
    return {std::move(results), make_note()};
  }
  const Recording direct(nullptr);
  Entry entry{{key, is_grad_enabled(), reinterpret_cast<intptr_t>(amp::active_rules),
               static_cast<int64_t>(get_default_dtype()), std::bit_cast<uint16_t>(get_device())},
              {},
              nullptr};
  std::vector<Binding> bindings;
  bindings.reserve(arguments.size());
  for (const Tensor& argument : arguments) {
    add_to_signature(entry.arguments, argument);
    bindings.push_back({impl(argument).storage, impl(argument).offset});
  }

  // Each attempt gets the same random numbers.
  Draws draws;
  Replay::Obstacle obstacle;
  for (size_t tried = 0; (entry.trace = find(entry, tried, obstacle)); ++tried) {
    Trace& trace = *entry.trace;
    std::optional<std::vector<Edge>> receivers = receivers_for(trace, arguments);
    const StandardFloatMode mode;
    const Drawing drawing(draws);
    Replay::Outcome outcome = receivers ? trace.forward.run(bindings, !trace.differentiable.empty())
                                        : Replay::Outcome{Replay::is_stale};
    if (!outcome.obstacle.empty()) {
      if (tried == 0) obstacle = outcome.obstacle;
      continue;
    }
    Results results{{}, trace.note};
    results.tensors.reserve(trace.results.size());
    for (const Tensor& view : trace.results)
      results.tensors.push_back(trace.forward.tensor_in(outcome.kept, view));
    if (!trace.differentiable.empty()) {
      record_call({entry.trace, function, std::move(outcome.kept), std::nullopt, draws,
                   std::move(outcome.overwritten)},
                  arguments, std::move(*receivers), results.tensors);
    }
    use(std::move(entry), false);
    return results;
  }

  tally_->add("forward", obstacle);
  const uint64_t first_sequence = autograd::upcoming_sequence();
  TapedCall call = [&] {
    const Drawing drawing(draws);
    return call_on_tape(function, arguments, true);
  }();
  Captured captured = std::move(*call.captured);
  call.captured.reset();
  const auto trace = entry.trace = std::make_shared<Trace>(captured, fuses_, tally_);
  trace->results = std::move(call.result_views);
  trace->note = make_note();
  std::vector<Edge> receivers = find_receivers(*trace, call, first_sequence);
  Results results{{}, trace->note};
  for (const Tensor& result : call.results) results.tensors.push_back(alias(result));
  if (!trace->differentiable.empty()) {
    record_call({trace, function, std::move(captured.kept), std::move(call), {}, {}}, arguments,
                std::move(receivers), results.tensors);
  }
  if (!captured.is_spoiled) use(std::move(entry), true);
  return results;
}

std::string PureFunction::describe() const {
  std::string text = tally_->describe();
  const std::lock_guard lock(mutex_);
  if (entries_.empty()) return text;
  Trace& trace = *entries_.front().trace;
  text += "# forward\n" + trace.forward.describe();
  const std::lock_guard inner(trace.mutex);
  for (const auto& backward : trace.backwards) text += "# backward\n" + backward->replay.describe();
  return text;
}

}  // namespace argand::graph::replay
