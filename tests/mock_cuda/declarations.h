// Compiles only if Argand's own declarations of CUDA agree with NVIDIA's headers.
#pragma once

#include <cublas_v2.h>
#include <cuda.h>
#include <cufftXt.h>
#include <cusolverDn.h>
#include <nvrtc.h>

#if __has_include(<cudnn.h>)
#include <cudnn.h>
#endif

#include <cstddef>
#include <type_traits>

#include "gpu/cuda/api.h"

namespace argand::gpu::cuda {

// Enumerations are passed as ints, and handles and device addresses as pointers.
template <class T> constexpr bool is_address =
    std::is_pointer_v<T> || std::is_same_v<T, CUdeviceptr>;

template <class Ours, class Theirs> constexpr bool passed_alike() {
  if constexpr (std::is_enum_v<Theirs>) {
    return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
  } else if constexpr (std::is_same_v<Ours, Theirs>) {
    return true;
  } else if constexpr (std::is_same_v<Ours, const KernelNode>) {
    return std::is_same_v<Theirs, const CUDA_KERNEL_NODE_PARAMS>;
  } else if constexpr (std::is_void_v<std::remove_pointer_t<Ours>>) {
    return is_address<Theirs>;
  } else if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    return passed_alike<std::remove_pointer_t<Ours>, std::remove_pointer_t<Theirs>>();
  } else {
    return false;
  }
}

template <class... Ours, class Status, class... Theirs>
constexpr bool called_alike(int (*)(Ours...), Status (*)(Theirs...)) {
  return passed_alike<int, Status>() && (passed_alike<Ours, Theirs>() && ...);
}

// The header overloads it for old code, and this is the one that the library exports.
constexpr cublasStatus_t (*cublasGemmStridedBatchedEx)(
    cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*, const void*,
    cudaDataType, int, long long, const void*, cudaDataType, int, long long, const void*, void*,
    cudaDataType, int, long long, int, cublasComputeType_t,
    cublasGemmAlgo_t) = ::cublasGemmStridedBatchedEx;

// The versioned names matter: the headers map plain names to them with macros.
#define SPELLING(name) #name
#define CHECK_FUNCTION(name, ...)                                             \
  static_assert(sizeof #name == sizeof SPELLING(name), #name " is outdated"); \
  static_assert(called_alike(static_cast<int (*)(__VA_ARGS__)>(nullptr), name), #name);
#define CHECK_CONSTANT(name, theirs, value) static_assert(name == int(theirs), #name);

ARGAND_DRIVER_FUNCTIONS(CHECK_FUNCTION)
ARGAND_LATER_DRIVER_FUNCTIONS(CHECK_FUNCTION)
ARGAND_NVRTC_FUNCTIONS(CHECK_FUNCTION)
ARGAND_CUBLAS_FUNCTIONS(CHECK_FUNCTION)
ARGAND_CUSOLVER_FUNCTIONS(CHECK_FUNCTION)
ARGAND_CUSOLVER_EIGEN_FUNCTIONS(CHECK_FUNCTION)
ARGAND_CUFFT_FUNCTIONS(CHECK_FUNCTION)
ARGAND_CUDA_CONSTANTS(CHECK_CONSTANT)
#ifdef CUDNN_MAJOR
ARGAND_CUDNN_FUNCTIONS(CHECK_FUNCTION)
ARGAND_CUDNN_CONSTANTS(CHECK_CONSTANT)
#endif

#define CHECK_FIELD(ours, theirs) \
  static_assert(offsetof(KernelNode, ours) == offsetof(CUDA_KERNEL_NODE_PARAMS, theirs));
CHECK_FIELD(grid, gridDimX)
CHECK_FIELD(block, blockDimX)
CHECK_FIELD(shared_bytes, sharedMemBytes)
CHECK_FIELD(parameters, kernelParams)
CHECK_FIELD(context, ctx)
static_assert(sizeof(KernelNode) == sizeof(CUDA_KERNEL_NODE_PARAMS));

}  // namespace argand::gpu::cuda
