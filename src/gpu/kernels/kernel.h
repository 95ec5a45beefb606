// The files in this folder are device code, which is compiled at run time. They keep to the
// language that CUDA and HIP share, and include no standard header.
//
// A kernel is a struct. Its fields, each a whole number of 8-byte words, are its arguments, and
// every thread calls its run(block).
#pragma once

#include "gpu/kernels/sizes.h"
#include "math/lane.h"

// Without this, taking the address of an argument would copy it for each thread.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 700
#define ARGAND_IN_PLACE __grid_constant__
#else
#define ARGAND_IN_PLACE
#endif

// A function and a loop whose bodies are compiled once, because a first call waits for the
// compiler.
#define ARGAND_CALLED __device__ __noinline__
#define ARGAND_ROLLED _Pragma("unroll 1")

#define ARGAND_KERNEL(name, bytes, ...)                                                        \
  static_assert(sizeof(__VA_ARGS__) == bytes, "the launch does not give the kernel's fields"); \
  extern "C" __global__ void __launch_bounds__(block_threads)                                  \
      name(const i64 first_block, const ARGAND_IN_PLACE __VA_ARGS__ kernel) {                  \
    kernel.run(first_block + blockIdx.x);                                                      \
  }

namespace argand::gpu::kernels {

using math::Choose;
using math::i32;
using math::i64;
using math::is_same;
using math::u32;
using math::u64;

ARGAND_INLINE int thread_in_block() { return int(threadIdx.x); }
ARGAND_INLINE i64 thread_number(i64 block) { return block * block_threads + thread_in_block(); }

}  // namespace argand::gpu::kernels
