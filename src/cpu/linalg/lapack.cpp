#include "cpu/linalg/lapack.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <filesystem>

#include "core/allocator.h"
#include "core/dtype_traits.h"
#include "core/fail.h"

namespace argand::cpu {

using detail::fail;

namespace {

constexpr const char* missing =
    "LAPACK is not installed; install OpenBLAS (libopenblas0 on Debian) or another liblapack.so.3";

// OpenBLAS ends the process if it cannot map its buffer: up to this much for each running call.
constexpr size_t buffer_bytes = size_t{128} << 20;
// It has a fixed table of those buffers, sized for this many threads, and may crash beyond it.
constexpr uint32_t most_calls = 64;
std::atomic<uint32_t> running_calls = 0;

// Waits for a place, and gives the number of calls with this one.
uint32_t enter_lapack() {
  for (uint32_t count = running_calls;;) {
    if (count == most_calls) {
      running_calls.wait(count);
      count = running_calls;
    } else if (running_calls.compare_exchange_weak(count, count + 1)) {
      return count + 1;
    }
  }
}

void leave_lapack() {
  if (running_calls-- == most_calls) running_calls.notify_all();
}

bool is_memory_capped() {
  return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  });
}

bool can_map(size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

void check_room(size_t bytes) {
  if (can_map(bytes)) return;
  detail::release_cached_memory();
  if (!can_map(bytes)) fail<MemoryError>("LAPACK needs ", bytes, " bytes of free memory");
}

// OpenBLAS starts a thread with a buffer for each processor that the loading thread may use. Those
// would change the order of sums, so Argand's own threads share out the batch instead.
void* open_without_threads(const char* file) {
  cpu_set_t allowed, one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  const bool pinned = sched_getaffinity(0, sizeof allowed, &allowed) == 0 &&
                      sched_setaffinity(0, sizeof one, &one) == 0;
  void* handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (pinned) sched_setaffinity(0, sizeof allowed, &allowed);
  if (void* set_threads = handle ? dlsym(handle, "argand_openblas_set_num_threads") : nullptr)
    reinterpret_cast<void (*)(int)>(set_threads)(1);
  return handle;
}

struct Library {
  void* handle = nullptr;
  std::string file;
  std::string prefix;
};

Library open_library() {
  // A forked child has none of the threads that were inside.
  pthread_atfork(nullptr, nullptr, [] { running_calls = 0; });
  if (is_memory_capped()) check_room(2 * buffer_bytes);
  if (Dl_info own; dladdr(reinterpret_cast<void*>(open_library), &own) != 0) {
    const auto bundled =
        std::filesystem::path(own.dli_fname).replace_filename("libargand_openblas.so");
    if (void* handle = open_without_threads(bundled.c_str())) return {handle, bundled, "argand_"};
  }
  for (const char* file : {"libopenblas.so.0", "liblapack.so.3"}) {
    if (void* handle = dlopen(file, RTLD_NOW | RTLD_LOCAL)) return {handle, file, ""};
  }
  return {};
}

// After a MemoryError, the next call tries again.
const Library& library() {
  static const Library opened = open_library();
  return opened;
}

}  // namespace

std::string describe_lapack() { return library().handle ? library().file : missing; }

LapackRoutine::Room::Room(bool capped) {
  const uint32_t calls = enter_lapack();
  try {
    if (capped) check_room(calls * buffer_bytes);
  } catch (...) {
    leave_lapack();
    throw;
  }
}

LapackRoutine::Room::~Room() { leave_lapack(); }

LapackRoutine::LapackRoutine(DType dtype, std::string_view real_name, std::string_view complex_name)
    : capped_(is_memory_capped()) {
  if (!library().handle) fail<RuntimeError>(missing);
  const bool single = detail::real_dtype(dtype) == DType::float32;
  name_ = (is_complex(dtype) ? "zc" : "ds")[single];
  name_ += is_complex(dtype) && !complex_name.empty() ? complex_name : real_name;
  function_ = dlsym(library().handle, (library().prefix + name_ + '_').c_str());
  if (!function_) fail<RuntimeError>(library().file, " lacks ", name_);
}

int LapackRoutine::narrowed(int64_t size) {
  if (size > INT32_MAX)
    fail<ValueError>("it needs ", size,
                     " elements of working memory, beyond LAPACK's 32-bit sizes");
  return static_cast<int>(size);
}

int LapackRoutine::checked(int info) const {
  if (info < 0) fail<RuntimeError>("LAPACK's ", name_, " refused argument ", -info);
  return info;
}

}  // namespace argand::cpu
