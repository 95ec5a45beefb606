// Convolution, defined as one matrix product for each group: the windows of the padded images are
// the rows of its left matrix. The backends' kernels never make the whole of that matrix.
#include "meta/convolution.h"

#include "argand/arithmetic.h"
#include "generated/meta.h"
#include "ops/arrays/arrays.h"

namespace argand::ops {

using meta::ConvolutionGeometry;

namespace {

// The matrices are stacks with one for each group, and have at least 32 bits.
class Convolution {
 public:
  Convolution(const Shape& input, const Shape& weight, const Shape& geometry)
      : geometry_(geometry),
        input_(geometry_.channels_second(input)),
        weight_(weight),
        result_(geometry_.result_shape(input_, weight)) {}

  bool is_empty() const { return detail::element_count(result_) == 0 || weight_[1] == 0; }

  // [groups, places, depth].
  Tensor window_matrices(const Tensor& x) const {
    Tensor windows =
        zeros(geometry_.padded_shape(input_), detail::compute_dtype(x.dtype()), x.device());
    assign(interior(windows), channels_second(x));
    for (int64_t i = 0; i < axis_count(); ++i) windows = unfolded(windows, i);
    const Tensor grouped =
        _reshape(windows, meta::replace_axes(windows.shape(), 1, 1, {groups(), -1}));
    return _reshape(permute_dims(grouped, places_before_taps()), {groups(), places(), -1});
  }
  // The transpose of that: each element of the input gets the sum over the windows that hold it.
  Tensor input_from(const Tensor& matrices) const {
    Shape spread = meta::replace_axes(result_, 0, 2, {groups(), result_[0]});
    for (size_t i = 1; i < weight_.size(); ++i) spread.push_back(weight_[i]);
    const Shape order = places_before_taps();
    Shape back = order;
    for (size_t i = 0; i < order.size(); ++i) back[order[i]] = i;
    const Tensor grouped = permute_dims(_reshape(matrices, spread), back);
    Tensor sums = _reshape(grouped, meta::replace_axes(grouped.shape(), 1, 2, {input_[1]}));
    for (int64_t i = axis_count() - 1; i >= 0; --i) sums = folded(sums, i);
    return as_stored(interior(sums));
  }

  // [groups, results, depth].
  Tensor weight_matrices(const Tensor& weight) const {
    return _reshape(widened(weight), {groups(), weight_[0] / groups(), -1});
  }

  // [groups, places, results], and the way back.
  Tensor result_matrices(const Tensor& y) const {
    const Tensor grouped =
        _reshape(channels_second(widened(y)), {result_[0], groups(), result_[1] / groups(), -1});
    return _reshape(permute_dims(grouped, {1, 0, 3, 2}), {groups(), places(), -1});
  }
  Tensor result_from(const Tensor& matrices) const {
    const Tensor spread = _reshape(matrices, {groups(), result_[0], -1, result_[1] / groups()});
    return as_stored(_reshape(permute_dims(spread, {1, 0, 3, 2}), result_));
  }

 private:
  static Tensor widened(const Tensor& x) {
    return astype(x, detail::compute_dtype(x.dtype()), false);
  }
  int64_t groups() const { return geometry_.groups; }
  int64_t axis_count() const { return std::ssize(geometry_.axes); }
  int64_t places() const { return detail::element_count(meta::replace_axes(result_, 1, 1, {})); }
  Tensor channels_second(const Tensor& x) const {
    return geometry_.channels_last ? moveaxis(x, {-1}, {1}) : x;
  }
  Tensor as_stored(const Tensor& x) const {
    return clone(geometry_.channels_last ? moveaxis(x, {1}, {-1}) : x);
  }
  Tensor interior(Tensor padded) const {
    for (int64_t i = 0; i < axis_count(); ++i) {
      const int64_t first = geometry_.axes[i].before;
      padded = narrowed(padded, 2 + i, first, first + input_[2 + i]);
    }
    return padded;
  }

