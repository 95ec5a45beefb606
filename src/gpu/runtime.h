// The GPUs of this process. The driver is loaded, and a device opened, when first needed.
#pragma once

#include "argand/device.h"
#include "argand/error.h"
#include "gpu/allocator.h"
#include "gpu/function_tables.h"
#include "gpu/held_launches.h"
#include "gpu/kernel_cache.h"
#include "gpu/pending_releases.h"

namespace argand::gpu {

struct Gpu {
  Gpu(std::unique_ptr<DeviceDriver> opened, bool caches_memory);

  // Work must reach it through call(), which keeps its order with the held launches.
  std::unique_ptr<DeviceDriver> driver;
  Allocator allocator;
  KernelCache kernels;
  HeldLaunches held;
  PendingReleases releases;
  FunctionTables tables;

  // For a driver call that takes memory of its own: if there is none, frees the cache and retries.
  template <class Call> decltype(auto) with_room(const Call& step) {
    try {
      return step();
    } catch (const MemoryError&) {
      free_unused_memory();
      return step();
    }
  }

  // Calls queue_work(driver), with room.
  template <class Call> decltype(auto) call(const Call& queue_work) {
    return with_room([&] {
      held.queue();
      return queue_work(*driver);
    });
  }

  void synchronize();
  void free_unused_memory();
};

// Throws RuntimeError, which says what is missing.
Gpu& gpu_of(Device device);
// Null if nothing has used the device yet.
Gpu* opened_gpu(Device device);
// Why there is no GPU to use; empty if there is one.
std::string unavailable_reason();

// The memory functions of BackendKernels.
std::shared_ptr<void> allocate(Device device, size_t bytes);
void copy(Device to_device, void* to, Device from_device, const void* from, size_t bytes);

// For memory that another library shares. Dropping the result hands `owner` to PendingReleases.
std::shared_ptr<void> released_when_idle(Device device, std::shared_ptr<void> owner);

}  // namespace argand::gpu
