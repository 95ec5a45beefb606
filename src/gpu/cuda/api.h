// The few functions, types and constants of NVIDIA's that Argand uses, so that building
// needs no toolkit. A test compares them with NVIDIA's headers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace argand::gpu::cuda {

// Handles and device addresses are all pointer-sized, and every function gives a status.
using Handle = void*;

// CUDA_KERNEL_NODE_PARAMS_v2.
struct KernelNode {
  Handle function;
  unsigned grid[3], block[3];
  unsigned shared_bytes;
  void **parameters, **extra;
  Handle kernel, context;
};

// X(symbol, parameters...)
#define ARGAND_DRIVER_FUNCTIONS(X)                                                                \
  X(cuInit, unsigned)                                                                             \
  X(cuDriverGetVersion, int*)                                                                     \
  X(cuGetErrorName, int, const char**)                                                            \
  X(cuDeviceGetCount, int*)                                                                       \
  X(cuDeviceGet, int*, int)                                                                       \
  X(cuDeviceGetName, char*, int, int)                                                             \
  X(cuDeviceGetAttribute, int*, int, int)                                                         \
  X(cuDevicePrimaryCtxRetain, Handle*, int)                                                       \
  X(cuCtxPushCurrent_v2, Handle)                                                                  \
  X(cuCtxPopCurrent_v2, Handle*)                                                                  \
  X(cuCtxSynchronize)                                                                             \
  X(cuMemGetInfo_v2, size_t*, size_t*)                                                            \
  X(cuMemAlloc_v2, void**, size_t)                                                                \
  X(cuMemFree_v2, void*)                                                                          \
  X(cuMemcpyHtoDAsync_v2, void*, const void*, size_t, Handle)                                     \
  X(cuMemcpyDtoHAsync_v2, void*, const void*, size_t, Handle)                                     \
  X(cuMemcpyPeerAsync, void*, Handle, const void*, Handle, size_t, Handle)                        \
  X(cuStreamCreate, Handle*, unsigned)                                                            \
  X(cuStreamSynchronize, Handle)                                                                  \
  X(cuStreamWaitEvent, Handle, Handle, unsigned)                                                  \
  X(cuEventCreate, Handle*, unsigned)                                                             \
  X(cuEventRecord, Handle, Handle)                                                                \
  X(cuEventDestroy_v2, Handle)                                                                    \
  X(cuEventQuery, Handle)                                                                         \
  X(cuEventSynchronize, Handle)                                                                   \
  X(cuMemHostAlloc, void**, size_t, unsigned)                                                     \
  X(cuGraphCreate, Handle*, unsigned)                                                             \
  X(cuGraphDestroy, Handle)                                                                       \
  X(cuGraphAddKernelNode_v2, Handle*, Handle, const Handle*, size_t, const KernelNode*)           \
  X(cuGraphInstantiateWithFlags, Handle*, Handle, unsigned long long)                             \
  X(cuGraphExecKernelNodeSetParams_v2, Handle, Handle, const KernelNode*)                         \
  X(cuGraphExecDestroy, Handle)                                                                   \
  X(cuGraphLaunch, Handle, Handle)                                                                \
  X(cuModuleLoadData, Handle*, const void*)                                                       \
  X(cuModuleGetFunction, Handle*, Handle, const char*)                                            \
  X(cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, \
    Handle, void**, void**)

// Drivers have it from CUDA 12.5 on.
#define ARGAND_LATER_DRIVER_FUNCTIONS(X) X(cuCtxRecordEvent, Handle, Handle)

#define ARGAND_NVRTC_FUNCTIONS(X)                                                   \
  X(nvrtcVersion, int*, int*)                                                       \
  X(nvrtcGetNumSupportedArchs, int*)                                                \
  X(nvrtcGetSupportedArchs, int*)                                                   \
  X(nvrtcCreateProgram, Handle*, const char*, const char*, int, const char* const*, \
    const char* const*)                                                             \
  X(nvrtcDestroyProgram, Handle*)                                                   \
  X(nvrtcCompileProgram, Handle, int, const char* const*)                           \
  X(nvrtcGetProgramLogSize, Handle, size_t*)                                        \
  X(nvrtcGetProgramLog, Handle, char*)                                              \
  X(nvrtcGetCUBINSize, Handle, size_t*)                                             \
  X(nvrtcGetCUBIN, Handle, char*)                                                   \
  X(nvrtcGetPTXSize, Handle, size_t*)                                               \
  X(nvrtcGetPTX, Handle, char*)

