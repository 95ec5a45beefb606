// The GPUs of this process. The driver is loaded, and a device opened, when first needed.
#pragma once

#include "argand/device.h"
#include "argand/error.h"
#include "gpu/allocator.h"
#include "gpu/kernel_cache.h"

namespace argand::gpu {

struct Gpu {
  std::unique_ptr<DeviceDriver> driver;
  Allocator allocator;
  KernelCache kernels;

  // For a driver call that takes memory of its own: if there is none, frees the cache and retries.
  template <class Call> decltype(auto) with_room(const Call& call) {
    try {
      return call();
    } catch (const MemoryError&) {
      allocator.empty_cache();
      return call();
    }
  }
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

// Keeps `owner` until the device is idle. For memory that another library shares, whose streams
// know nothing of ours when they reuse it, nor ours of theirs.
std::shared_ptr<void> released_when_idle(Device device, std::shared_ptr<void> owner);

}  // namespace argand::gpu
