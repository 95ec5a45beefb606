// Waiting without the interpreter's lock.
#pragma once

#include <mutex>

#include "core/context.h"

namespace argand::gpu {

// Other Python threads run while one lives.
struct Waiting {
  detail::DeviceContext context{{}, detail::DeviceContext::waits};
};

// For a mutex whose holder may be waiting for the device, and then for the interpreter.
inline std::unique_lock<std::mutex> lock_patiently(std::mutex& mutex) {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock) {
    const Waiting waiting;
    lock.lock();
  }
  return lock;
}

}  // namespace argand::gpu
