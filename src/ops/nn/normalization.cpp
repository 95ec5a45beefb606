// Normalisations. They compute in at least 32 bits, and the result has the precision of x whatever
// that of the weights. A complex variance is the mean squared modulus.
#include "argand/arithmetic.h"
#include "argand/autograd.h"
#include "meta/windows.h"
#include "ops/arrays/arrays.h"
#include "ops/fused.h"
#include "ops/precision.h"
#include "ops/reductions.h"

namespace argand::ops {

namespace {

using Optional = std::optional<Tensor>;

// Moments are in 64 bits, so that no square overflows.
Tensor scaled_by_variance(const Tensor& x, const Tensor& variance, double epsilon) {
  if (!(epsilon >= 0)) fail<ValueError>("epsilon must not be negative, but is ", epsilon);
  return x * astype(rsqrt(variance + epsilon), detail::real_dtype(x.dtype()), false);
}

Tensor mean_square(const Tensor& x, const Shape& axes) {
  const Along along(x.shape(), axes);
  plan::Program program;
  const plan::Term z = program.convert(program.input(x), detail::widest_dtype(x.dtype()));
  const plan::Term power = squared_modulus(z);
  return evaluate_sum(program, power, along.axes(), along.kept(), DType::float64) /
         static_cast<double>(along.count());
}

// `shape` is what the weight and bias must fill, and `laid` how they lie along y.
Tensor affine(Tensor y, const Optional& weight, const Optional& bias, const Shape& shape,
              const Shape& laid) {
  const auto along = [&](const Tensor& given, const char* name) {
    if (given.shape() != shape && given.shape() != Shape{detail::element_count(shape)})
      fail<ValueError>("the ", name, " is ", given.shape(), ", not ", shape);
    return reshaped(given, laid);
  };
  if (weight) y = y * along(*weight, "weight");
  return bias ? y + along(*bias, "bias") : y;
}

Shape last_axes(const Tensor& x, const Shape& shape) {
  const int64_t first = x.ndim() - std::ssize(shape);
  if (shape.empty() || first < 0 ||
      !std::equal(shape.begin(), shape.end(), x.shape().begin() + first))
    fail<ValueError>("x is ", x.shape(), ", which does not end in the normalized shape ", shape);
  return meta::listed_axes(((meta::AxisSet{1} << shape.size()) - 1) << first);
}

}  // namespace

Tensor layer_norm_composite(const Tensor& x, const Shape& normalized_shape, const Optional& weight,
                            const Optional& bias, double epsilon) {
  const Shape axes = last_axes(x, normalized_shape);
  const Tensor wide = widened(x), centred = wide - mean(wide, axes, true);
  return rounded_like(affine(scaled_by_variance(centred, mean_square(centred, axes), epsilon),
                             weight, bias, normalized_shape, normalized_shape),
                      x);
}

Tensor rms_norm_composite(const Tensor& x, const Shape& normalized_shape, const Optional& weight,
                          double epsilon) {
  const Tensor wide = widened(x);
  const Tensor scaled =
      scaled_by_variance(wide, mean_square(wide, last_axes(x, normalized_shape)), epsilon);
  return rounded_like(affine(scaled, weight, std::nullopt, normalized_shape, normalized_shape), x);
}

Tensor batch_norm_composite(const Tensor& x, const Tensor& running_mean, const Tensor& running_var,
                            const Optional& weight, const Optional& bias, bool training,
                            double momentum, double epsilon, const std::string& data_format,
                            std::optional<bool> use_global_stats) {
  if (x.ndim() < 2) fail<ValueError>("expected a batch and channels, but x is ", x.shape());
  const int64_t axis = meta::has_channels_last(data_format) ? x.ndim() - 1 : 1;
  const Shape channels{x.shape()[axis]},
      laid = meta::replace_axes(Shape(x.ndim(), 1), axis, 1, channels);
  if (running_mean.shape() != channels || running_var.shape() != channels)
    fail<ValueError>("the running mean is ", running_mean.shape(), " and the variance ",
                     running_var.shape(), ", for ", channels[0], " channels");
  const Tensor wide = widened(x);
  const auto finish = [&](const Tensor& centred, const Tensor& variance) {
    return rounded_like(
        affine(scaled_by_variance(centred, variance, epsilon), weight, bias, channels, laid), x);
  };
  if (use_global_stats.value_or(!training))
    return finish(wide - reshaped(running_mean, laid),
                  astype(real(reshaped(running_var, laid)), DType::float64));

  const Shape others =
      meta::listed_axes(meta::normalize_axes(std::nullopt, x.ndim()) ^ meta::AxisSet{1} << axis);
  const Tensor centre = mean(wide, others, true), centred = wide - centre,
               variance = mean_square(centred, others);
  Tensor result = finish(centred, variance);
  if (training && x.size() > 0) {
    const NoGrad no_grad;
    assign(running_mean,
           widened(running_mean) * momentum + reshaped(centre, channels) * (1 - momentum));
    assign(running_var,
           widened(running_var) * momentum + reshaped(variance, channels) * (1 - momentum));
  }
  return result;
}

}  // namespace argand::ops
