#include "core/parallel.h"

#include <pthread.h>

#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <system_error>
#include <thread>

#include "argand/settings.h"
#include "core/fail.h"
#include "core/float_mode.h"
#include "core/processors.h"

namespace argand {
namespace detail {
namespace {

constexpr int most_threads = 1024;
// Waking a sleeping thread takes about as long as this.
constexpr auto spin_time = std::chrono::microseconds(100);

int default_thread_count() {
  if (const char* text = std::getenv("ARGAND_NUM_THREADS"); text && *text) {
    const char* end = text + std::strlen(text);
    int count = 0;
    if (std::from_chars(text, end, count).ptr != end || count < 1 || count > most_threads) {
      fail<ValueError>("ARGAND_NUM_THREADS must be from 1 to ", most_threads, ", not '", text, "'");
    }
    return count;
  }
  return std::min(processors_to_use(), most_threads);
}

std::atomic<int>& thread_count() {
  static std::atomic<int> count = default_thread_count();
  return count;
}

// Not a yield, which on a busy machine would give away a whole time slice.
void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

void wait_while_equal(const std::atomic<uint32_t>& word, uint32_t value) {
  const auto deadline = std::chrono::steady_clock::now() + spin_time;
  while (word.load() == value) {
    if (std::chrono::steady_clock::now() > deadline) return word.wait(value);
    relax();
  }
}

// The grains that are left of one thread's share.
struct alignas(64) Share {
  std::atomic<int64_t> next;
  int64_t end;
};

// A thread starts on its own share, which it is likely to have in its cache from the call before,
// and then helps with the others'. Pieces shrink, so that a slow or late thread delays little.
struct Job {
  RangeFunction function;
  const void* closure;
  int64_t count;
  int64_t grain;
  int threads;
  Share* shares = nullptr;
  std::atomic_flag failed = {};
  std::exception_ptr error = nullptr;

  void divide(Share* places) {
    shares = places;
    const int64_t grains = (count + grain - 1) / grain;
    const auto start = [&](int64_t i) {
      return grains / threads * i + std::min(i, grains % threads);
    };
    for (int i = 0; i < threads; ++i) {
      shares[i].next.store(start(i), std::memory_order_relaxed);
      shares[i].end = start(i + 1);
    }
  }

  void work(int thread) {
    const StandardFloatMode standard;
    try {
      for (int i = 0; i < threads; ++i) empty(shares[(thread + i) % threads]);
    } catch (...) {
      if (!failed.test_and_set()) error = std::current_exception();
    }
  }

  void empty(Share& share) {
    for (int64_t first = share.next; first < share.end && !failed.test();) {
      const int64_t last = first + (share.end - first + 2) / 3;
      if (!share.next.compare_exchange_weak(first, last)) continue;
      function(closure, first * grain, std::min(count, last * grain));
      first = share.next;
    }
  }
};

class Pool {
 public:
  // Gives false, having done nothing, if another job is running.
  bool try_run(Job& job) {
    if (busy_.test_and_set()) return false;
    start_workers(job.threads - 1);
    job.divide(shares_);
    job_ = &job;
    ++generation_;
    generation_.notify_all();
    job.work(0);
    job_ = nullptr;
    for (uint32_t inside = inside_; inside != 0; inside = inside_)
      wait_while_equal(inside_, inside);
    busy_.clear();
    return true;
  }

 private:
  void start_workers(int count) {
    for (; workers_ < count; ++workers_) {
      try {
        std::thread([this, index = workers_, seen = generation_.load()] {
          serve(index, seen);
        }).detach();
      } catch (const std::exception&) {
        return;  // The threads that exist do the work.
      }
    }
  }

  [[noreturn]] void serve(int index, uint32_t seen) {
    for (bool wanted = true;;) {
      wanted ? wait_while_equal(generation_, seen) : generation_.wait(seen);
      seen = generation_;
      // Announcing first keeps the job alive: its owner waits for everyone who may have seen it.
      ++inside_;
      if (Job* job = job_) {
        wanted = index + 1 < job->threads;
        if (wanted) job->work(index + 1);
      }
      if (--inside_ == 0) inside_.notify_one();
    }
  }

  Share shares_[most_threads];
  std::atomic_flag busy_;
  std::atomic<Job*> job_ = nullptr;
  std::atomic<uint32_t> generation_ = 0;
  std::atomic<uint32_t> inside_ = 0;
  int workers_ = 0;
};

// Never destroyed. A forked child has none of the threads, so it starts a new pool.
Pool& pool() {
  static Pool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
    return new Pool;
  }();
  return *current;
}

}  // namespace

void run_in_parallel(int64_t count, int64_t grain, RangeFunction function, const void* closure) {
  grain = std::max<int64_t>(grain, 1);
  const int64_t grains = (count + grain - 1) / grain;
  const int64_t threads = std::min<int64_t>(thread_count(), grains);
  if (threads > 1) {
    Job job{function, closure, count, grain, static_cast<int>(threads)};
    if (pool().try_run(job)) {
      if (job.error) std::rethrow_exception(job.error);
      return;
    }
  }
  if (count > 0) function(closure, 0, count);
}

}  // namespace detail

int get_num_threads() { return detail::thread_count(); }

void set_num_threads(int count) {
  if (count < 1 || count > detail::most_threads) {
    detail::fail<ValueError>("set_num_threads: the count must be from 1 to ", detail::most_threads,
                             ", not ", count);
  }
  detail::thread_count() = count;
}

}  // namespace argand
