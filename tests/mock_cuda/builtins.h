// The CUDA language, as far as the kernels use it, for the host's compiler.
#pragma once

// NOLINTBEGIN(bugprone-reserved-identifier)
#define __CUDACC_RTC__
#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__ inline
#define __launch_bounds__(threads)
// One block runs at a time.
#define __shared__ static
#define threadIdx mock_thread_index()
#define blockIdx mock_block_index()

struct MockIndex {
  unsigned x;
};

extern "C" {
MockIndex mock_thread_index();
MockIndex mock_block_index();
void __syncthreads();
void* memcpy(void*, const void*, __SIZE_TYPE__);
float fmaf(float, float, float), sqrtf(float), rintf(float), floorf(float);
double fma(double, double, double), sqrt(double), rint(double), floor(double);
extern __attribute__((visibility("hidden"))) char __ehdr_start[], _end[];
}
// NOLINTEND(bugprone-reserved-identifier)

// Threads give way only at barriers.
inline unsigned long long atomicMin(unsigned long long* address, unsigned long long value) {
  const unsigned long long old = *address;
  if (value < old) *address = value;
  return old;
}

// What the driver learns of a kernel. The layout is that of mock::Entry.
struct MockEntry {
  void (*call)(void** parameters);
  unsigned long sizes[2];
  const char *image_begin, *image_end;
};

template <auto Kernel, class First, class Second>
constexpr MockEntry mock_entry_for(void (*)(First, Second)) {
  return {
      [](void** given) { Kernel(*static_cast<First*>(given[0]), *static_cast<Second*>(given[1])); },
      {sizeof(First), sizeof(Second)},
      __ehdr_start,
      _end};
}
