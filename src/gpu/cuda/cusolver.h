// Factorizations through cuSOLVER, which is loaded when the first one needs it.
#pragma once

#include <functional>
#include <vector>

#include "gpu/cuda/api.h"
#include "gpu/driver.h"

namespace argand::gpu::cuda {

// The device's context must be current for every function, and one thread may call at a time.
class Solver {
 public:
  // `wait` returns when the stream is idle.
  Solver(const std::vector<int>& releases, Handle stream, std::function<void()> wait);

  // Neither takes a triangular system, which is cuBLAS's.
  size_t work_bytes(const SolverCall& call);
  void solve(const SolverCall& call, void* work);

 private:
  struct Api;
  struct Sizes {
    size_t device = 0, host = 0;
  };

  Sizes sizes_for(const SolverCall& call);

  const Api* api_;
  Handle handle_ = nullptr;
  Handle options_ = nullptr;
  std::function<void()> wait_;
};

}  // namespace argand::gpu::cuda
