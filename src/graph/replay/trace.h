// What a pure function's cache keeps of one call: a replay for each direction, and how they meet
// the tape.
#pragma once

#include <list>
#include <map>
#include <mutex>

#include "amp/rules.h"
#include "autograd/tape.h"
#include "core/context.h"
#include "graph/replay/replay.h"

namespace argand::graph::replay {

// Everything about some tensors that a replay relies on, but for where they are.
using Signature = detail::SmallVector<int64_t, 32>;
void add_to_signature(Signature& signature, const Tensor& x);

// How often a function has been recorded, for each reason.
class Tally {
 public:
  void add(std::string_view direction, std::string_view reason);
  std::string describe() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, std::string_view>, int64_t> counts_;
};

// The backward pass for gradients of certain results, in certain layouts.
struct BackwardTrace {
  BackwardTrace(const Signature& given, Captured& captured, bool fuses)
      : seeds(given), replay(captured, fuses) {}

  const Signature seeds;
  // Its arguments are the forward replay's kept buffers, and then the gradients that there are.
  Replay replay;
  // A view for each receiver, or an undefined tensor if no gradient reaches it.
  std::vector<Tensor> gradients;
};

struct Trace {
  Trace(Captured& captured, bool fused, std::shared_ptr<Tally> counts)
      : fuses(fused), tally(std::move(counts)), forward(captured, fused) {}

  const bool fuses;
  const std::shared_ptr<Tally> tally;
  Replay forward;
  // Views of the forward replay's buffers.
  std::vector<Tensor> results;
  // The caller's own record of how the results are arranged.
  std::shared_ptr<const void> note;

  // The results that are on the tape, and for each whether another was computed from it.
  std::vector<size_t> differentiable;
  std::vector<bool> feeds_another;
  // The receivers of gradients: these arguments, and then outputs of older nodes.
  std::vector<size_t> receiving_arguments;
  std::vector<std::pair<std::weak_ptr<autograd::Node>, size_t>> receiving_nodes;

  std::mutex mutex;
  // The newest first.
  std::list<std::shared_ptr<BackwardTrace>> backwards;
};

// One call of the function itself, on the tape, with each argument set apart.
struct TapedCall {
  std::vector<Tensor> results;
  // For each argument, where its gradient leaves the function's part of the tape.
  std::vector<detail::Edge> entries;
  // These two are empty unless the call was captured.
  std::optional<Captured> captured;
  std::vector<Tensor> result_views;
};
TapedCall call_on_tape(const jit::Function& function, const std::vector<Tensor>& arguments,
                       bool captures);

// What a call needs in order to be differentiated.
struct CallState {
  std::shared_ptr<Trace> trace;
  jit::Function function;
  std::vector<Binding> kept;
  // The call that the trace was made from still has its own tape. A replay has none, and so keeps
  // what it takes to call the function again as it was.
  std::optional<TapedCall> taped;
  detail::Draws draws;
  Backup overwritten;
};

// Puts the differentiable results on the tape, as the outputs of one node.
void record_call(CallState state, const std::vector<Tensor>& arguments,
                 std::vector<detail::Edge> receivers, std::vector<Tensor>& results);

}  // namespace argand::graph::replay
