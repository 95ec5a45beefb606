// A device's memory. The driver's allocator waits for the device, so it is asked for large
// segments, which are split into blocks. A freed block merges with its free neighbours. All work is
// on one stream, so a block can be given out again while its last kernel is queued.
#pragma once

#include <map>
#include <mutex>
#include <set>

#include "gpu/driver.h"

namespace argand::gpu {

class Allocator {
 public:
  // `finish` waits for all queued work. Without `caches`, each block is an allocation of its exact
  // size, so a memory checker sees every overrun.
  Allocator(DeviceDriver& driver, std::function<void()> finish, bool caches)
      : driver_(driver), finish_(std::move(finish)), caches_(caches) {}

  // Null if there is no room, even with the cache emptied. The size is not 0.
  void* allocate(size_t bytes);
  void deallocate(void* address);
  // Returns the segments that hold no tensor to the driver.
  void empty_cache();

  struct Usage {
    size_t allocated = 0, reserved = 0;
  };
  Usage usage();

 private:
  struct Block {
    size_t bytes;
    // Small blocks have segments of their own, so that none of them pins a large one.
    bool is_small;
    // Within its segment.
    bool is_first = true, is_last = true;
    bool is_free = false;
  };
  using Blocks = std::map<char*, Block>;

  // These need the lock.
  void* take_best_fit(size_t bytes, bool is_small);
  void* take(Blocks::iterator block, size_t bytes);
  void list(Blocks::iterator block);
  void unlist(Blocks::iterator block);

  DeviceDriver& driver_;
  const std::function<void()> finish_;
  const bool caches_;
  std::mutex mutex_;
  Blocks blocks_;
  // The sizes and addresses of the free large blocks, and of the small ones.
  std::set<std::pair<size_t, char*>> free_[2];
  Usage usage_;
  size_t peak_ = 0;
};

}  // namespace argand::gpu
