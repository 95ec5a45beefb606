#include "core/profiler.h"

#include <pthread.h>

#include <chrono>
#include <memory>
#include <mutex>

#include "core/fail.h"

namespace argand::detail {

struct ProfiledSpan::Open {
  ProfiledEvent event;
  Open* outer = nullptr;
  int64_t inner_duration = 0;
};

namespace {

struct Profile {
  Profile() {
    pthread_atfork([] { instance().mutex.lock(); }, [] { instance().mutex.unlock(); },
                   [] {
                     // Nothing would ever collect a child's events.
                     profiler_is_on = false;
                     instance().mutex.unlock();
                   });
  }

  // Never destroyed: another thread may be in an operator while the process ends.
  static Profile& instance() {
    static auto* profile = new Profile;
    return *profile;
  }

  std::mutex mutex;
  std::vector<ProfiledEvent> events;
  int64_t start = 0;
  std::atomic<void (*)(Device)> wait = nullptr;
  std::atomic<int> threads = 0;
};

constinit thread_local ProfiledSpan::Open* innermost_span = nullptr;

int64_t nanoseconds_now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace

void start_profiling(void (*wait)(Device)) {
  Profile& profile = Profile::instance();
  const std::lock_guard lock(profile.mutex);
  if (is_profiling()) fail<RuntimeError>("Profiler: another one is running in this process");
  profile.events.clear();
  profile.start = nanoseconds_now();
  profile.wait = wait;
  profiler_is_on = true;
}

std::vector<ProfiledEvent> stop_profiling() {
  Profile& profile = Profile::instance();
  const std::lock_guard lock(profile.mutex);
  profiler_is_on = false;
  return std::exchange(profile.events, {});
}

void profile_allocation(size_t bytes) noexcept {
  if (innermost_span) innermost_span->event.own_bytes += static_cast<int64_t>(bytes);
}

void ProfiledSpan::begin(std::string_view name, Phase phase, Arguments arguments) {
  if (innermost_span && phase == Phase::forward) return;
  thread_local const int thread = Profile::instance().threads++;
  auto open = std::make_unique<Open>();
  ProfiledEvent& event = open->event;
  event.name = name;
  event.phase = phase;
  event.thread = thread;
  for (const Value& argument : arguments) {
    if (const auto* spec = std::get_if<TensorSpec>(&argument)) event.operands.push_back(*spec);
    for_each_tensor(argument, [&](const Tensor& x) { event.operands.push_back(spec_of(x)); });
  }
  open->outer = innermost_span;
  innermost_span = open_ = open.release();
  event.start = nanoseconds_now();
}

void ProfiledSpan::end() noexcept {
  const std::unique_ptr<Open> open(open_);
  innermost_span = open->outer;
  ProfiledEvent& event = open->event;
  Profile& profile = Profile::instance();
  try {
    if (!event.operands.empty() && event.operands[0].device != Device())
      profile.wait.load()(event.operands[0].device);
    event.duration = nanoseconds_now() - event.start;
    event.own_duration = event.duration - open->inner_duration;
    if (open->outer) open->outer->inner_duration += event.duration;
    const std::lock_guard lock(profile.mutex);
    event.start -= profile.start;
    if (is_profiling() && event.start >= 0) profile.events.push_back(std::move(event));
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    // A failed device, or a lack of memory, is reported by the program's own next call.
  }
}

}  // namespace argand::detail
