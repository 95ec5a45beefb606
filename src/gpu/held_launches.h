// The launches that a Gathering has held back from one device's stream.
#pragma once

#include <atomic>
#include <mutex>

#include "gpu/driver.h"

namespace argand::gpu {

// For a kernel that can do the work of several launches in one.
struct Merging {
  // The first address, and the one past the last, of each array that the launch reads or writes.
  std::vector<std::pair<uintptr_t, uintptr_t>> touched;
  // Adds the work to an earlier launch of the same kernel, unless that is full.
  std::function<bool(KernelLaunch& earlier)> merge_into;
};

class HeldLaunches {
 public:
  explicit HeldLaunches(DeviceDriver& driver) : driver_(driver) {}

  // Gives how many are held now.
  size_t hold(KernelLaunch launch, const Merging* merging);
  void queue() {
    if (any_) queue_all();
  }

 private:
  bool merge(void* kernel, const Merging& merging);
  void queue_all();

  DeviceDriver& driver_;
  std::mutex mutex_;
  std::atomic<bool> any_ = false;
  std::vector<KernelLaunch> launches_;
  // For each launch. Empty where it is not known.
  std::vector<decltype(Merging::touched)> touched_;
  GraphKey graph_;
};

}  // namespace argand::gpu
