// Device memory: one reserved range of addresses, with a gap after every allocation.
#include <sys/mman.h>

#include <cstring>
#include <map>

#include "mock.h"

namespace mock {
namespace {

constexpr size_t arena_bytes = size_t{1} << 36;
constexpr size_t alignment = 256;
constexpr size_t page = 1 << 16;
// A larger block is left untouched, so that tests of 64-bit offsets cost no memory.
constexpr size_t largest_poisoned = 1 << 24;

struct Block {
  size_t bytes;
  int device;
};

struct Arena {
  char* base = static_cast<char*>(
      mmap(nullptr, arena_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  // By offset.
  std::map<size_t, Block> blocks;
  std::map<int, size_t> used;
  int openings = 0;
  size_t open_bytes = 0;
};

Arena& arena() {
  static Arena& instance = *new Arena;
  return instance;
}

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }
size_t offset_of(const void* address) {
  return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(arena().base);
}

}  // namespace

DeviceAccess::DeviceAccess() {
  Arena& memory = arena();
  if (memory.openings++ > 0 || memory.blocks.empty()) return;
  const auto& [offset, last] = *memory.blocks.rbegin();
  memory.open_bytes = round_up(offset + last.bytes, page);
  mprotect(memory.base, memory.open_bytes, PROT_READ | PROT_WRITE);
}

DeviceAccess::~DeviceAccess() {
  if (--arena().openings == 0) mprotect(arena().base, arena().open_bytes, PROT_NONE);
}

size_t total_bytes() { return setting("MOCK_CUDA_MEMORY", int64_t{16} << 30); }
size_t free_bytes(int device) { return total_bytes() - arena().used[device]; }

void* allocate(int device, size_t bytes) {
  if (bytes > free_bytes(device)) return nullptr;
  Arena& memory = arena();
  size_t offset = alignment;
  for (const auto& [start, block] : memory.blocks) {
    if (offset + bytes + alignment <= start) break;
    offset = round_up(start + block.bytes, alignment) + alignment;
  }
  if (memory.base == MAP_FAILED || offset + bytes > arena_bytes) return nullptr;
  memory.blocks[offset] = {bytes, device};
  memory.used[device] += bytes;
  if (bytes <= largest_poisoned) {
    const DeviceAccess access;
    std::memset(memory.base + offset, 0xff, bytes);
  }
  return memory.base + offset;
}

bool release(int device, void* block) {
  Arena& memory = arena();
  const auto found = memory.blocks.find(offset_of(block));
  if (found == memory.blocks.end() || found->second.device != device) return false;
  const size_t bytes = found->second.bytes;
  if (bytes > largest_poisoned)
    madvise(memory.base + round_up(found->first, page), (bytes / page - 1) * page, MADV_DONTNEED);
  memory.used[device] -= bytes;
  memory.blocks.erase(found);
  return true;
}

bool is_device_address(const void* address) { return offset_of(address) < arena_bytes; }

Range allocation_at(int device, const void* address) {
  auto found = arena().blocks.upper_bound(offset_of(address));
  if (found == arena().blocks.begin()) return {};
  const auto& [offset, block] = *--found;
  if (block.device != device || offset_of(address) >= offset + block.bytes) return {};
  const auto begin = reinterpret_cast<uintptr_t>(arena().base + offset);
  return {begin, begin + block.bytes};
}

}  // namespace mock
