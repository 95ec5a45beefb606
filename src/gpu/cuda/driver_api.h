// The loaded functions of CUDA's driver API.
#pragma once

#include "argand/error.h"
#include "gpu/cuda/api.h"
#include "gpu/cuda/library.h"

namespace argand::gpu::cuda {

struct DriverApi {
  Library library{"NVIDIA's driver", "cuda", {1}, "", "it comes with the GPU's system software"};
  ARGAND_DRIVER_FUNCTIONS(ARGAND_LOADED_FUNCTION)

  void check(int status, const char* call) const {
    if (status == 0) return;
    const char* name = nullptr;
    const std::string cause = std::string(call) + " failed with " +
                              (cuGetErrorName(status, &name) == 0 ? name : std::to_string(status));
    if (status == error_out_of_memory) throw MemoryError(cause);
    throw RuntimeError(cause);
  }
};

// For a class with a DriverApi named api_.
#define ARGAND_CALL(function, ...) api_.check(api_.function(__VA_ARGS__), #function)

class CurrentContext {
 public:
  CurrentContext(const DriverApi& api, Handle context) : api_(api) {
    ARGAND_CALL(cuCtxPushCurrent_v2, context);
  }
  ~CurrentContext() {
    Handle popped = nullptr;
    api_.cuCtxPopCurrent_v2(&popped);
  }
  CurrentContext(const CurrentContext&) = delete;
  CurrentContext& operator=(const CurrentContext&) = delete;

 private:
  const DriverApi& api_;
};

}  // namespace argand::gpu::cuda
