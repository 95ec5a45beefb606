// The distributions that are made of gamma numbers. Their differentiable samples stay in log space,
// where a small concentration does not underflow and take its gradient with it.
#include "generated/meta.h"
#include "ops/distribution.h"

namespace argand::distribution {
namespace {

// The logarithm of the multivariate beta function.
Tensor log_beta(const Tensor& concentration) {
  return over_classes(lgamma(concentration)) - lgamma(over_classes(concentration));
}

// E[log x] for each class.
Tensor mean_log(const Tensor& concentration) {
  return digamma(concentration) - digamma(over_classes(concentration, true));
}

Tensor simplex_entropy(const Tensor& concentration) {
  return log_beta(concentration) - over_classes((concentration - 1) * mean_log(concentration));
}

Tensor simplex_kl(const Tensor& p, const Tensor& q) {
  return log_beta(q) - log_beta(p) + over_classes((p - q) * mean_log(p));
}

// Logarithms of gamma numbers, of which only the differences along the last axis are meaningful.
Tensor simplex_logits(const Tensor& concentration, const Shape& shape) {
  // Under 1e-290 every logarithm of a row could overflow. A sample is then a corner, whose chance
  // depends on the ratios alone.
  const Tensor lift = maximum(1e-290 / max(concentration.detach(), Shape{-1}, true), 1);
  return _log_gamma_samples(broadcast_to(concentration * lift, shape));
}

}  // namespace

Gamma::Gamma(const Operand& concentration, const Operand& rate)
    : Distribution("Gamma", {concentration, rate}) {
  finish();
}

void Gamma::check() const {
  ops::check_positive(parameters()[0], "concentration");
  ops::check_positive(parameters()[1], "rate");
}

Tensor Gamma::draw_smoothly(const Shape& shape) const {
  return exp(_log_gamma_samples(broadcast_to(wide(0), extended(shape))) - log(wide(1)));
}

Tensor Gamma::wide_mean() const { return wide(0) / wide(1); }
Tensor Gamma::wide_variance() const { return wide_mean() / wide(1); }

Tensor Gamma::wide_entropy() const {
  const Tensor a = wide(0);
  return a + lgamma(a) + (1 - a) * digamma(a) - log(wide(1));
}

Tensor Gamma::wide_log_prob(const Tensor& value) const {
  const Tensor a = wide(0), rate = wide(1);
  return on_support(logical_or(less(value, 0), isinf(value)), value, 1, [&](const Tensor& x) {
    return xlogy(a - 1, x) - rate * x + (a * log(rate) - lgamma(a));
  });
}

Tensor Gamma::wide_kl(const Distribution& same_family) const {
  const auto& other = static_cast<const Gamma&>(same_family);
  const Tensor a = wide(0), b = other.wide(0), rate = wide(1), other_rate = other.wide(1);
  return (a - b) * digamma(a) - (lgamma(a) - lgamma(b)) + b * (log(rate) - log(other_rate)) +
         a * ((other_rate - rate) / rate);
}

Beta::Beta(const Operand& alpha, const Operand& beta) : Distribution("Beta", {alpha, beta}) {
  finish();
}

void Beta::check() const {
  ops::check_positive(parameters()[0], "alpha");
  ops::check_positive(parameters()[1], "beta");
}

Tensor Beta::paired() const { return stack({over_batch(wide(0)), over_batch(wide(1))}, -1); }

Tensor Beta::draw_smoothly(const Shape& shape) const {
  Shape pairs = extended(shape);
  pairs.push_back(2);
  const std::vector<Tensor> logits = unstack(simplex_logits(paired(), pairs), -1);
  return sigmoid(logits[0] - logits[1]);
}

Tensor Beta::wide_mean() const { return wide(0) / (wide(0) + wide(1)); }

Tensor Beta::wide_variance() const {
  const Tensor a = wide(0), b = wide(1), total = a + b;
  return a / total * (b / total) / (total + 1);
}

Tensor Beta::wide_entropy() const { return simplex_entropy(paired()); }

Tensor Beta::wide_log_prob(const Tensor& value) const {
  return on_support(
      logical_or(less(value, 0), greater(value, 1)), value, 0.5, [&](const Tensor& x) {
        return xlogy(wide(0) - 1, x) + times_log_complement(wide(1) - 1, x) - log_beta(paired());
      });
}

Tensor Beta::wide_kl(const Distribution& same_family) const {
  return simplex_kl(paired(), static_cast<const Beta&>(same_family).paired());
}

Dirichlet::Dirichlet(const Tensor& concentration)
    : Distribution("Dirichlet", {concentration}, true) {
  finish({concentration.ndim() > 0 ? concentration.shape().back() : 0});
}

void Dirichlet::check() const {
  meta::dirichlet_meta(concentration(), {});
  ops::check_positive(concentration(), "concentration");
}

Tensor Dirichlet::draw(const Shape& shape) const { return _dirichlet(concentration(), shape); }

Tensor Dirichlet::draw_smoothly(const Shape& shape) const {
  return nn::functional::softmax(simplex_logits(wide(0), extended(shape)));
}

Tensor Dirichlet::wide_mean() const {
  const Tensor a = wide(0);
  return a / over_classes(a, true);
}

Tensor Dirichlet::wide_variance() const {
  // The other classes are summed apart: the total less this one would cancel when it dominates.
  const auto before = [](const Tensor& x) { return _shifted(_running_sum(x, -1), -1, 0); };
  const Tensor a = wide(0);
  const Tensor others = before(a) + _reversed(before(_reversed(a, -1)), -1);
  const Tensor total = over_classes(a, true);
  return a / total * (others / total) / (total + 1);
}

Tensor Dirichlet::wide_entropy() const { return simplex_entropy(wide(0)); }

Tensor Dirichlet::wide_log_prob(const Tensor& value) const {
  const Tensor a = wide(0);
  check_classes(a, "the concentration", value, "the value");
  return over_classes(xlogy(a - 1, value)) - log_beta(a);
}

Tensor Dirichlet::wide_kl(const Distribution& same_family) const {
  const Tensor p = wide(0), q = static_cast<const Dirichlet&>(same_family).wide(0);
  check_classes(p, "the concentration", q, "the other");
  return simplex_kl(p, q);
}

}  // namespace argand::distribution
