// A device's memory. Freed blocks are kept, because the driver's allocator waits for the device.
// All work is on one stream, so a block can be given out again while its last kernel is queued.
#pragma once

#include <mutex>
#include <unordered_map>
#include <vector>

#include "gpu/driver.h"

namespace argand::gpu {

// What a request is rounded up to, so that similar ones share blocks: at most an eighth more, or
// the next multiple of 512 bytes.
size_t block_size(size_t bytes);

class Allocator {
 public:
  // Without `caches`, blocks have their exact sizes, so a memory checker sees every overrun.
  Allocator(DeviceDriver& driver, bool caches) : driver_(driver), caches_(caches) {}

  // Null if there is no room, even with the cache emptied. The size is not 0.
  void* allocate(size_t bytes);
  void deallocate(void* block, size_t bytes);
  void empty_cache();

  struct Usage {
    size_t allocated = 0, cached = 0;
  };
  Usage usage();

 private:
  DeviceDriver& driver_;
  const bool caches_;
  std::mutex mutex_;
  std::unordered_map<size_t, std::vector<void*>> cache_;
  Usage usage_;
};

}  // namespace argand::gpu
