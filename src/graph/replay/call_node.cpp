// The tape's node for one call of a pure function. Its backward pass is a replay too, which is
// captured from the function's own tape when it is first needed.
#include "core/fail.h"
#include "core/observer.h"
#include "graph/replay/trace.h"

namespace argand::graph::replay {

using namespace detail;

namespace {

constexpr size_t most_backwards = 8;

class CallNode final : public autograd::Node {
 public:
  CallNode(CallState state, const std::vector<Tensor>& arguments)
      : state_(std::move(state)), arguments_(arguments.begin(), arguments.end()) {
    versions_.reserve(state_->kept.size());
    for (const Binding& binding : state_->kept) versions_.push_back(binding.storage->version);
  }

  std::string_view name() const override { return "to_static"; }
  void release() override { state_.reset(), arguments_.clear(); }
  const jit::Function* custom_forward() const override {
    return state_ ? &state_->function : nullptr;
  }

  void check_gradient_is_whole(size_t output) const override {
    if (!state_ || !state_->trace->feeds_another[output]) return;
    fail<RuntimeError>(
        "the tensor is a result of a to_static(pure=True) function that also computed another "
        "result from it, and that part of its gradient stays inside; differentiate inside the "
        "function, or leave out pure=True");
  }

  void backward(std::span<const Tensor> gradients, std::span<const bool> /*wanted*/,
                std::span<Tensor> results) override {
    if (!state_) autograd::throw_released();
    const bool is_watched =
        observer || levels.any || (recorder && recorder->purpose != Recorder::Purpose::deferral);
    // Whoever records this pass, the tape included, must see its operators.
    if (is_grad_enabled() || is_watched)
      return differentiate(gradients, results, std::nullopt, "a higher derivative needs the tape");

    Signature seeds;
    std::vector<Binding> bindings = state_->kept;
    for (const Tensor& gradient : gradients) {
      add_to_signature(seeds, gradient);
      if (gradient.defined()) bindings.push_back({impl(gradient).storage, impl(gradient).offset});
    }
    Trace& trace = *state_->trace;
    std::unique_lock lock(trace.mutex);
    const std::vector known(trace.backwards.begin(), trace.backwards.end());
    lock.unlock();
    Replay::Obstacle obstacle =
        known.empty() ? "the first pass" : "other results have gradients, or in other layouts";
    for (const std::shared_ptr<BackwardTrace>& candidate : known) {
      if (candidate->seeds != seeds) continue;
      const Replay::Outcome outcome = candidate->replay.run(bindings, false);
      if (obstacle = outcome.obstacle; !obstacle.empty()) continue;
      check_reads(candidate->replay);
      for (size_t i = 0; i < results.size(); ++i) {
        const Tensor& view = candidate->gradients[i];
        if (view.defined()) results[i] = candidate->replay.tensor_in(outcome.kept, view);
      }
      return;
    }
    differentiate(gradients, results, seeds, obstacle);
  }

 private:
  void check_unchanged(size_t place) const {
    if (place < arguments_.size()) {
      arguments_[place].unpack({});
    } else if (state_->kept[place].storage->version != versions_[place]) {
      fail<RuntimeError>(
          "a tensor that its gradient needs was changed in place; change a clone() instead");
    }
  }

  void check_reads(const Replay& backward) const {
    for (size_t place = 0; place < state_->kept.size(); ++place) {
      if (backward.kept()[place]->is_read) check_unchanged(place);
    }
  }

