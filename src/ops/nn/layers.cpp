// The functions behind layers, apart from attention, convolution, pooling and normalisation.
#include "meta/layers.h"

#include <cmath>

#include "argand/arithmetic.h"
#include "argand/settings.h"
#include "ops/arrays/arrays.h"
#include "ops/checks.h"
#include "ops/linalg/products.h"

namespace argand::ops {

namespace {

// Fills the margins of one axis from its middle, which is `length` long.
void fill_margins(const Tensor& out, int64_t axis, int64_t before, int64_t length,
                  const std::string& mode) {
  const int64_t end = before + length, after = out.shape()[axis] - end;
  const auto part = [&](int64_t start, int64_t size) {
    return narrowed(out, axis, start, start + size);
  };
  if (mode == "reflect") {
    assign(part(0, before), _reversed(part(before + 1, before), axis));
    assign(part(end, after), _reversed(part(end - 1 - after, after), axis));
  } else if (mode == "replicate") {
    assign(part(0, before), part(before, 1));
    assign(part(end, after), part(end - 1, 1));
  } else {
    // What has been filled is periodic too, so each step can copy twice as much.
    for (int64_t left = before, period = length; left > 0; left -= period, period *= 2) {
      const int64_t size = std::min(left, period);
      assign(part(left - size, size), part(left - size + period, size));
    }
    for (int64_t done = 0, period = length; done < after; done += period, period *= 2) {
      const int64_t size = std::min(after - done, period);
      assign(part(end + done, size), part(end + done - period, size));
    }
  }
}

}  // namespace

Tensor linear_composite(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
  if (weight.ndim() != 2) fail<ValueError>("the weight must be a matrix, but is ", weight.shape());
  if (bias && bias->shape() != Shape{weight.shape()[1]})
    fail<ValueError>("the bias is ", bias->shape(), ", for a weight of ", weight.shape());
  DType dtype = promote_types(x.dtype(), weight.dtype());
  if (bias) dtype = promote_types(dtype, bias->dtype());
  return affine_product(x, weight, bias, is_inexact(dtype) ? dtype : get_default_dtype());
}

Tensor pad_composite(const Tensor& x, const Shape& pad, const std::string& mode,
                     const Scalar& value, const std::optional<std::string>& data_format,
                     bool pad_from_left_axis) {
  const Shape margins = meta::pad_margins(x.shape(), pad, mode, data_format, pad_from_left_axis);
  Shape shape = x.shape();
  Index middle;
  for (int64_t axis = 0; axis < x.ndim(); ++axis) {
    middle.emplace_back(Slice{margins[2 * axis], margins[2 * axis] + shape[axis]});
    shape[axis] += margins[2 * axis] + margins[2 * axis + 1];
  }
  // x is copied once, however many axes get margins.
  Tensor out = mode == "constant" ? full(shape, value, x.dtype(), x.device())
                                  : empty(shape, x.dtype(), x.device());
  assign(_slice(out, middle), x);
  for (int64_t axis = x.ndim() - 1; axis >= 0 && mode != "constant"; --axis) {
    middle[axis] = Slice();
    if (shape[axis] > x.shape()[axis])
      fill_margins(_slice(out, middle), axis, margins[2 * axis], x.shape()[axis], mode);
  }
  return out;
}

Tensor embedding_composite(const Tensor& x, const Tensor& weight,
                           std::optional<int64_t> padding_idx) {
  if (weight.ndim() != 2) fail<ValueError>("the weight must be a matrix, but is ", weight.shape());
  const int64_t count = weight.shape()[0];
  check_indices(x, count, "row");
  const detail::TrustedIndices checked;
  Tensor rows = _reshape(take(weight, flattened(x), 0),
                         meta::replace_axes(x.shape(), x.ndim(), 0, {weight.shape()[1]}));
  if (!padding_idx) return rows;
  if (*padding_idx < -count || *padding_idx >= count)
    fail<ValueError>("padding_idx is ", *padding_idx, ", for ", count, " rows");
  return masked_fill(rows, expand_dims(equal(x, (*padding_idx + count) % count), {-1}), false);
}

Tensor one_hot_composite(const Tensor& x, int64_t num_classes) {
  if (num_classes < 0) fail<ValueError>("num_classes is ", num_classes);
  check_indices(x, num_classes, "class");
  const Tensor classes = arange(num_classes, std::nullopt, 1, DType::int64, x.device());
  return astype(equal(expand_dims(astype(x, DType::int64, false), {-1}), classes),
                get_default_dtype());
}

Tensor dropout_composite(const Tensor& x, double p, const std::optional<Shape>& axis, bool training,
                         const std::string& mode) {
  if (!(p >= 0 && p <= 1)) fail<ValueError>("p must be in [0, 1], but is ", p);
  const bool upscale = mode == "upscale_in_train";
  if (!upscale && mode != "downscale_in_infer")
    fail<ValueError>("the mode is 'upscale_in_train' or 'downscale_in_infer', not '", mode, "'");
  const meta::AxisSet varying = meta::normalize_axes(axis, x.ndim());
  if (!training || p == 0) return upscale || p == 0 ? x : x * (1 - p);
  const Tensor draws =
      rand(meta::reduced_shape(x.shape(), ~varying, true), DType::float32, x.device());
  return where(less(draws, p), 0, upscale && p < 1 ? x * (1 / (1 - p)) : x);
}

// A dropped element takes selu's limit at minus infinity.
Tensor alpha_dropout_composite(const Tensor& x, double p, bool training,
                               const std::optional<Shape>& axis) {
  constexpr double limit = -1.0507009873554805 * 1.6732632423543772;
  if (!(p >= 0 && p <= 1)) fail<ValueError>("p must be in [0, 1], but is ", p);
  const meta::AxisSet varying = meta::normalize_axes(axis, x.ndim());
  if (!training || p == 0) return x;
  const double gain = p < 1 ? 1 / std::sqrt((1 - p) * (1 + p * limit * limit)) : 0;
  const Tensor draws =
      rand(meta::reduced_shape(x.shape(), ~varying, true), DType::float32, x.device());
  return (where(less(draws, p), limit, x) - limit * p) * gain;
}

Tensor bilinear_composite(const Tensor& x1, const Tensor& x2, const Tensor& weight,
                          const std::optional<Tensor>& bias) {
  if (weight.ndim() != 3 || x1.ndim() != 2 ||
      x2.shape() != Shape{x1.shape()[0], weight.shape()[2]} || x1.shape()[1] != weight.shape()[1] ||
      (bias && bias->size() != weight.shape()[0]))
    fail<ValueError>("x1 ", x1.shape(), ", x2 ", x2.shape(), " and any bias do not fit the weight ",
                     weight.shape());
  const Tensor out = einsum("ni,kij,nj->nk", {x1, weight, x2});
  return bias ? out + flattened(*bias) : out;
}

Tensor label_smooth_composite(const Tensor& label, const std::optional<Tensor>& prior_dist,
                              double epsilon) {
  if (!(epsilon >= 0 && epsilon <= 1))
    fail<ValueError>("epsilon must be in [0, 1], but is ", epsilon);
  const int64_t classes = label.shape()[meta::normalize_axis(-1, label.ndim())];
  if (!prior_dist) return lerp(label, 1.0 / static_cast<double>(classes), epsilon);
  return lerp(label, _reshape(*prior_dist, {classes}), epsilon);
}

Tensor sequence_mask_composite(const Tensor& x, std::optional<int64_t> maxlen,
                               std::optional<DType> dtype) {
  if (maxlen && *maxlen < 0) fail<ValueError>("maxlen must not be negative, but is ", *maxlen);
  const Tensor places = maxlen ? positions_like(x, *maxlen) : narrowed(_numbers_up_to(x), 0, 0, -1);
  const Tensor lengths = expand_dims(astype(x, DType::int64, false), {-1});
  return astype(less(places, lengths), dtype.value_or(DType::int64), false);
}

}  // namespace argand::ops
