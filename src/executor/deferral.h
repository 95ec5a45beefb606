// Compiled mode. Inside a Deferral, a large launch is only recorded, and its result has no memory.
// The record is fused and run when the scope ends, or sooner if anything asks for a value.
//
// Nothing is cached: planning a launch costs a small part of running one that is large enough to
// gain from fusion. So new sizes, numbers and paths through the caller's code cost nothing extra.
#pragma once

#include <mutex>

#include "executor/plan.h"

namespace argand::executor {

// How one function is deferred, and what has run for it lately. The tape keeps it, so that the
// backward pass is deferred too.
class Deferrals {
 public:
  // On a CPU, smaller work fits the caches, and would gain less from fusion than planning costs.
  static constexpr int64_t usual_least_bytes = 256 << 10;

  explicit Deferrals(int64_t least = usual_least_bytes) : least_bytes(least) {}

  // A launch is deferred if one of its tensors is this large.
  const int64_t least_bytes;

  void remember(std::shared_ptr<const Plan> plan);
  void forget();
  std::string describe() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<const Plan>> plans_;
  size_t count_ = 0;
};

// Those of the scope that this thread is in, or null.
const std::shared_ptr<Deferrals>& current_deferrals();

// It does nothing inside another, or under any other recorder.
class Deferral {
 public:
  explicit Deferral(std::shared_ptr<Deferrals> deferrals = std::make_shared<Deferrals>());
  // Runs what is left, so that the work before an exception is done, as in eager mode.
  ~Deferral();
  Deferral(const Deferral&) = delete;
  Deferral& operator=(const Deferral&) = delete;

  // Runs what is left, and unlike the destructor can throw MemoryError. Call it on the way out.
  void finish() const;

 private:
  bool is_outermost_;
  std::shared_ptr<Deferrals> outer_deferrals_;
};

}  // namespace argand::executor
