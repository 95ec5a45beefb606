// Convolution, defined as one matrix product for each group: the windows of the padded images are
// the rows of its left matrix. The backends' kernels never make the whole of that matrix.
#include "argand/arithmetic.h"
#include "meta/windows.h"
#include "ops/arrays/arrays.h"

namespace argand::ops {

using meta::Geometry;

namespace {

// The matrices are stacks with one for each group.
class Convolution {
 public:
  Convolution(const Shape& input, const Shape& weight, const Shape& geometry)
      : geometry_(geometry),
        input_(input),
        weight_(weight),
        result_(meta::convolved_shape(input, weight, geometry_)) {}

  const Shape& result_shape() const { return result_; }
  bool is_empty() const { return detail::element_count(result_) == 0 || weight_[1] == 0; }

  // [groups, places, depth].
  Tensor window_matrices(const Tensor& x) const {
    const Tensor padded = zeros(meta::padded_shape(input_, geometry_), x.dtype(), x.device());
    assign(interior(padded), x);
    const Tensor windows = _windows(padded, 2, window(), stride(), dilation());
    const Tensor grouped =
        _reshape(windows, meta::replace_axes(windows.shape(), 1, 1, {groups(), -1}));
    return _reshape(permute_dims(grouped, {1, 0, 3, 4, 2, 5, 6}), {groups(), places(), -1});
  }
  // The transpose of that: each element of the input gets the sum over the windows that hold it.
  Tensor input_from(const Tensor& matrices) const {
    const Tensor spread = _reshape(matrices, {groups(), result_[0], result_[2], result_[3],
                                              weight_[1], weight_[2], weight_[3]});
    const Tensor grouped = permute_dims(spread, {1, 0, 4, 2, 3, 5, 6});
    const Tensor windows =
        _reshape(grouped, meta::replace_axes(grouped.shape(), 1, 2, {input_[1]}));
    return clone(interior(_sum_windows(windows, meta::padded_shape(input_, geometry_), 2, window(),
                                       stride(), dilation())));
  }

  // [groups, results, depth].
  Tensor weight_matrices(const Tensor& weight) const {
    return _reshape(weight, {groups(), weight_[0] / groups(), -1});
  }

  // [groups, places, results], and the way back.
  Tensor result_matrices(const Tensor& y) const {
    const Tensor grouped = _reshape(y, meta::replace_axes(result_, 1, 1, {groups(), -1}));
    return _reshape(permute_dims(grouped, {1, 0, 3, 4, 2}), {groups(), places(), -1});
  }
  Tensor result_from(const Tensor& matrices) const {
    const Tensor spread = _reshape(matrices, {groups(), result_[0], result_[2], result_[3], -1});
    return _reshape(clone(permute_dims(spread, {1, 0, 4, 2, 3})), result_);
  }

 private:
  int64_t groups() const { return geometry_.groups; }
  int64_t places() const { return result_[0] * result_[2] * result_[3]; }
  Shape window() const { return {weight_[2], weight_[3]}; }
  Shape stride() const { return {geometry_.axes[0].stride, geometry_.axes[1].stride}; }
  Shape dilation() const { return {geometry_.axes[0].dilation, geometry_.axes[1].dilation}; }
  Tensor interior(const Tensor& padded) const {
    const int64_t top = geometry_.axes[0].before, left = geometry_.axes[1].before;
    return _slice(padded, {Ellipsis(), Slice{top, top + input_[2]}, Slice{left, left + input_[3]}});
  }