  // Splits axis i of an image into the places of windows and the taps within one. The axes before
  // it are split already. `_windows` takes two axes, so it gets windows of 1 along the one in
  // front.
  Tensor unfolded(const Tensor& x, int64_t i) const {
    const meta::Sweep& sweep = geometry_.axes[i];
    return squeeze(
        _windows(x, 1 + 2 * i, {1, weight_[2 + i]}, {1, sweep.stride}, {1, sweep.dilation}),
        {3 + 2 * i});
  }
  // The transpose of that.
  Tensor folded(const Tensor& x, int64_t i) const {
    const meta::Sweep& sweep = geometry_.axes[i];
    const int64_t length = geometry_.padded_shape(input_)[2 + i];
    return _sum_windows(expand_dims(x, {3 + 2 * i}),
                        meta::replace_axes(x.shape(), 2 + 2 * i, 2, {length}), 1 + 2 * i,
                        {1, weight_[2 + i]}, {1, sweep.stride}, {1, sweep.dilation});
  }
  // Turns [batch, groups, channels, places, taps, places, taps, ...] into
  // [groups, batch, places..., channels, taps...].
  Shape places_before_taps() const {
    Shape order{1, 0};
    for (int64_t i = 0; i < axis_count(); ++i) order.push_back(3 + 2 * i);
    for (int64_t i = 0; i <= axis_count(); ++i) order.push_back(2 + 2 * i);
    return order;
  }

