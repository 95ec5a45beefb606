// to_static(pure=True): the function runs once for each kind of call, and its launches are
// replayed.
#pragma once

#include "graph/replay/trace.h"

namespace argand::graph::replay {

// Any number of threads may call it at once.
class PureFunction {
 public:
  struct Results {
    std::vector<Tensor> tensors;
    std::shared_ptr<const void> note;
  };
  // Called after the function has run, for the caller's record of how its results are arranged.
  using MakeNote = std::function<std::shared_ptr<const void>()>;

  explicit PureFunction(bool fuses = true) : fuses_(fuses) {}

  // `key` stands for whatever else the function depends on, such as arguments that are no tensors.
  // The function is not kept, except by the tape.
  Results call(const jit::Function& function, int64_t key, const std::vector<Tensor>& arguments,
               const MakeNote& make_note);

  // How often it has recorded and why, and the plans of the latest call.
  std::string describe() const;

 private:
  struct Entry {
    // The key and the settings, and then the arguments.
    Signature context, arguments;
    std::shared_ptr<Trace> trace;
  };

  std::shared_ptr<Trace> find(const Entry& wanted, size_t skipped,
                              Replay::Obstacle& obstacle) const;
  void use(Entry entry, bool is_new);

  const bool fuses_;
  const std::shared_ptr<Tally> tally_ = std::make_shared<Tally>();
  mutable std::mutex mutex_;
  // The most recently used first.
  std::list<Entry> entries_;
};

}  // namespace argand::graph::replay
