// Matrix products through cuBLAS, which is loaded when the first one needs it.
#pragma once

#include <vector>

#include "gpu/cuda/api.h"
#include "gpu/driver.h"

namespace argand::gpu::cuda {

// The device's context must be current for both functions, and one thread may call at a time.
class Blas {
 public:
  Blas(const std::vector<int>& releases, Handle stream);
  void multiply(const BlasProduct& product);

 private:
  struct Api;

  const Api* api_;
  Handle handle_ = nullptr;
};

}  // namespace argand::gpu::cuda
