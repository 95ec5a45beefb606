// Normalisations. They compute in at least 32 bits, and the result has the precision of x whatever
// that of the weights. A complex variance is the mean squared modulus.
#include <cmath>

#include "argand/arithmetic.h"
#include "argand/autograd.h"
#include "core/levels.h"
#include "executor/execute.h"
#include "generated/meta.h"
#include "generated/operators.h"
#include "meta/windows.h"
#include "ops/arrays/arrays.h"
#include "ops/fused.h"
#include "ops/nn/images.h"
#include "ops/precision.h"
#include "ops/ranges.h"
#include "ops/reductions.h"

namespace argand::ops {

namespace {

using Optional = std::optional<Tensor>;

using plan::Program;
using plan::Term;

void check_epsilon(double epsilon) {
  if (!(epsilon >= 0)) fail<ValueError>("epsilon must not be negative, but is ", epsilon);
}

// The moments of x along some axes, in 64 bits, where narrower numbers have room for their squares
// and digits to spare for their mean. Numbers of 64 bits have neither, so they are first brought
// near 1 by a power of two, and their mean is held as the sum of two numbers.
class Moments {
 public:
  Moments(const Tensor& x, const Shape& axes, bool centred, double epsilon)
      : x_(x), along_(x.shape(), axes), wide_(detail::widest_dtype(x.dtype())) {
    const bool widest = x.dtype() == wide_ && x.size() > 0;
    if (widest) {
      // Numbers far below the root of epsilon need no more scaling than it does.
      const double least = epsilon > 0 ? std::logb(epsilon) / 2 : -HUGE_VAL;
      const Tensor exponent =
          clip(largest_exponent(x, axes), std::clamp(std::ceil(least), -1022., 1022.), 1022);
      factor_ = _ldexp(1, -exponent);
    }
    const auto deviations = [&](Program& program) { return deviation(program); };
    if (centred) centre_ = average(deviations, wide_);
    if (centred && widest) correction_ = average(deviations, wide_);
    variance_ = average([&](Program& program) { return squared_modulus(deviation(program)); },
                        DType::float64);
    if (!widest) {
      scale_ = slope_ = rsqrt(variance_ + epsilon);
      return;
    }
    // Where all the numbers are equal only epsilon is left, and scaled it might underflow.
    const Tensor lost = less(variance_ + epsilon * factor_ * factor_, moderate_range(wide_).low);
    const Tensor unit = where(logical_and(lost, equal(variance_, 0)), 1, factor_);
    scale_ = rsqrt(variance_ + epsilon * unit * unit);
    slope_ = scale_ * unit;
  }

  Term wide(Program& program, const Tensor& x) const {
    return program.convert(program.input(x), detail::widest_dtype(x.dtype()));
  }
  Term normalized(Program& program) const { return deviation(program) * program.input(scale_); }
  // 1 / sqrt(variance + epsilon).
  const Tensor& slope() const { return slope_; }

  // The mean along the axes of the term that `make` adds to a program.
  template <class Make> Tensor average(const Make& make, DType dtype) const {
    Program program;
    const Term term = make(program);
    return evaluate_sum(program, term, along_.axes(), along_.kept(), dtype) /
           static_cast<double>(along_.count());
  }

  Tensor mean() const {
    if (!centre_.defined()) return zeros(along_.kept(), wide_, x_.device());
    return factor_.defined() ? (centre_ + correction_) / factor_ : centre_;
  }
  Tensor variance() const { return factor_.defined() ? variance_ / factor_ / factor_ : variance_; }

 private:
  Term deviation(Program& program) const {
    Term z = wide(program, x_);
    if (factor_.defined()) z = z * program.input(factor_);
    if (centre_.defined()) z = z - program.input(centre_);
    return correction_.defined() ? z - program.input(correction_) : z;
  }

