// Matrix products and triangular systems through cuBLAS, which is loaded when the first one needs
// it.
#pragma once

#include <vector>

#include "gpu/cuda/api.h"
#include "gpu/driver.h"

namespace argand::gpu::cuda {

// The dtype as cudaDataType.
int data_type(DType dtype);

// The one of a library's four typed functions that serves a 32- or 64-bit inexact dtype.
template <class Function>
Function by_dtype(DType dtype, Function s, Function d, Function c, Function z) {
  if (is_complex(dtype)) return dtype == DType::complex64 ? c : z;
  return dtype == DType::float32 ? s : d;
}

// The device's context must be current for every function, and one thread may call at a time.
class Blas {
 public:
  Blas(const std::vector<int>& releases, Handle stream);
  void multiply(const BlasProduct& product);
  void substitute(const SolverCall& call);

 private:
  struct Api;

  const Api* api_;
  Handle handle_ = nullptr;
};

}  // namespace argand::gpu::cuda
