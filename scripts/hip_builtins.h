// What hipRTC would give a kernel, from Clang's own builtins, so that checking needs no ROCm.
#pragma once

#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))

struct HipIndex {
  unsigned x;
};
#define threadIdx (HipIndex{__builtin_amdgcn_workitem_id_x()})
#define blockIdx (HipIndex{__builtin_amdgcn_workgroup_id_x()})
#define memcpy __builtin_memcpy

__device__ inline void __syncthreads() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
__device__ inline unsigned long long atomicMin(unsigned long long* at, unsigned long long value) {
  return __atomic_fetch_min(at, value, __ATOMIC_RELAXED);
}

__device__ inline float fmaf(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
__device__ inline double fma(double a, double b, double c) { return __builtin_fma(a, b, c); }
__device__ inline float sqrtf(float x) { return __builtin_sqrtf(x); }
__device__ inline double sqrt(double x) { return __builtin_sqrt(x); }
__device__ inline float rintf(float x) { return __builtin_rintf(x); }
__device__ inline double rint(double x) { return __builtin_rint(x); }
__device__ inline float floorf(float x) { return __builtin_floorf(x); }
__device__ inline double floor(double x) { return __builtin_floor(x); }
