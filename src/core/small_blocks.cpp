#include "core/small_blocks.h"

#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>

#include "core/allocator.h"
#include "core/poison.h"

namespace argand::detail {
namespace {

constexpr size_t size_step = 64;
// A sanitizer must see each block freed.
constexpr size_t most_spare_bytes = is_address_sanitized ? 0 : size_t{2} << 20;

struct SpareBlocks {
  // For each size and alignment, a list that runs through the blocks' first words.
  void* first[2 * largest_small_block / size_step];
  // It is 0 until the thread first frees a block, and again once the thread is ending.
  size_t room;
  bool has_begun;
};
constinit thread_local SpareBlocks spare_blocks{};

void begin_keeping_blocks() {
  struct FreeAtExit {
    ~FreeAtExit() {
      spare_blocks.room = 0;
      for (void*& block : spare_blocks.first) {
        while (block) std::free(std::exchange(block, *static_cast<void**>(block)));
      }
    }
  };
  thread_local const FreeAtExit at_exit;
  spare_blocks.has_begun = true;
  spare_blocks.room = most_spare_bytes;
}

}  // namespace

void* allocate_small(size_t bytes, bool for_elements) {
  const size_t size_class = (bytes - 1) / size_step, size = (size_class + 1) * size_step;
  SpareBlocks& spare = spare_blocks;
  if (void*& first = spare.first[2 * size_class + for_elements]) {
    spare.room += size;
    return std::exchange(first, *static_cast<void**>(first));
  }
  const auto ask = [&] {
    return for_elements ? std::aligned_alloc(size_step, size) : std::malloc(size);
  };
  void* block = ask();
  if (!block) {
    release_cached_memory();
    block = ask();
  }
  if (!block) throw std::bad_alloc();
  return block;
}

void free_small(void* block, size_t bytes, bool for_elements) noexcept {
  const size_t size_class = (bytes - 1) / size_step, size = (size_class + 1) * size_step;
  SpareBlocks& spare = spare_blocks;
  if (spare.room < size) [[unlikely]] {
    if (!spare.has_begun) begin_keeping_blocks();
    return std::free(block);
  }
  spare.room -= size;
  *static_cast<void**>(block) = std::exchange(spare.first[2 * size_class + for_elements], block);
}

}  // namespace argand::detail
