// Scopes in which a GPU's launches are held back, to be queued together.
#pragma once

#include <cstdint>

namespace argand::gpu {

// While one lives, this thread's optimiser updates share launches. Held work is queued before any
// other work on its device, from any thread, and at the end of the outermost scope.
class Gathering {
 public:
  // With a `replayed` plan every launch is held, and each run of them between other calls becomes
  // a graph, which the plan's next replay launches again.
  explicit Gathering(const void* replayed = nullptr) : outer_(current) {
    ++current.depth;
    if (replayed) current.replayed = replayed, current.graphs = 0;
  }
  ~Gathering() {
    if (current.is_holding && outer_.depth == 0) abandon();
    current.depth = outer_.depth;
    if (current.replayed != outer_.replayed)
      current.replayed = outer_.replayed, current.graphs = outer_.graphs;
  }
  Gathering(const Gathering&) = delete;
  Gathering& operator=(const Gathering&) = delete;

  // Unlike the destructor, it reports a failure.
  void finish() const {
    if (current.is_holding && (outer_.depth == 0 || current.replayed != outer_.replayed))
      queue_held();
  }

  struct State {
    int depth;
    const void* replayed;
    // How many graphs the replay has begun.
    int64_t graphs;
    bool is_holding;
  };
  static inline constinit thread_local State current = {};

 private:
  static void queue_held();
  static void abandon() noexcept;

  const State outer_;
};

}  // namespace argand::gpu