  Tensor x_;
  Along along_;
  DType wide_;
  Tensor factor_, centre_, correction_, variance_, scale_, slope_;
};

// A weight or a bias, which must fill `shape`, as it lies along x.
Optional laid_out(const Optional& given, const char* name, const Shape& shape, const Shape& laid) {
  if (!given) return given;
  if (given->shape() != shape && given->shape() != Shape{detail::element_count(shape)})
    fail<ValueError>("the ", name, " is ", given->shape(), ", not ", shape);
  return reshaped(*given, laid);
}

Tensor inexact_input(const Tensor& x) { return is_inexact(x.dtype()) ? x : widened(x); }

Shape last_axes(const Tensor& x, const Shape& shape) {
  const int64_t first = x.ndim() - std::ssize(shape);
  if (shape.empty() || first < 0 ||
      !std::equal(shape.begin(), shape.end(), x.shape().begin() + first))
    fail<ValueError>("x is ", x.shape(), ", which does not end in the normalized shape ", shape);
  return meta::listed_axes(((meta::AxisSet{1} << shape.size()) - 1) << first);
}

// If a real weight and bias have one dtype, their gradients come in it, which spares two casts.
std::vector<Tensor> normalized(const Tensor& x, const Optional& weight, const Optional& bias,
                               const Shape& axes, const Shape& laid, bool centred, double epsilon) {
  std::optional<DType> total;
  if (const Optional given = weight ? weight : bias;
      given && is_floating_point(x.dtype()) && is_floating_point(given->dtype()) &&
      bias.value_or(*given).dtype() == given->dtype())
    total = given->dtype();
  return _normalize(x, weight, bias, axes, laid, centred, epsilon, total);
}

Tensor normalized_rows(const Tensor& x, const Shape& shape, const Optional& weight,
                       const Optional& bias, bool centred, double epsilon) {
  const Shape axes = last_axes(x, shape);
  const Shape laid = meta::replace_axes(Shape(x.ndim(), 1), axes[0], std::ssize(shape), shape);
  check_epsilon(epsilon);
  return normalized(inexact_input(x), laid_out(weight, "weight", shape, laid),
                    laid_out(bias, "bias", shape, laid), axes, laid, centred, epsilon)[0];
}

}  // namespace

std::vector<Tensor> normalize_composite(const Tensor& x, const Optional& weight,
                                        const Optional& bias, const Shape& axes, const Shape& laid,
                                        bool centred, double epsilon) {
  const DType dtype = meta::normalize_meta(x, weight, bias, axes, laid, centred, epsilon)[0].dtype;
  const Moments moments(x, axes, centred, epsilon);
  Program program;
  Term y = moments.normalized(program);
  if (weight) y = y * program.input(*weight);
  if (bias) y = y + program.input(*bias);
  return {evaluate(program, y, dtype), moments.mean(), moments.variance()};
}

std::vector<Tensor> normalize_backward_composite(const Optional& grad, const Tensor& x,
                                                 const Optional& weight, const Shape& axes,
                                                 const Shape& laid, bool centred, double epsilon,
                                                 std::optional<DType> wanted) {
  const DType total =
      meta::normalize_backward_meta(grad, x, weight, axes, laid, centred, epsilon, wanted)[1].dtype;
  const Tensor seed = grad ? *grad : zeros(x.shape(), x.dtype(), x.device());
  const Moments moments(x, axes, centred, epsilon);
  // A program takes few inputs on a GPU, so the normalised numbers are stored.
  Program normalizing;
  const Tensor unit =
      evaluate(normalizing, moments.normalized(normalizing), detail::compute_dtype(x.dtype()));
  const auto pull = [&](Program& program) {
    Term term = moments.wide(program, seed);
    if (weight) term = term * conj(program.input(*weight));
    return is_complex(x.dtype()) ? term : real(term);
  };
  const Tensor aligned = moments.average(
      [&](Program& program) { return real(pull(program) * conj(program.input(unit))); },
      DType::float64);
  Program last;
  Term rest = pull(last);
  if (centred) rest = rest - last.input(moments.average(pull, detail::widest_dtype(x.dtype())));
  rest = (rest - last.input(unit) * last.input(aligned)) * last.input(moments.slope());

  const meta::AxisSet shared = meta::broadcast_axes(laid, x.shape());
  Program scaling, shifting;
  return {evaluate(last, rest, x.dtype()),
          evaluate_sum(scaling, moments.wide(scaling, seed) * conj(scaling.input(unit)), shared,
                       laid, total),
          evaluate_sum(shifting, moments.wide(shifting, seed), shared, laid, total)};
}

Tensor rescale_channels_composite(const Tensor& x, const Tensor& centre, const Tensor& scale,
                                  const Tensor& shift, int64_t axis) {
  const DType dtype = meta::rescale_channels_meta(x, centre, scale, shift, axis).dtype;
  Program program;
  const auto along = [&](const Tensor& given) {
    return program.input(laid_along(given, meta::normalize_axis(axis, x.ndim()), x.ndim()));
  };
  const Term wide = program.convert(program.input(x), detail::compute_dtype(x.dtype()));
  const Term centred = wide - along(centre), scaled = centred * along(scale);
  return evaluate(program, scaled + along(shift), dtype);
}

std::vector<Tensor> rescale_channels_backward_composite(const Tensor& grad, const Tensor& x,
                                                        const Tensor& centre, const Tensor& scale,
                                                        int64_t axis) {
  axis = meta::normalize_axis(axis, x.ndim());
  const meta::AxisSet others = meta::normalize_axes(std::nullopt, x.ndim()) ^ meta::AxisSet{1}
                                                                                  << axis;
  const auto total = [&](Program& program, const Term& term) {
    return evaluate_sum(program, term, others, centre.shape(), detail::widest_dtype(term.dtype()));
  };
  Program scaling, shifting;
  const Term wide = scaling.convert(scaling.input(x), detail::compute_dtype(x.dtype()));
  const Term centred = wide - scaling.input(laid_along(centre, axis, x.ndim()));
  const Tensor shifts = total(shifting, shifting.input(grad));
  return {-shifts * conj(scale), total(scaling, scaling.input(grad) * conj(centred)), shifts};
}

Tensor layer_norm_composite(const Tensor& x, const Shape& normalized_shape, const Optional& weight,
                            const Optional& bias, double epsilon) {
  return normalized_rows(x, normalized_shape, weight, bias, true, epsilon);
}

Tensor rms_norm_composite(const Tensor& x, const Shape& normalized_shape, const Optional& weight,
                          double epsilon) {
  return normalized_rows(x, normalized_shape, weight, std::nullopt, false, epsilon);
}

Tensor group_norm_composite(const Tensor& x, int64_t num_groups, double epsilon,
                            const Optional& weight, const Optional& bias,
                            const std::string& data_format) {
  const int64_t axis = channel_axis(x, data_format), channels = x.shape()[axis];
  if (num_groups < 1 || channels % num_groups != 0)
    fail<ValueError>(channels, " channels do not form ", num_groups, " groups");
  check_epsilon(epsilon);
  // Where a kernel takes weights that vary both within and between groups, one call does it all.
  const Shape grouped = meta::replace_axes(x.shape(), axis, 1, {num_groups, channels / num_groups}),
              laid = meta::replace_axes(Shape(x.ndim(), 1), axis, 1,
                                        {num_groups, channels / num_groups});
  const Shape axes = meta::listed_axes(meta::normalize_axes(std::nullopt, x.ndim() + 1) &
                                       ~(meta::AxisSet{1} << axis | 1));
  const Tensor split = _reshape(x, grouped);
  const Optional gains = laid_out(weight, "weight", {channels}, laid),
                 shifts = laid_out(bias, "bias", {channels}, laid);
  using detail::box;
  const detail::Value arguments[] = {split, box(gains), box(shifts), axes, laid};
  if (!detail::levels.any && kernel_accepts(op::_normalize, arguments))
    return _reshape(normalized(split, gains, shifts, axes, laid, true, epsilon)[0], x.shape());

  const Tensor first = moveaxis(weight || bias ? widened(x) : x, {axis}, {1});
  const int64_t each = meta::spanned_size(first.shape(), 1, x.ndim() - 1) / num_groups;
  const Tensor rows = _reshape(first, {x.shape()[0], num_groups, each});
  Tensor unit = moveaxis(
      _reshape(normalized_rows(rows, {each}, {}, {}, true, epsilon), first.shape()), {1}, {axis});
  if (!weight && !bias) return unit;
  const Tensor none = zeros({channels}, unit.dtype(), x.device());
  return rounded_like(_rescale_channels(unit, none, gains ? flattened(*gains) : ones_like(none),
                                        shifts ? flattened(*shifts) : none, axis),
                      x);
}

Tensor instance_norm_composite(const Tensor& x, const Optional& weight, const Optional& bias,
                               double eps, const std::string& data_format) {
  const int64_t channels = x.shape()[channel_axis(x, data_format)];
  return group_norm_composite(x, std::max<int64_t>(channels, 1), eps, weight, bias, data_format);
}

Tensor local_response_norm_composite(const Tensor& x, int64_t size, double alpha, double beta,
                                     double k, const std::string& data_format) {
  const int64_t axis = channel_axis(x, data_format), channels = x.shape()[axis];
  meta::for_each_axis({size}, 1, "size");
  Program squaring;
  const Tensor squares =
      evaluate(squaring, squared_modulus(squaring.input(x)), detail::real_dtype(x.dtype()));
  const Shape lines{meta::spanned_size(x.shape(), 0, axis), 1, channels,
                    meta::spanned_size(x.shape(), axis + 1, x.ndim() - axis - 1)};
  const Tensor means = x.size() == 0
                           ? squares
                           : avg_pool2d(_reshape(squares, lines), {size, 1}, Shape{1},
                                        Shape{size / 2, (size - 1) / 2, 0, 0}, false, false);
  Program program;
  const Term level = program.input(_reshape(means, x.shape())) * alpha + k;
  return evaluate(program, program.input(x) * pow(level, -beta), x.dtype());
}

Tensor batch_norm_composite(const Tensor& x, const Tensor& running_mean, const Tensor& running_var,
                            const Optional& weight, const Optional& bias, bool training,
                            double momentum, double epsilon, const std::string& data_format,
                            std::optional<bool> use_global_stats) {
  const int64_t axis = channel_axis(x, data_format);
  const Shape channels{x.shape()[axis]},
      laid = meta::replace_axes(Shape(x.ndim(), 1), axis, 1, channels);
  if (running_mean.shape() != channels || running_var.shape() != channels)
    fail<ValueError>("the running mean is ", running_mean.shape(), " and the variance ",
                     running_var.shape(), ", for ", channels[0], " channels");
  check_epsilon(epsilon);
  const Tensor input = inexact_input(x);
  if (use_global_stats.value_or(!training)) {
    const DType computed = detail::compute_dtype(input.dtype());
    Tensor scale = rsqrt(astype(real(running_var), DType::float64, false) + epsilon);
    if (const Optional gain = laid_out(weight, "weight", channels, channels)) scale = scale * *gain;
    scale = astype(
        scale,
        is_complex(scale.dtype()) ? detail::complex_dtype(computed) : detail::real_dtype(computed),
        false);
    const Optional shift = laid_out(bias, "bias", channels, channels);
    // The coefficients' gradients read x and the mean, which may be written to before they do.
    const bool saves =
        is_on_tape(scale) || is_on_tape(running_mean) || (shift && is_on_tape(*shift));
    return _rescale_channels(saves ? clone(input) : input,
                             saves ? clone(running_mean) : running_mean, scale,
                             shift ? *shift : zeros(channels, computed, x.device()), axis);
  }

  const Shape others =
      meta::listed_axes(meta::normalize_axes(std::nullopt, x.ndim()) ^ meta::AxisSet{1} << axis);
  const std::vector<Tensor> results =
      normalized(input, laid_out(weight, "weight", channels, laid),
                 laid_out(bias, "bias", channels, laid), others, laid, true, epsilon);
  const Tensor &centre = results[1], &variance = results[2];
  if (training && x.size() > 0) {
    const NoGrad no_grad;
    lerp_into(running_mean, reshaped(centre, channels), 1 - momentum);
    lerp_into(running_var, reshaped(variance, channels), 1 - momentum);
  }
  return results[0];
}

}  // namespace argand::ops
