#include "core/allocator.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "core/fail.h"
#include "core/poison.h"
#include "core/processors.h"
#include "core/profiler.h"
#include "core/small_blocks.h"

namespace argand::detail {
namespace {

constexpr size_t alignment = 64;
constexpr size_t page = 4096;
constexpr size_t huge_page = size_t{2} << 20;
// malloc already recycles smaller blocks without page faults.
constexpr size_t smallest_cached = size_t{32} << 10;
constexpr size_t cache_bytes_limit = size_t{1} << 30;
constexpr size_t cache_blocks_limit = 256;
// What larger blocks in use may waste in all, since some are never given back.
constexpr size_t spare_bytes_limit = size_t{32} << 20;

// Eight size classes to each power of two, so a block wastes at most an eighth.
size_t rounded_size(size_t bytes) {
  const size_t step = std::max(alignment, std::bit_floor(bytes) / 8);
  return (bytes + step - 1) / step * step;
}

void free_fresh(void* memory, size_t bytes) {
  const size_t stagger = bytes < smallest_cached ? 0 : reinterpret_cast<uintptr_t>(memory) % page;
  std::free(static_cast<char*>(memory) - stagger);
}

// Other libraries cannot make the cache give way, and a container ends a process without any
// allocation failing. So the cache takes little of a limited memory.
size_t cache_room() {
  static const size_t in_container = memory_limit() / 8;
  size_t room = std::min(cache_bytes_limit, in_container);
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    if (rlimit limit{}; getrlimit(resource, &limit) == 0)
      room = std::min<size_t>(room, limit.rlim_cur / 16);
  }
  return room;
}

class Cache {
 public:
  Cache() {
    blocks_.reserve(cache_blocks_limit + 1);
    roomy_.reserve(cache_blocks_limit);
    pthread_atfork([] { instance().mutex_.lock(); }, [] { instance().mutex_.unlock(); },
                   [] { instance().mutex_.unlock(); });
  }

  // Never destroyed: tensors may outlive static destructors.
  static Cache& instance() {
    static auto* cache = new Cache;
    return *cache;
  }

  // The smallest block that fits and, of those, the newest, which is the likeliest to be in the
  // processor's cache. Sizes within a factor of two share blocks, so that a program whose shapes
  // vary does not keep a set for each: where none fits, a smaller one makes way for the fresh one.
  void* take(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const size_t may_spare =
        roomy_.size() < cache_blocks_limit ? std::min(bytes, spare_bytes_limit - spare_) : 0;
    Block *best = nullptr, *smaller = nullptr;
    for (size_t i = blocks_.size(); i-- > 0 && !(best && best->bytes == bytes);) {
      Block& block = blocks_[i];
      if (block.bytes < bytes) {
        if (2 * block.bytes >= bytes && (!smaller || block.bytes >= smaller->bytes))
          smaller = &block;
      } else if (block.bytes - bytes <= may_spare && (!best || block.bytes < best->bytes)) {
        best = &block;
      }
    }
    if (!best) {
      if (smaller) drop(smaller);
      return nullptr;
    }
    const Block found = remove(best);
    if (found.bytes > bytes) roomy_.push_back(found);
    spare_ += found.bytes - bytes;
    return found.memory;
  }

  void count(size_t bytes) {
    const std::lock_guard lock(mutex_);
    use_.held += bytes;
    use_.requested += bytes;
    use_.peak = std::max(use_.peak, use_.held);
  }

  MemoryUse use() {
    const std::lock_guard lock(mutex_);
    return std::exchange(use_, {use_.held, use_.held, use_.requested});
  }

  void keep(void* memory, size_t bytes) {
    const std::lock_guard lock(mutex_);
    use_.held -= bytes;
    if (const auto own = std::ranges::find(roomy_, memory, &Block::memory); own != roomy_.end()) {
      spare_ -= own->bytes - bytes;
      bytes = own->bytes;
      roomy_.erase(own);
    }
    if (bytes > room_) return free_fresh(memory, bytes);
    blocks_.push_back({memory, bytes});
    total_ += bytes;
    drop_oldest(room_);
  }

  void set_room(size_t bytes) {
    const std::lock_guard lock(mutex_);
    drop_oldest(room_ = bytes);
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    drop_oldest(0);
  }

  size_t total() {
    const std::lock_guard lock(mutex_);
    return total_;
  }

 private:
  struct Block {
    void* memory;
    size_t bytes;
  };

  Block remove(const Block* block) {
    const Block removed = *block;
    total_ -= removed.bytes;
    blocks_.erase(blocks_.begin() + (block - blocks_.data()));
    return removed;
  }

  void drop(const Block* block) {
    const Block removed = remove(block);
    free_fresh(removed.memory, removed.bytes);
  }

  void drop_oldest(size_t limit) {
    while (total_ > limit || blocks_.size() > cache_blocks_limit) drop(blocks_.data());
  }

  std::mutex mutex_;
  std::vector<Block> blocks_;
  std::vector<Block> roomy_;  // in use, for less than their size
  size_t total_ = 0, spare_ = 0, room_ = cache_bytes_limit;
  MemoryUse use_;
};

// Only the `used` bytes get huge pages, so that the rest of the size class stays untouched.
void* allocate_fresh(size_t bytes, size_t used) {
  void* memory = nullptr;
  if (bytes < smallest_cached)
    return posix_memalign(&memory, alignment, bytes) == 0 ? memory : nullptr;
  // The limits may change at any time, and asking costs less than one page fault.
  Cache::instance().set_room(cache_room());
  if (posix_memalign(&memory, bytes >= huge_page ? huge_page : page, bytes + page) != 0)
    return nullptr;
#ifdef MADV_HUGEPAGE
  if (bytes >= huge_page) madvise(memory, used, MADV_HUGEPAGE);
#endif
  // Blocks start at different places in a page, or a pass over several would crowd one cache set.
  static std::atomic<size_t> made = 0;
  return static_cast<char*>(memory) +
         made.fetch_add(17 * alignment, std::memory_order_relaxed) % page;
}

}  // namespace

void* allocate(size_t bytes) {
  if (is_profiling()) [[unlikely]]
    profile_allocation(bytes);
  const size_t size = rounded_size(std::max<size_t>(bytes, 1));
  if (size <= largest_small_block) {
    void* block = allocate_small(size, true);
    poison_beyond(block, bytes, size);
    return block;
  }
  void* memory = size >= smallest_cached ? Cache::instance().take(size) : nullptr;
  if (!memory) memory = allocate_fresh(size, bytes);
  if (!memory) {
    release_cached_memory();
    memory = allocate_fresh(size, bytes);
  }
  if (!memory) fail<MemoryError>("cannot allocate ", bytes, " bytes");
  if (size >= smallest_cached) Cache::instance().count(size);
  poison_beyond(memory, bytes, size);
  return memory;
}

void deallocate(void* block, size_t bytes) noexcept {
  const size_t size = rounded_size(std::max<size_t>(bytes, 1));
  if (size <= largest_small_block) return free_small(block, size, true);
  if (size >= smallest_cached) {
    poison_beyond(block, 0, size);
    Cache::instance().keep(block, size);
  } else {
    free_fresh(block, size);
  }
}

void release_cached_memory() { Cache::instance().clear(); }
size_t cached_memory_bytes() { return Cache::instance().total(); }
MemoryUse memory_use() { return Cache::instance().use(); }

Scratch::Scratch(size_t bytes) : block_(allocate(bytes)), bytes_(bytes) {}
Scratch::~Scratch() { deallocate(block_, bytes_); }

}  // namespace argand::detail
