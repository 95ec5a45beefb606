// How windows move, which convolutions and poolings share.
#pragma once

#include <array>
#include <vector>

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

// From a user's arguments, for axes of these lengths and window sizes.
std::vector<Sweep> sweeps_of(const Shape& lengths, const Shape& sizes, const Shape& stride,
                             const Padding& padding, const Shape& dilation);

// The same for the rows and the columns of an image.
struct Geometry {
  Geometry(const Shape& lengths, const Shape& sizes, const Shape& stride, const Padding& padding,
           const Shape& dilation);

  std::array<Sweep, 2> axes;
};

// One number for each of `count` axes, none under `least`, from that many or from one.
Shape for_each_axis(const Shape& given, size_t count, std::string_view name, int64_t least = 1);
// The shape and strides of the windows over two axes of an image.
std::pair<Shape, Shape> windows_layout(const Shape& image, const Shape& image_strides, int64_t axis,
                                       const Shape& size, const Shape& stride,
                                       const Shape& dilation);
// Throws ValueError unless the format is one such as "NCHW" or "NHWC".
bool has_channels_last(std::string_view data_format);

}  // namespace argand::meta
