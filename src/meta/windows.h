// The sizes of convolutions and poolings.
#pragma once

#include <array>

#include "argand/index.h"

namespace argand::meta {

// How a window moves along one axis.
struct Sweep {
  int64_t stride = 1, dilation = 1, before = 0, after = 0;

  // The elements from the first to the last of a window of this size.
  int64_t span(int64_t size) const { return (size - 1) * dilation + 1; }
  // How many places it has along an unpadded length. Throws ValueError if none.
  int64_t places(int64_t length, int64_t size) const;
};

struct Geometry {
  // From a user's arguments, for one or two axes of these lengths and window sizes. One axis
  // becomes the rows.
  Geometry(const Shape& lengths, const Shape& sizes, const Shape& stride, const Padding& padding,
           const Shape& dilation, int64_t group_count = 1);
  // From and to the list that ops/convolution.yaml describes.
  explicit Geometry(const Shape& listed);
  Shape listed() const;

  std::array<Sweep, 2> axes;
  int64_t groups = 1;
};

// One number for each of `count` axes, none under `least`, from that many or from one.
Shape for_each_axis(const Shape& given, size_t count, std::string_view name, int64_t least = 1);
// Throws ValueError unless the format is one such as "NCHW" or "NHWC".
bool has_channels_last(std::string_view data_format);

// For x as [batch, channels, rows, columns]. Throws ValueError if the weight does not fit.
Shape convolved_shape(const Shape& x, const Shape& weight, const Geometry& geometry);
Shape padded_shape(const Shape& x, const Geometry& geometry);
// Throws ValueError unless y has the shape of that convolution's result.
void check_convolved(const Tensor& y, const Shape& x, const Shape& weight, const Shape& geometry);

}  // namespace argand::meta
