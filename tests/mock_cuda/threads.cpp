// Runs a grid. Each thread of a block has its own stack and gives way at barriers, and kernels are
// compiled so that every access through a pointer first calls one of the checks here.
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <cstdio>

#include "mock.h"

namespace mock {
namespace {

constexpr size_t stack_bytes = 1 << 17;
constexpr size_t most_threads = 1024;

struct Thread {
  jmp_buf resume;
  // The barrier at which it waits; null once it has finished.
  const void* barrier;
};

struct Grid {
  const Entry* entry;
  void* parameters[2];
  // What the kernel may touch: its own stacks and image, and the allocations it was given.
  const Range *allowed, *allowed_end;
  unsigned block, thread;
  Status status;
  jmp_buf scheduler;
} grid;

Thread threads[most_threads];
char* stacks = nullptr;
size_t started = 0;

void give_way(const void* barrier) {
  threads[grid.thread].barrier = barrier;
  if (_setjmp(threads[grid.thread].resume) == 0) _longjmp(grid.scheduler, 1);
}

void thread_main() {
  for (;;) {
    give_way(nullptr);
    grid.entry->call(grid.parameters);
  }
}

void start_thread(unsigned number) {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks + number * stack_bytes, 0, stack_bytes};
  makecontext(&context, thread_main, 0);
  grid.thread = number;
  if (_setjmp(grid.scheduler) == 0) setcontext(&context);
}

void resume(unsigned number) {
  grid.thread = number;
  if (_setjmp(grid.scheduler) == 0) _longjmp(threads[number].resume, 1);
}

void report(Status status, const char* cause) {
  std::fprintf(stderr, "mock CUDA: thread %u of block %u %s\n", grid.thread, grid.block, cause);
  grid.status = status;
  // The stacks are abandoned in mid-kernel.
  started = 0;
}

[[noreturn]] void fault(Status status, const char* cause) {
  report(status, cause);
  _longjmp(grid.scheduler, 1);
}

void check_access(uintptr_t address, size_t bytes, const char* cause) {
  for (const Range* range = grid.allowed; range != grid.allowed_end; ++range) {
    if (range->holds(address, bytes)) return;
  }
  fault(illegal_address, cause);
}

// A missing barrier shows in one order or the other.
void run_block(unsigned count, bool backwards) {
  do {
    for (unsigned i = 0; i < count && grid.status == success; ++i)
      resume(backwards ? count - 1 - i : i);
    for (unsigned i = 1; i < count && grid.status == success; ++i) {
      if (threads[i].barrier == threads[0].barrier) continue;
      grid.thread = i;
      report(launch_failed, "is not at the same barrier as thread 0");
    }
  } while (grid.status == success && threads[0].barrier);
}

}  // namespace

Status run_grid(const Entry& entry, std::vector<uint64_t> parameters, int device, unsigned blocks,
                unsigned count) {
  if (!stacks) {
    stacks = static_cast<char*>(mmap(nullptr, most_threads * stack_bytes, PROT_READ | PROT_WRITE,
                                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  }
  while (started < count) start_thread(started++);
  const auto range_of = [](const void* begin, size_t bytes) {
    return Range{reinterpret_cast<uintptr_t>(begin), reinterpret_cast<uintptr_t>(begin) + bytes};
  };
  std::vector<Range> allowed{range_of(stacks, most_threads * stack_bytes),
                             range_of(parameters.data(), 8 * parameters.size()),
                             range_of(grid.parameters, sizeof grid.parameters), entry.image};
  for (const uint64_t word : parameters) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): any word may be an address
    const Range given = allocation_at(device, reinterpret_cast<const void*>(word));
    if (given.end != 0) allowed.push_back(given);
  }
  grid.entry = &entry;
  grid.parameters[0] = parameters.data();
  grid.parameters[1] = parameters.data() + entry.sizes[0] / 8;
  grid.allowed = allowed.data();
  grid.allowed_end = allowed.data() + allowed.size();
  grid.status = success;
  static unsigned launches = 0;
  ++launches;
  for (unsigned i = 0; i < blocks && grid.status == success; ++i) {
    grid.block = launches % 2 == 0 ? i : blocks - 1 - i;
    run_block(count, (launches / 2 + i) % 2 == 0);
  }
  return grid.status;
}

}  // namespace mock

using namespace mock;

MOCK_API unsigned mock_thread_index() { return grid.thread; }
MOCK_API unsigned mock_block_index() { return grid.block; }

// NOLINTBEGIN(bugprone-reserved-identifier): these are the names that the compiler calls
MOCK_API void __syncthreads() { give_way(__builtin_return_address(0)); }

#define MOCK_CHECKS(suffix, bytes, ...)                                                        \
  MOCK_API void __asan_load##suffix##_noabort(uintptr_t address __VA_OPT__(, ) __VA_ARGS__) {  \
    check_access(address, bytes, "reads out of bounds");                                       \
  }                                                                                            \
  MOCK_API void __asan_store##suffix##_noabort(uintptr_t address __VA_OPT__(, ) __VA_ARGS__) { \
    check_access(address, bytes, "writes out of bounds");                                      \
  }
MOCK_CHECKS(1, 1)
MOCK_CHECKS(2, 2)
MOCK_CHECKS(4, 4)
MOCK_CHECKS(8, 8)
MOCK_CHECKS(16, 16)
MOCK_CHECKS(N, bytes, size_t bytes)

MOCK_API void __asan_handle_no_return() {}
MOCK_API void __ubsan_handle_type_mismatch_v1() {
  fault(misaligned_address, "uses a misaligned address");
}
MOCK_API void __ubsan_handle_out_of_bounds() {
  fault(illegal_address, "indexes an array out of bounds");
}
// NOLINTEND(bugprone-reserved-identifier)
