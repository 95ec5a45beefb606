// A stand-in for NVIDIA's driver, NVRTC and libraries, which runs kernels on the host. It is
// strict where a real device might be lucky: work runs only when something waits for it, device
// memory faults on the host, and every access that a kernel makes is checked.
//
// MOCK_CUDA_DEVICES, _MEMORY (bytes), _CAPABILITY, _GRID (blocks) and _VERSION describe the
// machine. MOCK_CUDA_SOURCES names a folder that gets the source of each loaded kernel, and
// MOCK_CUDA_PLANT, as "old=>new", plants a fault in the kernels' headers.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#define MOCK_API extern "C" __attribute__((visibility("default")))

namespace mock {

// CUresult.
enum Status : uint16_t {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  not_initialized = 3,
  no_device = 100,
  invalid_device = 101,
  invalid_image = 200,
  invalid_context = 201,
  no_binary_for_gpu = 209,
  invalid_handle = 400,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  misaligned_address = 716,
  launch_failed = 719,
};

int64_t setting(const char* name, int64_t otherwise);
// Adds 1 to a counter that mock_cuda_count reads.
void count(const std::string& event);
// The same, and 1 to "library calls".
void count_library_call(const std::string& event);
// Every call holds it.
[[gnu::visibility("default")]] std::recursive_mutex& mutex();

struct Range {
  uintptr_t begin = 0, end = 0;

  bool holds(uintptr_t address, size_t bytes) const {
    return address >= begin && address <= end && bytes <= end - address;
  }
};

// memory.cpp
void* allocate(int device, size_t bytes);
bool release(int device, void* block);
size_t free_bytes(int device);
size_t total_bytes();
// The live allocation of this device that holds the address; empty if there is none.
Range allocation_at(int device, const void* address);
bool is_device_address(const void* address);
// Device memory can be touched only while one of these lives.
struct DeviceAccess {
  DeviceAccess();
  ~DeviceAccess();
};

// driver.cpp
struct Context;
struct Stream {
  Context* context;
  std::deque<std::function<Status()>> work = {};
  uint64_t done = 0;
};
struct Context {
  int device;
  // The first is the default stream.
  std::deque<Stream> streams = {};
  // A kernel's fault spoils every later call.
  Status fault = success;
};
Context* current_context();
// Null unless the handle is a stream's. The default streams' stand for the current context's.
Stream* find_stream(void* handle);

// A library needs device memory for a handle, and without it fails with a misleading status.
bool has_room_for_handle();

// A kernel with its checked arguments, as cuLaunchKernel and a graph's node take them.
struct Function;
struct KernelParameters {
  Function* function;
  unsigned grid[3], block[3];
  unsigned shared_bytes;
  void **parameters, **extra;
};
Status prepare_launch(const KernelParameters& given, Context& context,
                      std::function<Status()>& work);

// cublas.cpp
Stream* stream_of_blas(void* handle);

// nvrtc.cpp. An image is this, the source, and a shared object.
struct ImageHeader {
  char magic[8] = "mockgpu";
  int target = 0;
  int is_ptx = 0;
  size_t source_size = 0, object_size = 0;
};
// A private folder that is removed at exit.
const std::string& work_folder();
bool write_file(const std::string& path, const std::string& text);

// threads.cpp
struct Entry {
  void (*call)(void** parameters);
  unsigned long sizes[2];
  Range image;
};
// `parameters` holds the words of both.
Status run_grid(const Entry& entry, std::vector<uint64_t> parameters, int device, unsigned blocks,
                unsigned threads);

}  // namespace mock
