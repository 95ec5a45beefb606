// Timing operators for argand.profiler. While it is off, a span costs one test of a flag.
#pragma once

#include <atomic>
#include <string>

#include "core/value.h"

namespace argand::detail {

// `compiled` is a task of a plan: a fused region, or a kernel that was put off or is replayed.
enum class Phase : uint8_t { forward, backward, compiled };

struct ProfiledEvent {
  std::string name;
  Phase phase = Phase::forward;
  std::vector<TensorSpec> operands;
  // Threads are numbered in the order of their first events.
  int thread = 0;
  // Nanoseconds, the first since profiling began.
  int64_t start = 0, duration = 0;
  // The nanoseconds and the allocated bytes, without those of the events inside it.
  int64_t own_duration = 0, own_bytes = 0;
};

inline constinit std::atomic<bool> profiler_is_on = false;
inline bool is_profiling() { return profiler_is_on.load(std::memory_order_relaxed); }

// Gathers the events of all threads. `wait` returns when a device has done its queued work.
// Throws RuntimeError if profiling has begun already.
void start_profiling(void (*wait)(Device));
std::vector<ProfiledEvent> stop_profiling();
// Counts memory for this thread's innermost span.
void profile_allocation(size_t bytes) noexcept;

// Times its scope, once `begin` is called. Only compiled tasks and backward functions are events
// inside another span: the parts of a composite or of a formula count as the whole.
class ProfiledSpan {
 public:
  ProfiledSpan() = default;
  ProfiledSpan(std::string_view name, Arguments arguments) {
    if (is_profiling()) [[unlikely]]
      begin(name, Phase::forward, arguments);
  }
  ~ProfiledSpan() {
    if (open_) [[unlikely]]
      end();
  }
  ProfiledSpan(const ProfiledSpan&) = delete;
  ProfiledSpan& operator=(const ProfiledSpan&) = delete;

  // The tensors and TensorSpecs among the arguments describe the event.
  void begin(std::string_view name, Phase phase, Arguments arguments);

  struct Open;

 private:
  void end() noexcept;

  Open* open_ = nullptr;
};

}  // namespace argand::detail
