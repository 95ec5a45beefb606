// The SIMD loops of pooling.
#pragma once

#include "argand/dtype.h"
#include "cpu/isa.h"

namespace argand::cpu {

// Along either axis.
inline constexpr int64_t largest_window = 16;

// On numbers of a compute dtype. Window i has the elements image[offset + i], one for each offset.
// Each array has room for a vector beyond `count`.
struct PooledRun {
  const int64_t* offsets;
  int64_t taps, count;
  void *image, *pooled;
};

struct PoolingKernels {
  void (*largest)(const PooledRun&);
  void (*sum)(const PooledRun&);
  // Adds each pooled number to the elements of its window.
  void (*spread)(const PooledRun&);
  // Shares each window's `grad`, which it changes, among the elements that equal the pooled number,
  // and adds that to `out`. This and `inside`, which is 0 for padding, are laid out like the image.
  void (*spread_to_largest)(const PooledRun&, const void* inside, void* grad, void* out);
};

// For float32 and float64.
ARGAND_PER_ISA(PoolingKernels pooling_kernels(DType dtype))

// Channels that lie side by side fill the lanes themselves, so such an image is read where it lies.
// This is one row of windows, for some of its channels. Steps count elements.
struct WindowRow {
  const void* image;  // the first row that the windows cover
  void* pooled;       // the result, or its gradient
  int64_t rows, columns, channels, pixel_step;
  int64_t windows, size, stride, before;
  // For a gradient: each covered row's sums, in the compute dtype, with `channels` for a pixel.
  void* const* sums;
};
using WindowRowKernel = void (*)(const WindowRow&);

struct ChannelPoolingKernels {
  WindowRowKernel largest, sum, spread, spread_to_largest;
};

// For real floating dtypes.
ARGAND_PER_ISA(ChannelPoolingKernels channel_pooling_kernels(DType dtype))

}  // namespace argand::cpu
