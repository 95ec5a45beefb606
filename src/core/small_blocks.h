// Memory for the records that every call makes and frees: tensors, storages, tape nodes and tiny
// results. Each thread keeps the blocks that it frees, since malloc keeps only seven of a size at
// hand, and would be a quarter of the time of a program of small operators.
#pragma once

#include <cstddef>

namespace argand::detail {

inline constexpr size_t largest_small_block = 1024;

// Any thread may free a block, with the arguments that it was asked for with. Elements are aligned
// to 64 bytes, which a record does not need and malloc is slow to give.
void* allocate_small(size_t bytes, bool for_elements = false);
void free_small(void* block, size_t bytes, bool for_elements = false) noexcept;

// For std::allocate_shared.
template <class T> struct SmallAllocator {
  using value_type = T;

  SmallAllocator() = default;
  template <class Other> SmallAllocator(const SmallAllocator<Other>& /*other*/) {}

  T* allocate(size_t count) {
    static_assert(sizeof(T) <= largest_small_block);
    return static_cast<T*>(allocate_small(count * sizeof(T)));
  }
  void deallocate(T* block, size_t count) noexcept { free_small(block, count * sizeof(T)); }
  friend bool operator==(const SmallAllocator&, const SmallAllocator&) = default;
};

}  // namespace argand::detail
