// Fourier transforms through cuFFT, which is loaded when the first one needs it.
#pragma once

#include <functional>
#include <list>
#include <vector>

#include "gpu/cuda/api.h"
#include "gpu/driver.h"

namespace argand::gpu::cuda {

// The device's context must be current for every function, and one thread may call at a time.
class Fourier {
 public:
  // `finish` waits for the stream's queued work.
  Fourier(const std::vector<int>& releases, Handle stream, std::function<void()> finish);

  size_t work_bytes(const FourierShape& shape) { return plan_for(shape).work_bytes; }
  void transform(const FourierShape& shape, bool inverse, void* from, void* to, void* work);

 private:
  struct Api;
  struct Plan {
    FourierShape shape;
    int handle;
    size_t work_bytes;
  };

  const Plan& plan_for(const FourierShape& shape);

  const Api* api_;
  Handle stream_;
  std::function<void()> finish_;
  // The most recently used first.
  std::list<Plan> plans_;
};

}  // namespace argand::gpu::cuda
