#include "meta/convolution.h"

#include <algorithm>

#include "core/fail.h"
#include "generated/meta.h"

namespace argand::meta {

using detail::fail;

namespace {

// On stored shapes. Also checks that the kernels can count one padded image, and the windows at one
// place along its first axis.
Shape checked_result(const Shape& x, const Shape& weight, const ConvolutionGeometry& geometry) {
  Shape image = geometry.channels_second(x);
  const Shape result = geometry.result_shape(image, weight);
  image[0] = 1;
  detail::element_count(geometry.padded_shape(image));
  Shape windows{image[1], weight[2]};
  for (size_t i = 3; i < result.size(); ++i) {
    windows.push_back(result[i]);
    windows.push_back(weight[i]);
  }
  detail::element_count(windows);
  return geometry.as_stored(result);
}

void check_convolved(const Tensor& y, const Shape& x, const Shape& weight,
                     const ConvolutionGeometry& geometry) {
  detail::element_count(x);
  detail::element_count(weight);
  const Shape expected = checked_result(x, weight, geometry);
  if (y.shape() != expected) fail<ValueError>("expected the shape ", expected, ", not ", y.shape());
}

void check_bias(const std::optional<Tensor>& bias, const Shape& out,
                const ConvolutionGeometry& geometry) {
  Shape expected(geometry.channels_last ? 1 : out.size() - 1, 1);
  expected[0] = geometry.channels_second(out)[1];
  if (bias && bias->shape() != expected)
    fail<ValueError>("expected a bias of shape ", expected, ", not ", bias->shape());
}

}  // namespace

ConvolutionGeometry::ConvolutionGeometry(std::vector<Sweep> sweeps, int64_t group_count,
                                         bool has_channels_last)
    : axes(std::move(sweeps)),
      groups(for_each_axis({group_count}, 1, "groups")[0]),
      channels_last(has_channels_last) {}

ConvolutionGeometry::ConvolutionGeometry(const Shape& listed) {
  const size_t count = listed.size() / 4;
  if (count < 1 || count > 3 || listed.size() % 4 != 2)
    fail<ValueError>("a geometry has 6, 10 or 14 numbers, not ", listed);
  for (size_t at = 0; at < 4 * count; at += 4) {
    const Shape margins{listed[at + 2], listed[at + 3]};
    axes.push_back(sweeps_of({0}, {}, {listed[at]}, margins, {listed[at + 1]})[0]);
  }
  groups = for_each_axis({listed[4 * count]}, 1, "groups")[0];
  channels_last = listed.back() != 0;
}

Shape ConvolutionGeometry::listed() const {
  Shape numbers;
  for (const Sweep& axis : axes) {
    for (const int64_t number : {axis.stride, axis.dilation, axis.before, axis.after})
      numbers.push_back(number);
  }
  numbers.push_back(groups);
  numbers.push_back(channels_last);
  return numbers;
}

Shape ConvolutionGeometry::channels_second(Shape stored) const {
  if (std::ssize(stored) != rank()) fail<ValueError>("expected ", rank(), " axes in ", stored);
  if (channels_last) std::rotate(stored.begin() + 1, stored.end() - 1, stored.end());
  return stored;
}

Shape ConvolutionGeometry::as_stored(Shape shape) const {
  if (channels_last) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
  return shape;
}

Shape ConvolutionGeometry::padded_shape(Shape input) const {
  for (size_t i = 0; i < axes.size(); ++i) input[2 + i] += axes[i].before + axes[i].after;
  return input;
}

Shape ConvolutionGeometry::result_shape(const Shape& input, const Shape& weight) const {
  if (std::ssize(weight) != rank()) fail<ValueError>("expected ", rank(), " axes in ", weight);
  if (input[1] % groups != 0 || input[1] / groups != weight[1] || weight[0] % groups != 0) {
    fail<ValueError>(input[1], " channels in ", groups, " groups do not fit a weight for ",
                     weight[1], " channels a group and ", weight[0], " results");
  }
  Shape result{input[0], weight[0]};
  for (size_t i = 0; i < axes.size(); ++i)
    result.push_back(axes[i].places(input[2 + i], weight[2 + i]));
  return result;
}

TensorSpec convolve_meta(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                         const Shape& geometry) {
  const ConvolutionGeometry parsed(geometry);
  const Shape shape = checked_result(x.shape(), weight.shape(), parsed);
  check_bias(bias, shape, parsed);
  return {shape, x.dtype()};
}

TensorSpec convolve_transposed_meta(const Tensor& y, const Tensor& weight,
                                    const std::optional<Tensor>& bias, const Shape& geometry,
                                    const Shape& shape) {
  const ConvolutionGeometry parsed(geometry);
  check_convolved(y, shape, weight.shape(), parsed);
  check_bias(bias, shape, parsed);
  return {shape, y.dtype()};
}

TensorSpec convolve_weight_meta(const Tensor& x, const Tensor& y, const Shape& geometry,
                                const Shape& shape) {
  check_convolved(y, x.shape(), shape, ConvolutionGeometry(geometry));
  return {shape, x.dtype()};
}

}  // namespace argand::meta
