// Host memory: 64-byte aligned, with a bounded cache of freed blocks, because the page faults of
// fresh memory cost more than a cheap operator does.
#pragma once

#include <cstddef>

namespace argand::detail {

// Throws MemoryError. A block is released with the size that it was asked for.
void* allocate(size_t bytes);
void deallocate(void* block, size_t bytes) noexcept;
void release_cached_memory();
size_t cached_memory_bytes();

// The bytes in blocks of 32 KiB or more: now, at most since the last call, and asked for in all.
struct MemoryUse {
  size_t held = 0, peak = 0, requested = 0;
};
MemoryUse memory_use();

// Uninitialised working memory for a kernel.
class Scratch {
 public:
  explicit Scratch(size_t bytes);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  template <class T> __attribute__((always_inline)) T* as() const {
    return static_cast<T*>(block_);
  }

 private:
  void* block_;
  size_t bytes_;
};

}  // namespace argand::detail
