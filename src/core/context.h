// What a kernel gets from its surroundings.
#pragma once

#include <optional>
#include <vector>

#include "argand/device.h"
#include "argand/settings.h"
#include "core/float_mode.h"

namespace argand::detail {

// Lets an embedding interpreter give up its lock around long kernels, and deliver interrupts.
struct HostHooks {
  void* (*begin_blocking)() = nullptr;
  void (*end_blocking)(void* token) = nullptr;
  // May throw. Any thread may call it, inside a kernel too.
  void (*check_interrupt)() = nullptr;
};
HostHooks& host_hooks();

// Throws if the host wants this thread to stop, as after Ctrl-C. Its other threads may run first.
void check_interrupt();

// Keeps interrupts waiting for a scope.
class Uninterrupted {
 public:
  Uninterrupted();
  ~Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
};

// The random streams that this thread's kernels have taken, so that they can take the same again.
struct Draws {
  std::vector<RngState> streams;
  size_t next = 0;
  // If it is set, the streams are the ones from here on, and none is listed.
  std::optional<RngState> first = std::nullopt;
  // Where new streams come from, or null for the generator.
  Draws* outer = nullptr;
};

// For a scope, kernels go through the streams from the first, and add new ones after the last.
class Drawing {
 public:
  explicit Drawing(Draws& draws);
  ~Drawing();
  Drawing(const Drawing&) = delete;
  Drawing& operator=(const Drawing&) = delete;

 private:
  Draws* previous_;
};

// Lives for one kernel call. `work` is a rough count of the elements touched.
class DeviceContext {
 public:
  // The `work` of a call that waits for a device.
  static constexpr int64_t waits = INT64_MAX;

  DeviceContext(Device device, int64_t work) : device_(device) {
    if (work >= long_kernel && host_hooks().begin_blocking) token_ = host_hooks().begin_blocking();
  }
  ~DeviceContext() {
    if (token_) host_hooks().end_blocking(token_);
  }
  DeviceContext(const DeviceContext&) = delete;
  DeviceContext& operator=(const DeviceContext&) = delete;

  Device device() const { return device_; }
  // A Philox key and counter prefix that no other call gets.
  RngState next_random_stream() const;

 private:
  static constexpr int64_t long_kernel = 16384;

  StandardFloatMode float_mode_;
  Device device_;
  void* token_ = nullptr;
};

}  // namespace argand::detail
