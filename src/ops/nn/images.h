// What the operators on images share. An image has a batch, channels and one to three more axes.
#pragma once

#include "meta/windows.h"
#include "ops/arrays/arrays.h"

namespace argand::ops {

inline int64_t channel_axis(const Tensor& x, std::string_view data_format) {
  if (x.ndim() < 2) fail<ValueError>("expected a batch and channels, but x is ", x.shape());
  return meta::has_channels_last(data_format) ? x.ndim() - 1 : 1;
}

// The first of the `count` axes of places. Throws unless x has that many.
inline int64_t first_place_axis(const Tensor& x, int64_t count, std::string_view data_format = "NC") {
  if (x.ndim() != count + 2) fail<ValueError>("expected ", count + 2, " axes, but x is ", x.shape());
  return meta::has_channels_last(data_format) ? 1 : 2;
}

// The means of `size` nearly equal windows along one axis.
Tensor adaptive_means(const Tensor& x, int64_t axis, int64_t size);

}  // namespace argand::ops