  // Runs the backward pass on the function's own tape. Given the `seeds`' signature, it captures
  // it.
  void differentiate(std::span<const Tensor> gradients, std::span<Tensor> results,
                     const std::optional<Signature>& seeds, std::string_view reason) {
    Trace& trace = *state_->trace;
    if (seeds || !state_->taped) trace.tally->add("backward", reason);
    const Recording direct(seeds ? nullptr : recorder);
    if (state_->taped) return run_tape(*state_->taped, state_->kept, gradients, results, seeds);

    const std::span<executor::Buffer* const> kept = trace.forward.kept();
    for (size_t place = 0; place < kept.size(); ++place) {
      if (!kept[place]->is_fresh && (!kept[place]->is_written || place < arguments_.size()))
        check_unchanged(place);
    }
    std::vector<Tensor> arguments;
    arguments.reserve(arguments_.size());
    for (const autograd::SavedTensor& argument : arguments_)
      arguments.push_back(alias(argument.unpack({})));
    for (size_t i = 0; i < trace.receiving_arguments.size(); ++i)
      impl(arguments[trace.receiving_arguments[i]]).edge = inputs[i];
    // The function finds what it found at the time, and its writes are undone again afterwards.
    struct Rewinding {
      Backup now;
      ~Rewinding() { now.restore(); }
    } const rewinding{state_->overwritten.renewed()};
    state_->overwritten.restore();
    const TapedCall call = call_again(arguments, seeds.has_value());
    if (call.results.size() != trace.results.size() ||
        (seeds && !trace.forward.is_like(*call.captured))) {
      fail<RuntimeError>(
          "this gradient needs the function to run again, but it no longer does what "
          "it did, so it is not pure; leave out pure=True");
    }
    run_tape(call, call.captured ? call.captured->kept : state_->kept, gradients, results, seeds);
  }

  TapedCall call_again(const std::vector<Tensor>& arguments, bool captures) const {
    const GradMode mode(was_recording_);
    const amp::AutocastState casting(cast_rules_);
    Draws draws = state_->draws;
    const Drawing drawing(draws);
    return call_on_tape(state_->function, arguments, captures);
  }

  void run_tape(const TapedCall& call, std::span<const Binding> kept,
                std::span<const Tensor> gradients, std::span<Tensor> results,
                const std::optional<Signature>& signature) {
    Trace& trace = *state_->trace;
    std::vector<Edge> boundary = inputs;
    for (size_t i = 0; i < trace.receiving_arguments.size(); ++i)
      boundary[i] = call.entries[trace.receiving_arguments[i]];
    std::vector<Tensor> outputs_used, seeds;
    for (size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i].defined()) continue;
      outputs_used.push_back(call.results[trace.differentiable[i]]);
      seeds.push_back(signature ? set_apart(gradients[i]) : gradients[i]);
    }
    if (!signature) {
      for (size_t place = 0; place < arguments_.size(); ++place) check_unchanged(place);
      std::ranges::move(autograd::gradients_at(boundary, outputs_used, seeds), results.begin());
      return;
    }

    Capture capture;
    for (size_t place = 0; place < kept.size(); ++place)
      capture.add_argument(kept[place].storage, trace.forward.kept()[place]->device);
    for (const Tensor& seed : seeds) capture.add_argument(impl(seed).storage, seed.device());
    std::vector<Tensor> views(results.size());
    {
      const Recording recording(&capture);
      const std::vector<Tensor> found = autograd::gradients_at(boundary, outputs_used, seeds);
      for (size_t i = 0; i < found.size(); ++i) {
        if (found[i].defined())
          views[i] = capture.view_of(results[i] = capture.as_result(found[i]));
      }
    }
    Captured captured = std::move(capture).finish();
    const auto backward = std::make_shared<BackwardTrace>(*signature, captured, trace.fuses);
    backward->gradients = std::move(views);
    check_reads(backward->replay);
    if (captured.is_spoiled) return;
    const std::lock_guard lock(trace.mutex);
    trace.backwards.push_front(backward);
    if (trace.backwards.size() > most_backwards) trace.backwards.pop_back();
  }

  std::optional<CallState> state_;
  std::vector<autograd::SavedTensor> arguments_;
  // For each kept buffer, as the call left it.
  std::vector<uint32_t> versions_;
  const bool was_recording_ = is_grad_enabled();
  const CastRules* const cast_rules_ = amp::active_rules;
};

}  // namespace

void record_call(CallState state, const std::vector<Tensor>& arguments, std::vector<Edge> receivers,
                 std::vector<Tensor>& results) {
  const std::shared_ptr<const Trace> trace = state.trace;
  // Its backward pass is planned already, so there is nothing to defer.
  const Recording direct(nullptr);
  const auto node = std::make_shared<CallNode>(std::move(state), arguments);
  node->inputs = std::move(receivers);
  for (const size_t index : trace->differentiable) {
    impl(results[index]).edge = Edge(node, node->outputs.size());
    node->outputs.push_back(spec_of(results[index]));
  }
}

}  // namespace argand::graph::replay
