#include "gpu/allocator.h"

#include <algorithm>
#include <bit>

namespace argand::gpu {
namespace {

constexpr size_t block_unit = 512, largest_small_block = 1 << 20, segment_unit = 2 << 20;
// The cache may always pass the tensors' peak by this much.
constexpr size_t least_slack = 64 << 20;

size_t rounded_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// Up to an eighth more, so that a growing tensor seldom needs a new one.
size_t segment_size(size_t bytes) {
  return rounded_up(bytes, std::max(segment_unit, std::bit_floor(bytes) / 8));
}

}  // namespace

void* Allocator::allocate(size_t bytes) {
  if (caches_) bytes = rounded_up(bytes, block_unit);
  const bool is_small = bytes <= largest_small_block;
  std::unique_lock lock(mutex_);
  if (void* found = caches_ ? take_best_fit(bytes, is_small) : nullptr) return found;

  size_t size = caches_ ? segment_size(bytes) : bytes;
  // Segments that have become too short would otherwise pile up.
  const size_t peak = std::max(peak_, usage_.allocated + size);
  const bool is_wasteful = usage_.reserved + size > peak + std::max(peak / 8, least_slack);
  lock.unlock();
  if (is_wasteful) empty_cache();
  void* segment = driver_.allocate(size);
  if (!segment) {
    empty_cache();
    segment = driver_.allocate(size = bytes);
  }
  if (!segment) return nullptr;
  lock.lock();
  usage_.reserved += size;
  return take(blocks_.emplace(static_cast<char*>(segment), Block{size, is_small}).first, bytes);
}

void* Allocator::take_best_fit(size_t bytes, bool is_small) {
  const auto found = free_[is_small].lower_bound({bytes, nullptr});
  if (found == free_[is_small].end()) return nullptr;
  const auto block = blocks_.find(found->second);
  unlist(block);
  return take(block, bytes);
}

void* Allocator::take(Blocks::iterator block, size_t bytes) {
  auto& [address, taken] = *block;
  if (taken.bytes > bytes) {
    const Block rest{taken.bytes - bytes, taken.is_small, false, taken.is_last};
    list(blocks_.emplace(address + bytes, rest).first);
    taken.bytes = bytes;
    taken.is_last = false;
  }
  peak_ = std::max(peak_, usage_.allocated += bytes);
  return address;
}

void Allocator::list(Blocks::iterator block) {
  block->second.is_free = true;
  free_[block->second.is_small].emplace(block->second.bytes, block->first);
}

void Allocator::unlist(Blocks::iterator block) {
  block->second.is_free = false;
  free_[block->second.is_small].erase({block->second.bytes, block->first});
}

void Allocator::deallocate(void* address) {
  {
    const std::lock_guard lock(mutex_);
    auto block = blocks_.find(static_cast<char*>(address));
    usage_.allocated -= block->second.bytes;
    const auto absorb_next = [&] {
      const auto next = std::next(block);
      block->second.bytes += next->second.bytes;
      block->second.is_last = next->second.is_last;
      blocks_.erase(next);
    };
    if (!block->second.is_last && std::next(block)->second.is_free) {
      unlist(std::next(block));
      absorb_next();
    }
    if (!block->second.is_first && std::prev(block)->second.is_free) {
      unlist(--block);
      absorb_next();
    }
    list(block);
  }
  if (!caches_) empty_cache();
}

void Allocator::empty_cache() {
  std::vector<char*> idle;
  {
    const std::lock_guard lock(mutex_);
    for (const auto& listed : free_) {
      for (const auto& [bytes, address] : listed) {
        const Block& block = blocks_.at(address);
        if (block.is_first && block.is_last) idle.push_back(address);
      }
    }
    for (char* address : idle) {
      const auto block = blocks_.find(address);
      usage_.reserved -= block->second.bytes;
      unlist(block);
      blocks_.erase(block);
    }
  }
  if (idle.empty()) return;
  finish_();
  for (char* address : idle) driver_.release(address);
}

Allocator::Usage Allocator::usage() {
  const std::lock_guard lock(mutex_);
  return usage_;
}

}  // namespace argand::gpu
