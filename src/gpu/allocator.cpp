#include "gpu/allocator.h"

#include <algorithm>
#include <bit>

namespace argand::gpu {

size_t block_size(size_t bytes) {
  const size_t unit = std::max<size_t>(512, std::bit_floor(bytes) / 8);
  return (bytes + unit - 1) / unit * unit;
}

void* Allocator::allocate(size_t bytes) {
  const size_t size = caches_ ? block_size(bytes) : bytes;
  std::unique_lock lock(mutex_);
  void* block = nullptr;
  if (const auto found = cache_.find(size); found != cache_.end() && !found->second.empty()) {
    block = found->second.back();
    found->second.pop_back();
    usage_.cached -= size;
  } else {
    lock.unlock();
    block = driver_.allocate(size);
    if (!block) {
      empty_cache();
      block = driver_.allocate(size);
    }
    lock.lock();
  }
  if (block) usage_.allocated += size;
  return block;
}

void Allocator::deallocate(void* block, size_t bytes) {
  const size_t size = caches_ ? block_size(bytes) : bytes;
  {
    const std::lock_guard lock(mutex_);
    cache_[size].push_back(block);
    usage_.allocated -= size;
    usage_.cached += size;
  }
  if (!caches_) empty_cache();
}

void Allocator::empty_cache() {
  decltype(cache_) blocks;
  {
    const std::lock_guard lock(mutex_);
    blocks.swap(cache_);
    usage_.cached = 0;
  }
  if (blocks.empty()) return;
  driver_.synchronize();
  for (const auto& [size, of_size] : blocks) {
    for (void* block : of_size) driver_.release(block);
  }
}

Allocator::Usage Allocator::usage() {
  const std::lock_guard lock(mutex_);
  return usage_;
}

}  // namespace argand::gpu
