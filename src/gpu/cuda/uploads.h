// Copies to the device that do not wait for it. Only a copy from page-locked memory is sure to be
// queued, so the data passes through buffers of that kind.
#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "gpu/cuda/driver_api.h"

namespace argand::gpu::cuda {

class Uploads {
 public:
  explicit Uploads(const DriverApi& api) : api_(api) {}

  // The device's context must be current. It waits only when too much is on its way already.
  void queue(Handle stream, void* to, const void* from, size_t bytes);

 private:
  struct Buffer {
    void* memory;
    // Recorded after the copy that reads it.
    Handle event;
  };

  // Makes the last of `buffers` one that no copy still reads.
  void find_idle(std::deque<Buffer>& buffers, size_t size);

  const DriverApi& api_;
  std::mutex mutex_;
  // By size, with the least recently used first.
  std::map<size_t, std::deque<Buffer>> buffers_;
  size_t total_bytes_ = 0;
};

}  // namespace argand::gpu::cuda