  ConvolutionGeometry geometry_;
  Shape input_, weight_, result_;
};

Tensor biased_and_rounded(const Tensor& sums, const std::optional<Tensor>& bias, DType dtype) {
  return astype(bias ? sums + *bias : sums, dtype, false);
}

// Checks the ranks, and reads the arguments that the public convolutions share.
ConvolutionGeometry geometry_of(int64_t axis_count, const Tensor& x, const Tensor& weight,
                                const Shape& stride, const Padding& padding, const Shape& dilation,
                                int64_t groups, const std::string& data_format) {
  const int64_t rank = axis_count + 2;
  if (x.ndim() != rank || weight.ndim() != rank || std::ssize(data_format) != rank) {
    fail<ValueError>("expected ", rank, " axes, but x is ", x.shape(), " as '", data_format,
                     "' and the weight is ", weight.shape());
  }
  const bool last = meta::has_channels_last(data_format);
  const int64_t* lengths = x.shape().begin() + (last ? 1 : 2);
  return {meta::sweeps_of({lengths, lengths + axis_count},
                          meta::replace_axes(weight.shape(), 0, 2, {}), stride, padding, dilation),
          groups, last};
}

// A view of the bias that broadcasts against the result.
std::optional<Tensor> along_channels(const std::optional<Tensor>& bias, int64_t channels,
                                     const ConvolutionGeometry& geometry) {
  if (bias && bias->shape() != Shape{channels})
    fail<ValueError>("the bias is ", bias->shape(), ", for ", channels, " channels");
  if (!bias || geometry.channels_last) return bias;
  return laid_along(*bias, 0, geometry.rank() - 1);
}

Tensor convolved(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                 const ConvolutionGeometry& geometry) {
  return _convolve(x, weight, along_channels(bias, weight.shape()[0], geometry), geometry.listed());
}

Tensor convolved_transposed(const Tensor& x, const Tensor& weight,
                            const std::optional<Tensor>& bias, const ConvolutionGeometry& geometry,
                            const Shape& output_padding, const std::optional<Shape>& output_size) {
  const Shape input = geometry.channels_second(x.shape());
  if (input[1] != weight.shape()[0])
    fail<ValueError>(input[1], " channels do not fit a weight of shape ", weight.shape());
  const size_t count = geometry.axes.size();
  const Shape extra = meta::for_each_axis(output_padding, count, "output_padding", 0);
  Shape shape{input[0], checked_product(weight.shape()[1], geometry.groups)};
  for (size_t i = 0; i < count; ++i) {
    const meta::Sweep& axis = geometry.axes[i];
    const int64_t least = checked_product(input[2 + i] - 1, axis.stride) +
                          axis.span(weight.shape()[2 + i]) - axis.before - axis.after;
    shape.push_back(output_size ? meta::for_each_axis(*output_size, count, "output_size")[i]
                                : least + extra[i]);
    if (!output_size && shape.back() < 1)
      fail<ValueError>("the padding leaves axis ", 2 + i, " of the result with size ",
                       shape.back());
    if (shape.back() < std::max<int64_t>(least, 1) || shape.back() >= least + axis.stride) {
      fail<ValueError>("a positive size from ", least, " to ", least + axis.stride - 1,
                       " suits axis ", 2 + i, ", not ", shape.back());
    }
  }
  return _convolve_transposed(x, weight, along_channels(bias, shape[1], geometry),
                              geometry.listed(), geometry.as_stored(shape));
}

}  // namespace

Tensor convolve_composite(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                          const Shape& geometry) {
  const Shape shape = meta::convolve_meta(x, weight, bias, geometry).shape;
  const Convolution plan(x.shape(), weight.shape(), geometry);
  if (plan.is_empty())
    return biased_and_rounded(zeros(shape, x.dtype(), x.device()), bias, x.dtype());
  const Tensor sums = bmm(plan.window_matrices(x), matrix_transpose(plan.weight_matrices(weight)));
  return biased_and_rounded(plan.result_from(sums), bias, x.dtype());
}

Tensor convolve_transposed_composite(const Tensor& y, const Tensor& weight,
                                     const std::optional<Tensor>& bias, const Shape& geometry,
                                     const Shape& shape) {
  meta::convolve_transposed_meta(y, weight, bias, geometry, shape);
  const Convolution plan(shape, weight.shape(), geometry);
  if (plan.is_empty())
    return biased_and_rounded(zeros(shape, y.dtype(), y.device()), bias, y.dtype());
  const Tensor windows = bmm(plan.result_matrices(y), plan.weight_matrices(weight));
  return biased_and_rounded(plan.input_from(windows), bias, y.dtype());
}

Tensor convolve_weight_composite(const Tensor& x, const Tensor& y, const Shape& geometry,
                                 const Shape& shape) {
  meta::convolve_weight_meta(x, y, geometry, shape);
  const Convolution plan(x.shape(), shape, geometry);
  if (plan.is_empty()) return zeros(shape, x.dtype(), x.device());
  const Tensor sums =
      _matmul(matrix_transpose(plan.result_matrices(y)), plan.window_matrices(x), false, true);
  return astype(_reshape(sums, shape), x.dtype(), false);
}

Tensor conv1d_composite(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Shape& stride, const Padding& padding, const Shape& dilation,
                        int64_t groups, const std::string& data_format) {
  return convolved(x, weight, bias,
                   geometry_of(1, x, weight, stride, padding, dilation, groups, data_format));
}

Tensor conv2d_composite(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Shape& stride, const Padding& padding, const Shape& dilation,
                        int64_t groups, const std::string& data_format) {
  return convolved(x, weight, bias,
                   geometry_of(2, x, weight, stride, padding, dilation, groups, data_format));
}

Tensor conv3d_composite(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Shape& stride, const Padding& padding, const Shape& dilation,
                        int64_t groups, const std::string& data_format) {
  return convolved(x, weight, bias,
                   geometry_of(3, x, weight, stride, padding, dilation, groups, data_format));
}

Tensor conv1d_transpose_composite(const Tensor& x, const Tensor& weight,
                                  const std::optional<Tensor>& bias, const Shape& stride,
                                  const Padding& padding, const Shape& output_padding,
                                  int64_t groups, const Shape& dilation,
                                  const std::optional<Shape>& output_size,
                                  const std::string& data_format) {
  return convolved_transposed(
      x, weight, bias, geometry_of(1, x, weight, stride, padding, dilation, groups, data_format),
      output_padding, output_size);
}

Tensor conv2d_transpose_composite(const Tensor& x, const Tensor& weight,
                                  const std::optional<Tensor>& bias, const Shape& stride,
                                  const Padding& padding, const Shape& output_padding,
                                  int64_t groups, const Shape& dilation,
                                  const std::optional<Shape>& output_size,
                                  const std::string& data_format) {
  return convolved_transposed(
      x, weight, bias, geometry_of(2, x, weight, stride, padding, dilation, groups, data_format),
      output_padding, output_size);
}

Tensor conv3d_transpose_composite(const Tensor& x, const Tensor& weight,
                                  const std::optional<Tensor>& bias, const Shape& stride,
                                  const Padding& padding, const Shape& output_padding,
                                  int64_t groups, const Shape& dilation,
                                  const std::optional<Shape>& output_size,
                                  const std::string& data_format) {
  return convolved_transposed(
      x, weight, bias, geometry_of(3, x, weight, stride, padding, dilation, groups, data_format),
      output_padding, output_size);
}

}  // namespace argand::ops