#define ARGAND_TRSM_PARAMETERS \
  Handle, int, int, int, int, int, int, const void*, const void*, int, void*, int
#define ARGAND_CUBLAS_FUNCTIONS(X)                                                              \
  X(cublasCreate_v2, Handle*)                                                                   \
  X(cublasSetStream_v2, Handle, Handle)                                                         \
  X(cublasSetMathMode, Handle, int)                                                             \
  X(cublasStrsm_v2, ARGAND_TRSM_PARAMETERS)                                                     \
  X(cublasDtrsm_v2, ARGAND_TRSM_PARAMETERS)                                                     \
  X(cublasCtrsm_v2, ARGAND_TRSM_PARAMETERS)                                                     \
  X(cublasZtrsm_v2, ARGAND_TRSM_PARAMETERS)                                                     \
  X(cublasGemmStridedBatchedEx, Handle, int, int, int, int, int, const void*, const void*, int, \
    int, long long, const void*, int, int, long long, const void*, void*, int, int, long long,  \
    int, int, int)

// A call with working memory, and the query for its sizes, which takes the same leading arguments.
#define ARGAND_SOLVER_TAIL int, void*, size_t, void*, size_t, int*
#define ARGAND_SOLVER_PAIR(X, name, ...)                                   \
  X(name##_bufferSize, Handle, Handle, __VA_ARGS__, int, size_t*, size_t*) \
  X(name, Handle, Handle, __VA_ARGS__, ARGAND_SOLVER_TAIL)
#define ARGAND_EXPANSION_PAIR(X, name)                                 \
  X(name##_bufferSize, Handle, int, int, int, void*, int, void*, int*) \
  X(name, Handle, int, int, int, void*, int, void*, void*, int, int*)

#define ARGAND_CUSOLVER_FUNCTIONS(X)                                                              \
  X(cusolverDnCreate, Handle*)                                                                    \
  X(cusolverDnSetStream, Handle, Handle)                                                          \
  X(cusolverDnCreateParams, Handle*)                                                              \
  X(cusolverDnXgetrf_bufferSize, Handle, Handle, int64_t, int64_t, int, void*, int64_t, int,      \
    size_t*, size_t*)                                                                             \
  X(cusolverDnXgetrf, Handle, Handle, int64_t, int64_t, int, void*, int64_t, int64_t*,            \
    ARGAND_SOLVER_TAIL)                                                                           \
  X(cusolverDnXgetrs, Handle, Handle, int, int64_t, int64_t, int, void*, int64_t, const int64_t*, \
    int, void*, int64_t, int*)                                                                    \
  ARGAND_SOLVER_PAIR(X, cusolverDnXpotrf, int, int64_t, int, void*, int64_t)                      \
  ARGAND_SOLVER_PAIR(X, cusolverDnXgeqrf, int64_t, int64_t, int, void*, int64_t, int, void*)      \
  ARGAND_SOLVER_PAIR(X, cusolverDnXsyevd, int, int, int64_t, int, void*, int64_t, int, void*)     \
  ARGAND_SOLVER_PAIR(X, cusolverDnXgesvd, signed char, signed char, int64_t, int64_t, int, void*, \
                     int64_t, int, void*, int, void*, int64_t, int, void*, int64_t)               \
  ARGAND_EXPANSION_PAIR(X, cusolverDnSorgqr)                                                      \
  ARGAND_EXPANSION_PAIR(X, cusolverDnDorgqr)                                                      \
  ARGAND_EXPANSION_PAIR(X, cusolverDnCungqr)                                                      \
  ARGAND_EXPANSION_PAIR(X, cusolverDnZungqr)

#define ARGAND_CUSOLVER_EIGEN_FUNCTIONS(X)                                                        \
  ARGAND_SOLVER_PAIR(X, cusolverDnXgeev, int, int, int64_t, int, void*, int64_t, int, void*, int, \
                     void*, int64_t, int, void*, int64_t)

#define ARGAND_CUFFT_FUNCTIONS(X)                                                            \
  X(cufftCreate, int*)                                                                       \
  X(cufftDestroy, int)                                                                       \
  X(cufftSetAutoAllocation, int, int)                                                        \
  X(cufftMakePlanMany64, int, int, long long*, long long*, long long, long long, long long*, \
    long long, long long, int, long long, size_t*)                                           \
  X(cufftSetStream, int, Handle)                                                             \
  X(cufftSetWorkArea, int, void*)                                                            \
  X(cufftXtExec, int, void*, void*, int)

#define ARGAND_CUDNN_DESCRIPTOR(X, kind) \
  X(cudnnCreate##kind##Descriptor, Handle*) X(cudnnDestroy##kind##Descriptor, Handle)
#define ARGAND_CUDNN_PASS(X, pass)                                                                 \
  X(cudnnGetConvolution##pass##WorkspaceSize, Handle, Handle, Handle, Handle, Handle, int,         \
    size_t*)                                                                                       \
  X(cudnnConvolution##pass, Handle, const void*, Handle, const void*, Handle, const void*, Handle, \
    int, void*, size_t, const void*, Handle, void*)
#define ARGAND_CUDNN_FUNCTIONS(X)                                                               \
  X(cudnnCreate, Handle*)                                                                       \
  X(cudnnSetStream, Handle, Handle)                                                             \
  ARGAND_CUDNN_DESCRIPTOR(X, Tensor)                                                            \
  ARGAND_CUDNN_DESCRIPTOR(X, Filter)                                                            \
  ARGAND_CUDNN_DESCRIPTOR(X, Convolution)                                                       \
  X(cudnnSetTensorNdDescriptor, Handle, int, int, const int*, const int*)                       \
  X(cudnnSetFilterNdDescriptor, Handle, int, int, int, const int*)                              \
  X(cudnnSetConvolutionNdDescriptor, Handle, int, const int*, const int*, const int*, int, int) \
  X(cudnnSetConvolutionGroupCount, Handle, int)                                                 \
  X(cudnnSetConvolutionMathType, Handle, int)                                                   \
  ARGAND_CUDNN_PASS(X, Forward)                                                                 \
  ARGAND_CUDNN_PASS(X, BackwardData)                                                            \
  ARGAND_CUDNN_PASS(X, BackwardFilter)

#define ARGAND_CUDNN_CONSTANTS(X)                                                      \
  X(dnn_not_initialized, CUDNN_STATUS_NOT_INITIALIZED, 1001)                           \
  X(dnn_not_supported, CUDNN_STATUS_NOT_SUPPORTED, 3000)                               \
  X(dnn_internal_error, CUDNN_STATUS_INTERNAL_ERROR, 4000)                             \
  X(dnn_allocation_failed, CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED, 4004) \
  X(dnn_float32, CUDNN_DATA_FLOAT, 0)                                                  \
  X(dnn_float64, CUDNN_DATA_DOUBLE, 1)                                                 \
  X(dnn_float16, CUDNN_DATA_HALF, 2)                                                   \
  X(dnn_bfloat16, CUDNN_DATA_BFLOAT16, 9)                                              \
  X(dnn_channels_second, CUDNN_TENSOR_NCHW, 0)                                         \
  X(dnn_channels_last, CUDNN_TENSOR_NHWC, 1)                                           \
  X(dnn_cross_correlation, CUDNN_CROSS_CORRELATION, 1)                                 \
  X(dnn_tensor_cores, CUDNN_TENSOR_OP_MATH, 1)                                         \
  X(dnn_no_tensor_cores, CUDNN_FMA_MATH, 3)                                            \
  X(dnn_forward_implicit, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, 0)                 \
  X(dnn_forward_indexed, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, 1)          \
  X(dnn_data_repeatable, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, 1)                         \
  X(dnn_filter_repeatable, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, 1)

// X(our name, NVIDIA's name, value)
#define ARGAND_CUDA_CONSTANTS(X)                                       \
  X(error_out_of_memory, CUDA_ERROR_OUT_OF_MEMORY, 2)                  \
  X(error_not_ready, CUDA_ERROR_NOT_READY, 600)                        \
  X(blas_not_initialized, CUBLAS_STATUS_NOT_INITIALIZED, 1)            \
  X(blas_internal_error, CUBLAS_STATUS_INTERNAL_ERROR, 14)             \
  X(solver_not_initialized, CUSOLVER_STATUS_NOT_INITIALIZED, 1)        \
  X(solver_internal_error, CUSOLVER_STATUS_INTERNAL_ERROR, 7)          \
  X(fft_internal_error, CUFFT_INTERNAL_ERROR, 5)                       \
  X(error_no_device, CUDA_ERROR_NO_DEVICE, 100)                        \
  X(attribute_most_blocks, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5)      \
  X(attribute_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(attribute_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(stream_non_blocking, CU_STREAM_NON_BLOCKING, 1)                    \
  X(event_without_timing, CU_EVENT_DISABLE_TIMING, 2)                  \
  X(type_float16, CUDA_R_16F, 2)                                       \
  X(type_bfloat16, CUDA_R_16BF, 14)                                    \
  X(type_float32, CUDA_R_32F, 0)                                       \
  X(type_float64, CUDA_R_64F, 1)                                       \
  X(type_complex64, CUDA_C_32F, 4)                                     \
  X(type_complex128, CUDA_C_64F, 5)                                    \
  X(fft_allocation_failed, CUFFT_ALLOC_FAILED, 2)                      \
  X(fft_forward, CUFFT_FORWARD, -1)                                    \
  X(fft_inverse, CUFFT_INVERSE, 1)                                     \
  X(fft_c2c, CUFFT_C2C, 0x29)                                          \
  X(fft_r2c, CUFFT_R2C, 0x2a)                                          \
  X(fft_c2r, CUFFT_C2R, 0x2c)                                          \
  X(fft_z2z, CUFFT_Z2Z, 0x69)                                          \
  X(fft_d2z, CUFFT_D2Z, 0x6a)                                          \
  X(fft_z2d, CUFFT_Z2D, 0x6c)                                          \
  X(blas_allocation_failed, CUBLAS_STATUS_ALLOC_FAILED, 3)             \
  X(blas_plain, CUBLAS_OP_N, 0)                                        \
  X(blas_transposed, CUBLAS_OP_T, 1)                                   \
  X(blas_adjoint, CUBLAS_OP_C, 2)                                      \
  X(blas_left, CUBLAS_SIDE_LEFT, 0)                                    \
  X(blas_lower, CUBLAS_FILL_MODE_LOWER, 0)                             \
  X(blas_upper, CUBLAS_FILL_MODE_UPPER, 1)                             \
  X(blas_not_unit, CUBLAS_DIAG_NON_UNIT, 0)                            \
  X(blas_unit, CUBLAS_DIAG_UNIT, 1)                                    \
  X(solver_allocation_failed, CUSOLVER_STATUS_ALLOC_FAILED, 2)         \
  X(solver_no_vectors, CUSOLVER_EIG_MODE_NOVECTOR, 0)                  \
  X(solver_vectors, CUSOLVER_EIG_MODE_VECTOR, 1)                       \
  X(blas_compute_float32, CUBLAS_COMPUTE_32F, 68)                      \
  X(blas_compute_float64, CUBLAS_COMPUTE_64F, 70)                      \
  X(blas_default_algorithm, CUBLAS_GEMM_DEFAULT, -1)                   \
  X(blas_wide_reductions, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION, 16)

#define ARGAND_DEFINE_CONSTANT(name, theirs, value) inline constexpr int name = value;
ARGAND_CUDA_CONSTANTS(ARGAND_DEFINE_CONSTANT)
ARGAND_CUDNN_CONSTANTS(ARGAND_DEFINE_CONSTANT)
#undef ARGAND_DEFINE_CONSTANT

}  // namespace argand::gpu::cuda
