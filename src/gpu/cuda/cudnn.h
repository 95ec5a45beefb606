// Convolutions through cuDNN 9, which is loaded when the first one needs it.
#pragma once

#include "gpu/cuda/api.h"
#include "gpu/driver.h"

namespace argand::gpu::cuda {

// The device's context must be current for every function, and one thread may call at a time.
class Convolutions {
 public:
  explicit Convolutions(Handle stream);

  // Nothing if cuDNN is missing, or does not take the call.
  std::optional<size_t> work_bytes(const ConvolutionCall& call) const;
  void convolve(const ConvolutionCall& call, void* work) const;

 private:
  struct Api;
  class Pass;

  std::shared_ptr<const Api> api_;
  Handle handle_ = nullptr;
};

}  // namespace argand::gpu::cuda
