// The normal and uniform distributions, which shift and stretch a fixed one.
#include "ops/distributions/distribution.h"
#include "ops/flags.h"

namespace argand::distribution {
namespace {

// The least number of a dtype that is not under the bound.
Tensor rounded_up(const Tensor& bound, DType dtype) {
  const Tensor nearest = astype(bound, dtype, false);
  return where(less(nearest, bound), nextafter(nearest, HUGE_VAL), nearest);
}

}  // namespace

Normal::Normal(const Operand& loc, const Operand& scale) : Distribution("Normal", {loc, scale}) {
  finish();
}

void Normal::check() const {
  require(isfinite(parameters()[0]), parameters()[0], "the loc must be finite");
  ops::check_positive(parameters()[1], "scale");
}

Tensor Normal::draw_smoothly(const Shape& shape) const {
  const DType computed = detail::compute_dtype(dtype());
  const auto parameter = [&](size_t i) { return astype(parameters()[i], computed, false); };
  return randn(extended(shape), computed, device()) * parameter(1) + parameter(0);
}

Tensor Normal::wide_mean() const { return over_batch(wide(0)); }
Tensor Normal::wide_variance() const { return over_batch(square(wide(1))); }
Tensor Normal::wide_entropy() const { return over_batch(log(wide(1)) + (0.5 + log_root_two_pi)); }

Tensor Normal::wide_log_prob(const Tensor& value) const {
  const Tensor scale = wide(1);
  return square((value - wide(0)) / scale) * -0.5 - (log(scale) + log_root_two_pi);
}

Tensor Normal::wide_prob(const Tensor& value) const {
  Tensor density = exp(wide_log_prob(value));
  if (!density.requires_grad() || ops::usually(all(density))) return density;
  // Where the density is 0, the gradient of its logarithm may be infinite.
  const Tensor far = equal(density, 0);
  return where(far, 0, exp(wide_log_prob(where(far, wide(0), value))));
}

Tensor Normal::wide_kl(const Distribution& same_family) const {
  const auto& other = static_cast<const Normal&>(same_family);
  const Tensor scale = other.wide(1);
  const Tensor log_ratio = log(wide(1)) - log(scale);
  return (square((wide(0) - other.wide(0)) / scale) + (expm1(2 * log_ratio) - 2 * log_ratio)) * 0.5;
}

Uniform::Uniform(const Operand& low, const Operand& high) : Distribution("Uniform", {low, high}) {
  finish();
}

void Uniform::check() const {
  const Tensor width = wide(1) - wide(0);
  require(logical_and(greater(width, 0), isfinite(width)), width,
          "high - low must be positive and finite");
}

Tensor Uniform::draw_smoothly(const Shape& shape) const {
  const Tensor low = wide(0), high = wide(1);
  const Tensor exact = rand(extended(shape), float64, device()) * (high - low) + low;
  const Tensor lowest = rounded_up(low.detach(), dtype());
  const Tensor highest = nextafter(rounded_up(high.detach(), dtype()), -HUGE_VAL);
  const Tensor inside = maximum(minimum(exact.detach(), highest), lowest);
  // The value that rounds into the interval, with the exact one's gradient.
  return exact.requires_grad() ? inside + (exact - exact.detach()) : inside;
}

Tensor Uniform::wide_mean() const { return wide(0) * 0.5 + wide(1) * 0.5; }
Tensor Uniform::wide_variance() const { return square(wide(1) - wide(0)) / 12; }
Tensor Uniform::wide_entropy() const { return log(wide(1) - wide(0)); }

Tensor Uniform::wide_log_prob(const Tensor& value) const {
  const Tensor outside = logical_or(less(value, wide(0)), greater_equal(value, wide(1)));
  return where(isnan(value), value, where(outside, -HUGE_VAL, -wide_entropy()));
}

Tensor Uniform::wide_kl(const Distribution& same_family) const {
  const auto& other = static_cast<const Uniform&>(same_family);
  const Tensor outside = logical_or(less(wide(0), other.wide(0)), greater(wide(1), other.wide(1)));
  return where(outside, HUGE_VAL, other.wide_entropy() - wide_entropy());
}

}  // namespace argand::distribution
