// Process-wide settings.
#pragma once

#include <string_view>

#include "argand/device.h"
#include "argand/dtype.h"

namespace argand {

// By default ARGAND_NUM_THREADS, OMP_NUM_THREADS, or else this process's share of the CPUs.
ARGAND_API int get_num_threads();
ARGAND_API void set_num_threads(int count);

// The floating dtype of plain numbers and of new tensors: float32 at first.
ARGAND_API DType get_default_dtype();
ARGAND_API void set_default_dtype(DType dtype);

// The device of new tensors: the CPU at first. Setting one that is not there throws RuntimeError.
ARGAND_API Device get_device();
ARGAND_API void set_device(Device device);

// "baseline", "avx2", "avx512" or "neon": the widest that runs here, unless ARGAND_ISA names one.
ARGAND_API std::string_view instruction_set();

// A seed, and how many random operators have run since it was set.
struct RngState {
  uint64_t seed = 0;
  uint64_t offset = 0;
};

ARGAND_API void seed(uint64_t value);
ARGAND_API RngState get_rng_state();
ARGAND_API void set_rng_state(RngState state);

}  // namespace argand
