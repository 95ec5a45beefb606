// The Dirichlet distribution. The closed forms get their arguments in float64.
#include "argand/arithmetic.h"
#include "argand/distribution.h"
#include "core/fail.h"
#include "generated/composites.h"
#include "generated/meta.h"
#include "ops/checks.h"

namespace argand {
namespace ops {
namespace {

Tensor over_classes(const Tensor& x, bool keepdims = false) {
  return sum(x, Shape{-1}, std::nullopt, keepdims);
}

// The logarithm of the multivariate beta function.
Tensor log_beta(const Tensor& concentration) {
  return over_classes(lgamma(concentration)) - lgamma(over_classes(concentration));
}

// E[log x] for each class.
Tensor mean_log(const Tensor& concentration) {
  return digamma(concentration) - digamma(over_classes(concentration, true));
}

void check_classes(const Tensor& concentration, const Tensor& other, const char* name) {
  if (other.ndim() == 0 || other.shape().back() != concentration.shape().back()) {
    detail::fail<ValueError>("the numbers of classes differ: the concentration is ",
                             concentration.shape(), ", ", name, " is ", other.shape());
  }
}

}  // namespace

Tensor sample_dirichlet_composite(const Tensor& concentration, const Shape& shape) {
  meta::dirichlet_meta(concentration, shape);
  check_positive(concentration, "concentration");
  return _dirichlet(concentration, shape);
}

Tensor dirichlet_mean_composite(const Tensor& concentration) {
  return concentration / over_classes(concentration, true);
}

Tensor dirichlet_variance_composite(const Tensor& concentration) {
  // The other classes are summed apart: the total less this one would cancel when it dominates.
  const auto before = [](const Tensor& x) { return _shifted(_running_sum(x, -1), -1, 0); };
  const Tensor others = before(concentration) + _reversed(before(_reversed(concentration, -1)), -1);
  const Tensor total = over_classes(concentration, true);
  return concentration / total * (others / total) / (total + 1);
}

Tensor dirichlet_entropy_composite(const Tensor& concentration) {
  return log_beta(concentration) - over_classes((concentration - 1) * mean_log(concentration));
}

Tensor dirichlet_density_composite(const Tensor& concentration, const Tensor& value,
                                   bool logarithm) {
  check_classes(concentration, value, "the value");
  const Tensor log_density =
      over_classes(xlogy(concentration - 1, value)) - log_beta(concentration);
  return logarithm ? log_density : exp(log_density);
}

Tensor dirichlet_kl_composite(const Tensor& p, const Tensor& q) {
  check_classes(p, q, "the other");
  const Tensor divergence = log_beta(q) - log_beta(p) + over_classes((p - q) * mean_log(p));
  // Rounding may leave it just under zero. The correction is a constant, so gradients are kept.
  return divergence - minimum(divergence.detach(), 0);
}

}  // namespace ops

namespace distribution {

using detail::as_operator;

Dirichlet::Dirichlet(Tensor concentration) : concentration_(std::move(concentration)) {
  // Drawing nothing checks the arguments, and gives the dtype of the samples.
  const DType dtype =
      as_operator("Dirichlet", [&] { return _sample_dirichlet(concentration_, {0}).dtype(); });
  concentration_ = astype(concentration_, dtype, false);
}

Tensor Dirichlet::sample(const Shape& shape) const {
  return as_operator("Dirichlet.sample", [&] { return _sample_dirichlet(concentration_, shape); });
}

Tensor Dirichlet::mean() const { return _dirichlet_mean(concentration_); }
Tensor Dirichlet::variance() const { return _dirichlet_variance(concentration_); }
Tensor Dirichlet::entropy() const { return _dirichlet_entropy(concentration_); }

Tensor Dirichlet::log_prob(const Tensor& value) const {
  return as_operator("Dirichlet.log_prob",
                     [&] { return _dirichlet_density(concentration_, value, true); });
}

Tensor Dirichlet::prob(const Tensor& value) const {
  return as_operator("Dirichlet.prob",
                     [&] { return _dirichlet_density(concentration_, value, false); });
}

Tensor Dirichlet::kl_divergence(const Dirichlet& other) const {
  return as_operator("kl_divergence",
                     [&] { return _dirichlet_kl(concentration_, other.concentration_); });
}

}  // namespace distribution
}  // namespace argand
