// The sizes of convolutions.
#pragma once

#include "meta/windows.h"

namespace argand::meta {

// A shape here has the batch, the channels and then one to three axes, unless it is called stored.
struct ConvolutionGeometry {
  ConvolutionGeometry(std::vector<Sweep> sweeps, int64_t group_count, bool has_channels_last);
  // From and to the list that ops/convolution.yaml describes.
  explicit ConvolutionGeometry(const Shape& listed);
  Shape listed() const;

  int64_t rank() const { return std::ssize(axes) + 2; }
  // The sizes or the strides of a stored tensor with the channels second, and the way back.
  Shape channels_second(Shape stored) const;
  Shape as_stored(Shape shape) const;

  Shape padded_shape(Shape input) const;
  // Throws ValueError if the weight does not fit.
  Shape result_shape(const Shape& input, const Shape& weight) const;

  std::vector<Sweep> axes;
  int64_t groups;
  bool channels_last;
};

}  // namespace argand::meta
