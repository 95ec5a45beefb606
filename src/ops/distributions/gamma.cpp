// The distributions that are made of gamma numbers. Their differentiable samples stay in log space,
// where a small concentration does not underflow and take its gradient with it.
#include <cfloat>

#include "generated/meta.h"
#include "ops/distributions/stirling.h"
#include "ops/flags.h"

namespace argand::distribution {
namespace {

Tensor has_large(const Tensor& concentration) { return any(is_large(concentration), Shape{-1}); }

// A factor that keeps concentrations from overflowing their total.
Tensor unit_for(const Tensor& total) {
  return where(isinf(total), 0x1p-64, ones({}, float64, total.device()));
}

// x, in which the class that has most of the concentration gets minus the sum of the others.
Tensor summing_to_zero(const Tensor& x, const Tensor& concentration) {
  const Tensor dominant = greater(concentration, over_classes(concentration, true) * 0.75);
  return where(dominant, -over_classes(where(dominant, 0, x), true), x);
}

// The logarithm of each class's share of the concentration.
Tensor log_shares(const Tensor& a) {
  const Tensor total = over_classes(a, true), dominant = greater(a, total * 0.75);
  const Tensor others = where(dominant, over_classes(where(dominant, 0, a), true), 0);
  return where(dominant, log1p(-others / total), log(a) - log(total));
}

// log_beta(a) less the sum of a log_shares(a).
Tensor log_beta_remainder(const Tensor& a) {
  const auto remainder = [](const Tensor& x) { return lgamma_remainder(x) - log(x) * 0.5; };
  return over_classes(remainder(a)) - remainder(over_classes(a));
}

// The logarithm of the multivariate beta function, for concentrations that are not large.
Tensor plain_log_beta(const Tensor& a) { return over_classes(lgamma(a)) - lgamma(over_classes(a)); }

Tensor log_beta(const Tensor& a) {
  return by_size(
      has_large(a), [&] { return plain_log_beta(a); },
      [&] { return over_classes(a * log_shares(a)) + log_beta_remainder(a); });
}

// E[log x] for each class, and how far that lies under log_shares.
Tensor mean_log(const Tensor& a) { return digamma(a) - digamma(over_classes(a, true)); }
Tensor mean_log_shortfall(const Tensor& a) {
  return digamma_shortfall(a) - digamma_shortfall(over_classes(a, true));
}

Tensor simplex_entropy(const Tensor& a) {
  return by_size(
      has_large(a), [&] { return plain_log_beta(a) - over_classes((a - 1) * mean_log(a)); },
      [&] {
        return log_beta_remainder(a) +
               over_classes(log_shares(a) + (a - 1) * mean_log_shortfall(a));
      });
}

Tensor simplex_kl(const Tensor& p, const Tensor& q) {
  return by_size(
      logical_or(has_large(p), has_large(q)),
      [&] { return plain_log_beta(q) - plain_log_beta(p) + over_classes((p - q) * mean_log(p)); },
      [&] {
        const Tensor excess =
            summing_to_zero(p * (over_classes(q, true) / over_classes(p, true)) - q, q);
        return log_beta_remainder(q) - log_beta_remainder(p) +
               over_classes(deviance(q, excess, log_shares(p) - log_shares(q)) -
                            (p - q) * mean_log_shortfall(p));
      });
}

// For large concentrations, at a point with these logarithms that sums to 1. `excess` is the point
// times the total concentration, less the concentration.
Tensor simplex_log_density(const Tensor& a, const Tensor& logarithms, const Tensor& excess) {
  return -over_classes(deviance(a, excess, logarithms - log_shares(a)) + logarithms) -
         log_beta_remainder(a);
}

// A density where some of x, along the last axis, is 0: the product of x^(a - 1) and exp(rest).
// Unlike the exponential of its logarithm, this has a gradient there.
Tensor density_at_edge(const Tensor& a, const Tensor& x, const Tensor& rest) {
  const Tensor zero = equal(x, 0);
  const Tensor others = over_classes((a - 1) * log(where(greater(x, 0), x, 1))) + rest;
  // The limit keeps one factor finite where the other is 0.
  return prod(pow(where(zero, x, 1), a - 1), Shape{-1}) * exp(minimum(others, std::log(DBL_MAX)));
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
  return by_size(
             is_large(a), [&] { return a + lgamma(a) + (1 - a) * digamma(a); },
             [&] { return log(a) * 0.5 + lgamma_remainder(a) + (a - 1) * digamma_shortfall(a); }) -
         log(wide(1));
}

Tensor Gamma::wide_log_prob(const Tensor& value) const {
  const Tensor a = wide(0), rate = wide(1);
  return on_support(logical_or(less(value, 0), isinf(value)), value, 1, [&](const Tensor& x) {
    const auto plain = [&] { return xlogy(a - 1, x) - rate * x + (a * log(rate) - lgamma(a)); };
    return by_size(is_large(a), plain, [&] {
      const Tensor zero = equal(x, 0), inner = where(zero, 1, x), log_x = log(inner),
                   log_a = log(a);
      return where(zero, -HUGE_VAL,
                   log_a * 0.5 - lgamma_remainder(a) - log_x -
                       deviance(a, rate * inner - a, log(rate) + log_x - log_a));
    });
  });
}

Tensor Gamma::wide_prob(const Tensor& value) const {
  Tensor density = exp(wide_log_prob(value));
  if (!density.requires_grad()) return density;
  const Tensor edge = equal(value, 0);
  if (!ops::rarely(any(edge))) return density;
  const Tensor a = wide(0), rate = wide(1), x = where(edge, value, 1);
  return where(edge,
               density_at_edge(expand_dims(a, {-1}), expand_dims(x, {-1}),
                               a * log(rate) - lgamma(a) - rate * x),
               exp(wide_log_prob(where(edge, 1, value))));
}

Tensor Gamma::wide_kl(const Distribution& same_family) const {
  const auto& other = static_cast<const Gamma&>(same_family);
  const Tensor a = wide(0), b = other.wide(0), rate = wide(1), other_rate = other.wide(1);
  const Tensor log_rates = log(rate) - log(other_rate), change = (other_rate - rate) / rate;
  return by_size(
      logical_or(is_large(a), is_large(b)),
      [&] { return (a - b) * digamma(a) - (lgamma(a) - lgamma(b)) + b * log_rates + a * change; },
      [&] {
        const Tensor log_shapes = log(a) - log(b);
        const Tensor excess =
            where(less(abs(change), 0.5), (a - b) + a * change, a * (other_rate / rate) - b);
        return deviance(b, excess, log_shapes - log_rates) + log_shapes * 0.5 -
               (a - b) * digamma_shortfall(a) + (lgamma_remainder(b) - lgamma_remainder(a));
      });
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

Tensor Beta::wide_mean() const {
  const Tensor a = wide(0), b = wide(1), unit = unit_for(a + b);
  return a * unit / (a * unit + b * unit);
}

Tensor Beta::wide_variance() const {
  const Tensor a = wide(0), b = wide(1), total = a + b;
  return a / total * (b / total) / (total + 1);
}

Tensor Beta::wide_entropy() const { return simplex_entropy(paired()); }

Tensor Beta::wide_log_prob(const Tensor& value) const {
  return on_support(
      logical_or(less(value, 0), greater(value, 1)), value, 0.5, [&](const Tensor& x) {
        const Tensor a = wide(0), b = wide(1), both = paired();
        const Tensor powers = xlogy(a - 1, x) + times_log_complement(b - 1, x);
        const Tensor large = has_large(both);
        if (!ops::rarely(any(large))) return powers - plain_log_beta(both);
        const Tensor inside = logical_and(greater(x, 0), less(x, 1)), inner = where(inside, x, 0.5);
        const Tensor excess = b * inner - a * (1 - inner);
        return where(logical_and(large, inside),
                     simplex_log_density(both, stack({log(inner), log1p(-inner)}, -1),
                                         stack({excess, -excess}, -1)),
                     powers - log_beta(both));
      });
}

Tensor Beta::wide_prob(const Tensor& value) const {
  Tensor density = exp(wide_log_prob(value));
  if (!density.requires_grad()) return density;
  const Tensor edge = logical_or(equal(value, 0), equal(value, 1));
  if (!ops::rarely(any(edge))) return density;
  const Tensor x = where(edge, value, 0.5);
  return where(edge, density_at_edge(paired(), stack({x, 1 - x}, -1), -log_beta(paired())),
               exp(wide_log_prob(where(edge, 0.5, value))));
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
  const Tensor scaled = a * unit_for(over_classes(a, true));
  return scaled / over_classes(scaled, true);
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
  const Tensor powers = over_classes(xlogy(a - 1, value)), large = has_large(a);
  if (!ops::rarely(any(large))) return powers - plain_log_beta(a);
  const Tensor inside = all(logical_and(greater(value, 0), isfinite(value)), Shape{-1}, true);
  const Tensor x = where(inside, value, 1), total = over_classes(a, true);
  // A rounded point need not sum to 1.
  const Tensor surplus = squeeze(total, {-1}) * (over_classes(x) - 1);
  return where(logical_and(large, squeeze(inside, {-1})),
               simplex_log_density(a, log(x), total * x - a) + surplus, powers - log_beta(a));
}

Tensor Dirichlet::wide_prob(const Tensor& value) const {
  Tensor density = exp(wide_log_prob(value));
  if (!density.requires_grad()) return density;
  const Tensor edge = any(equal(value, 0), Shape{-1}, true);
  if (!ops::rarely(any(edge))) return density;
  const Tensor a = wide(0);
  const double centre = 1 / static_cast<double>(a.shape().back());
  return where(squeeze(edge, {-1}), density_at_edge(a, where(edge, value, centre), -log_beta(a)),
               exp(wide_log_prob(where(edge, centre, value))));
}

Tensor Dirichlet::wide_kl(const Distribution& same_family) const {
  const Tensor p = wide(0), q = static_cast<const Dirichlet&>(same_family).wide(0);
  check_classes(p, "the concentration", q, "the other");
  return simplex_kl(p, q);
}

}  // namespace argand::distribution
