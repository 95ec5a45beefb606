// The SIMD loops of the normalisations. x, its gradient and the results have the stored dtype, and
// the other untyped pointers are to numbers of the compute dtype.
#pragma once

#include "argand/dtype.h"
#include "cpu/isa.h"

namespace argand::cpu {

// x is [outer, groups, inner], and each group is normalised on its own, while it is in a cache.
struct NormalizedGroups {
  const void *x, *grad;
  void* out;
  int64_t outer, groups, inner;
  // The inner elements are this many channels of equal length.
  int64_t channels;
  // A number for each channel of each group, or else for each of the inner elements, in which case
  // `outer` is 1.
  const void *weight, *bias;
  bool per_group, centred;
  double epsilon;
  // Each group's mean and variance or, with a gradient, each channel's sums for the weight and the
  // bias if those are per group. A complex one takes two places.
  double* results[2];
  // If they are not, those sums are added to these.
  void* inner_sums[2];
};
using GroupKernel = void (*)(const NormalizedGroups&, int64_t begin, int64_t end);

// For inexact dtypes.
ARGAND_PER_ISA(GroupKernel group_kernel(DType dtype, bool gradient))

// Rows whose columns belong to different groups. Each array has a number for each column.
struct NormalizedColumns {
  const void *x, *grad;  // the gradient may be null
  void* out;
  int64_t columns;
  const void *centre, *correction;
  // out = (x - centre - correction) * scale + shift + grad * pull
  const void *scale, *shift, *pull;
};

// out = (x - centre) * scale + shift, on dense rows.
struct RescaledChannels {
  const void* x;
  void* out;
  // The rows belong to the channels in turn. With no channels, each column has its own numbers.
  int64_t length, channels;
  const void *centre, *scale, *shift;
};

struct ChannelKernels {
  // With d = x - centre, adds to the rows of `sums` those of d, |d|^2, grad and grad conj(d).
  // For complex numbers each of the four has two rows, one for each part.
  void (*sum_columns)(const NormalizedColumns&, int64_t begin, int64_t end, double* sums);
  void (*map_columns)(const NormalizedColumns&, int64_t begin, int64_t end);
  void (*rescale)(const RescaledChannels&, int64_t begin, int64_t end);
};

// For inexact dtypes, but `rescale` is for real ones alone.
ARGAND_PER_ISA(ChannelKernels channel_kernels(DType dtype))

}  // namespace argand::cpu
