// The samplers that are built from uniform, normal and gamma numbers.
#include <cfloat>
#include <cmath>

#include "argand/settings.h"
#include "meta/promotion.h"
#include "ops/arrays/arrays.h"
#include "ops/checks.h"
#include "ops/flags.h"
#include "ops/fused.h"

namespace argand::ops {

using plan::Program;
using plan::Term;

namespace {

void check_bounded(const Tensor& least, const Tensor& greatest, std::string_view name,
                   double high) {
  // The values are read only for the message.
  const Tensor fits = logical_and(less_equal(greatest, high), isfinite(greatest));
  if (usually(logical_and(greater_equal(least, 0), fits))) return;
  for (const double value : {least_element(least).real(), greatest_element(greatest).real()}) {
    if (value >= 0 && value <= std::min(high, DBL_MAX)) continue;
    if (std::isinf(high))
      fail<ValueError>(name, " must be finite and not negative, but holds ", value);
    fail<ValueError>(name, " must be in [0, ", high, "], but holds ", value);
  }
}

double rounded(const Scalar& number, DType dtype) {
  complex128 element{};
  number.write(dtype, &element);
  return Scalar::read(dtype, &element).real();
}

// Throws unless the dtype holds every integer from first to last.
void check_holds(DType dtype, __int128_t first, __int128_t last) {
  for (const __int128_t end : {first, last}) {
    const Scalar number = integer_scalar(end);
    meta::check_storable(number, dtype);
    if (is_integer(dtype)) continue;
    // If an odd number fits a float, so does every smaller one.
    const __int128_t odd = ((end < 0 ? -end : end) - 1) | 1;
    const bool fits = dtype == DType::boolean
                          ? end == 0 || end == 1
                          : odd >> 53 <= 0 && rounded(static_cast<double>(odd), dtype) ==
                                                  static_cast<double>(odd);
    if (!fits) fail<ValueError>(dtype, " does not hold every integer up to ", number);
  }
}

// The least number of a real dtype that is not under the bound.
Tensor at_least(double bound, DType dtype, std::optional<Device> device) {
  const Tensor nearest = full({}, bound, dtype, device);
  return rounded(bound, dtype) < bound ? nextafter(nearest, HUGE_VAL) : nearest;
}

}  // namespace

Tensor bounded_composite(const Tensor& x, const std::string& name, double high) {
  if (x.size() > 0) check_bounded(min(x), max(x), name, high);
  return clone(x);
}

Tensor uniform_composite(const Shape& shape, std::optional<DType> dtype, double min, double max,
                         int64_t seed, std::optional<Device> device) {
  const DType result = dtype.value_or(get_default_dtype());
  if (!is_inexact(result)) fail<TypeError>(result, " cannot hold a continuous distribution");
  const DType part = detail::real_dtype(result);
  if (!(min <= max) || !std::isfinite(rounded(min, part)) || !std::isfinite(rounded(max, part)))
    fail<ValueError>("[", min, ", ", max, ") is not a finite interval of ", part);
  Shape parts = shape;
  if (is_complex(result)) parts.push_back(2);
  const DType drawn = detail::compute_dtype(part);
  const Tensor lowest = at_least(min, part, device);
  const Tensor highest = maximum(nextafter(at_least(max, part, device), -HUGE_VAL), lowest);
  Program program;
  const Term unit =
      program.convert(program.input(seed == 0 ? rand(parts, drawn, device)
                                              : _seeded_rand(parts, drawn, seed, device)),
                      DType::float64);
  const Term value =
      std::isfinite(max - min) ? unit * (max - min) + min : unit * max + (1 - unit) * min;
  const Tensor samples =
      evaluate(program, _clip(value, program.input(lowest), program.input(highest)), part);
  return is_complex(result) ? _as_complex(samples) : samples;
}

Tensor normal_composite(const Operand& mean, const Operand& std,
                        const std::optional<Shape>& shape) {
  meta::CommonDType common;
  Shape sizes;
  std::optional<Device> device;
  for (const Operand* operand : {&mean, &std}) {
    if (const auto* tensor = std::get_if<Tensor>(&operand->value())) {
      common.add(tensor->dtype());
      device = tensor->device();
      sizes = meta::broadcast_shapes(sizes, tensor->shape());
    } else {
      common.add(std::get<Scalar>(operand->value()));
    }
  }
  if (shape) meta::check_broadcasts_to(sizes, *shape);
  const DType dtype = is_inexact(common.result()) ? common.result() : get_default_dtype();
  const DType wide = detail::compute_dtype(dtype);
  const auto* number = std::get_if<Scalar>(&std.value());
  const Tensor spread = _bounded(
      number ? full({}, *number, detail::real_dtype(wide), device) : std::get<Tensor>(std.value()),
      "std", HUGE_VAL);
  Program program;
  const Term noise = program.input(randn(shape.value_or(sizes), wide, device));
  return evaluate(program, noise * program.input(spread) + program.input(detail::box(mean)), dtype);
}

Tensor randint_composite(const Scalar& low, const std::optional<Scalar>& high, const Shape& shape,
                         std::optional<DType> dtype, std::optional<Device> device) {
  const Scalar start = high ? low : Scalar(0);
  const Scalar stop = high.value_or(low);
  if (is_inexact(start.dtype()) || is_inexact(stop.dtype()))
    fail<TypeError>("the bounds must be integers, but are ", start, " and ", stop);
  const __int128_t first = exact_integer(start);
  const __int128_t last = exact_integer(stop) - 1;
  if (first > last) fail<ValueError>("[", start, ", ", stop, ") holds no integer");
  const DType result = dtype.value_or(DType::int64);
  check_holds(result, first, last);
  Program program;
  const Term offset = program.input(_random_offsets(shape, integer_scalar(last - first), device));
  // The sum wraps to the right bits. Whatever is not of an integer dtype is within int64.
  return evaluate(program, program.convert(offset + static_cast<uint64_t>(first), DType::int64),
                  result);
}

Tensor randperm_composite(int64_t n, std::optional<DType> dtype, std::optional<Device> device) {
  if (n < 0) fail<ValueError>("n must not be negative, but is ", n);
  check_holds(dtype.value_or(DType::int64), 0, std::max<int64_t>(n - 1, 0));
  return astype(_permutation(n, device), dtype.value_or(DType::int64), false);
}

// 53 random bits, so that a tiny probability is not rounded up to 2^-24.
Tensor bernoulli_composite(const Tensor& x, std::optional<double> p) {
  const Tensor chance =
      _bounded(p ? full({}, *p, DType::float64, x.device()) : x, "the probability", 1);
  return astype(less(rand(x.shape(), DType::float64, x.device()), chance), x.dtype());
}

Tensor multinomial_composite(const Tensor& x, int64_t num_samples, bool replacement) {
  if (x.ndim() < 1 || x.ndim() > 2 || x.shape().back() == 0)
    fail<ValueError>("expected 1 or 2 axes and at least one class, but x is ", x.shape());
  if (num_samples < 0) fail<ValueError>("num_samples must not be negative, but is ", num_samples);
  const Shape shape = meta::replace_axes(x.shape(), x.ndim() - 1, 1, {num_samples});
  if (x.size() == 0) return empty(shape, DType::int64, x.device());
  const Tensor peaks = max(x, Shape{-1}, true);
  check_bounded(min(x), max(peaks), "each weight", HUGE_VAL);
  const Tensor positive = min(count_nonzero(replacement ? peaks : x, Shape{-1}));
  if (rarely(less(positive, replacement ? 1 : num_samples))) {
    fail<ValueError>("cannot draw ", num_samples, replacement ? " samples" : " distinct samples",
                     " from ", least_element(positive), " positive weights");
  }
  if (!replacement) {
    // The classes in the order in which their exponential clocks ring.
    Program program;
    const Term weight = program.convert(program.input(x), DType::float64);
    const Term wait = -log1p(-program.input(rand(x.shape(), DType::float64, x.device())));
    const Term key = where(equal(weight, 0), HUGE_VAL, log(wait) - log(weight));
    return _order(evaluate(program, key, DType::float64), num_samples, false);
  }
  // Only float64 weights can overflow or underflow a float64 sum.
  const Tensor totals =
      cumulative_sum(x.dtype() == DType::float64 ? divide(x, peaks) : x, -1, DType::float64);
  const Tensor total = narrowed(totals, x.ndim() - 1, -1, x.shape().back());
  return _search(totals, multiply(rand(shape, DType::float64, x.device()), total), true);
}

Tensor standard_gamma_composite(const Tensor& x) {
  check_positive(x, "shape parameter");
  return _gamma_samples(x);
}

Tensor standard_gamma_backward_composite(const Tensor& grad, const Tensor& x, const Tensor& out) {
  Program program;
  const Term shape = program.input(x);
  const Term sample = program.input(out);
  // A sample that underflowed to 0 stays there.
  const Term vanished = equal(sample, 0);
  const Term point = where(vanished, shape, sample);
  const Term slope = _gamma_quantile_derivative(shape, point) * point;
  return evaluate(program, where(vanished, 0, program.input(grad) * slope), x.dtype());
}

// A gamma number of shape a is one of shape a + 1 times u^(1 / a).
Tensor log_gamma_samples_composite(const Tensor& x) {
  Program program;
  const Term larger = program.input(_gamma_samples(add(x, 1)));
  const Term unit = program.input(rand(x.shape(), x.dtype(), x.device()));
  return evaluate(program, log(larger) + log1p(-unit) / program.input(x), x.dtype());
}

Tensor log_gamma_samples_backward_composite(const Tensor& grad, const Tensor& x,
                                            const Tensor& out) {
  Program program;
  const Term shape = program.input(x);
  const Term incoming = program.input(grad);
  const Term logarithm = program.input(out);
  // Below exp(-40) the distribution function is g^a / gamma(a + 1) to within rounding.
  const Term tiny = less(logarithm, -40);
  const Term point = exp(where(tiny, -40, logarithm));
  const Term slope = _gamma_quantile_derivative(shape, point);
  const Term result = incoming * where(tiny, (digamma(shape + 1) - logarithm) / shape, slope);
  // Where nothing depends on a sample, a slope that overflowed must not make NaN.
  return evaluate(program,
                  where(logical_and(equal(incoming, 0), logical_not(isfinite(result))), 0, result),
                  x.dtype());
}

}  // namespace argand::ops