  Geometry geometry_;
  Shape input_, weight_, result_;
};

// Runs convolve(x) with the channels second, and adds the bias.
template <class Convolve>
Tensor in_format(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                 int64_t rank, const std::string& data_format, const Convolve& convolve) {
  if (x.ndim() != rank || weight.ndim() != rank || std::ssize(data_format) != rank) {
    fail<ValueError>("expected ", rank, " axes, but x is ", x.shape(), " as '", data_format,
                     "' and the weight is ", weight.shape());
  }
  const bool last = meta::has_channels_last(data_format);
  Tensor y = convolve(last ? moveaxis(x, {-1}, {1}) : x);
  if (bias && bias->shape() != Shape{y.shape()[1]})
    fail<ValueError>("the bias is ", bias->shape(), ", for ", y.shape()[1], " channels");
  if (bias) y = y + laid_along(*bias, 1, rank);
  return last ? clone(moveaxis(y, {1}, {-1})) : y;
}

Shape spatial(const Tensor& x) { return {x.shape().begin() + 2, x.shape().end()}; }

}  // namespace

Tensor convolve_composite(const Tensor& x, const Tensor& weight, const Shape& geometry) {
  const Convolution plan(x.shape(), weight.shape(), geometry);
  if (plan.is_empty()) return zeros(plan.result_shape(), x.dtype(), x.device());
  return plan.result_from(
      bmm(plan.window_matrices(x), matrix_transpose(plan.weight_matrices(weight))));
}

Tensor convolve_transposed_composite(const Tensor& y, const Tensor& weight, const Shape& geometry,
                                     const Shape& shape) {
  meta::check_convolved(y, shape, weight.shape(), geometry);
  const Convolution plan(shape, weight.shape(), geometry);
  if (plan.is_empty()) return zeros(shape, y.dtype(), y.device());
  return plan.input_from(bmm(plan.result_matrices(y), plan.weight_matrices(weight)));
}

Tensor convolve_weight_composite(const Tensor& x, const Tensor& y, const Shape& geometry,
                                 const Shape& shape) {
  meta::check_convolved(y, x.shape(), shape, geometry);
  const Convolution plan(x.shape(), shape, geometry);
  if (plan.is_empty()) return zeros(shape, x.dtype(), x.device());
  return _reshape(
      _matmul(matrix_transpose(plan.result_matrices(y)), plan.window_matrices(x), false, true),
      shape);
}

Tensor conv1d_composite(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Shape& stride, const Padding& padding, const Shape& dilation,
                        int64_t groups, const std::string& data_format) {
  return in_format(x, weight, bias, 3, data_format, [&](const Tensor& input) {
    const Geometry geometry(spatial(input), spatial(weight), stride, padding, dilation, groups);
    return squeeze(
        _convolve(expand_dims(input, {-1}), expand_dims(weight, {-1}), geometry.listed()), {-1});
  });
}

Tensor conv2d_composite(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                        const Shape& stride, const Padding& padding, const Shape& dilation,
                        int64_t groups, const std::string& data_format) {
  return in_format(x, weight, bias, 4, data_format, [&](const Tensor& input) {
    return _convolve(
        input, weight,
        Geometry(spatial(input), spatial(weight), stride, padding, dilation, groups).listed());
  });
}

Tensor conv2d_transpose_composite(const Tensor& x, const Tensor& weight,
                                  const std::optional<Tensor>& bias, const Shape& stride,
                                  const Padding& padding, const Shape& output_padding,
                                  int64_t groups, const Shape& dilation,
                                  const std::optional<Shape>& output_size,
                                  const std::string& data_format) {
  return in_format(x, weight, bias, 4, data_format, [&](const Tensor& input) {
    if (input.shape()[1] != weight.shape()[0])
      fail<ValueError>(input.shape()[1], " channels do not fit a weight of shape ", weight.shape());
    const Geometry geometry(spatial(input), spatial(weight), stride, padding, dilation, groups);
    const Shape extra = meta::for_each_axis(output_padding, 2, "output_padding", 0);
    Shape shape{input.shape()[0], checked_product(weight.shape()[1], groups)};
    for (size_t i = 0; i < 2; ++i) {
      const meta::Sweep& axis = geometry.axes[i];
      const int64_t least = checked_product(input.shape()[2 + i] - 1, axis.stride) +
                            axis.span(weight.shape()[2 + i]) - axis.before - axis.after;
      shape.push_back(output_size ? meta::for_each_axis(*output_size, 2, "output_size")[i]
                                  : least + extra[i]);
      if (shape.back() < std::max<int64_t>(least, 1) || shape.back() >= least + axis.stride) {
        fail<ValueError>("a positive size from ", least, " to ", least + axis.stride - 1,
                         " suits axis ", 2 + i, ", not ", shape.back());
      }
    }
    return _convolve_transposed(input, weight, geometry.listed(), shape);
  });
}

}  // namespace argand::ops
