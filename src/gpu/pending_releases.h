// Memory that Argand and another library have shared, and that queued work may still use. Neither
// knows the other's streams, so it is kept until all the work from before its release is done.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "gpu/driver.h"

namespace argand::gpu {

class PendingReleases {
 public:
  void add(std::function<bool()> is_done, std::shared_ptr<void> owner) {
    const std::lock_guard lock(mutex_);
    entries_.push_back({std::move(is_done), std::move(owner)});
    any_ = true;
  }

  bool is_empty() const { return !any_; }

  // Drops the owners whose work is done. That may run any code, so it happens outside the lock.
  void collect() {
    if (is_empty()) return;
    std::vector<Entry> done;
    const std::lock_guard lock(mutex_);
    for (; !entries_.empty() && entries_.front().is_done(); entries_.pop_front())
      done.push_back(std::move(entries_.front()));
    any_ = !entries_.empty();
  }

 private:
  struct Entry {
    std::function<bool()> is_done;
    std::shared_ptr<void> owner;
  };

  std::mutex mutex_;
  std::atomic<bool> any_ = false;
  std::deque<Entry> entries_;
};

}  // namespace argand::gpu
