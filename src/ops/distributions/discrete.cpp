// The categorical and Bernoulli distributions.
#include "ops/distributions/distribution.h"
#include "ops/ranges.h"

namespace argand::distribution {
namespace {

using nn::functional::log_softmax;
using nn::functional::softmax;

// The mean of `terms` under these log-probabilities. An impossible class adds nothing, even an
// infinite term, and a possible one keeps an infinite term even if its probability underflows.
Tensor expectation(const Tensor& log_probs, const Tensor& terms) {
  const Tensor counted = where(equal(log_probs, -HUGE_VAL), 0, terms);
  const Tensor infinite = isinf(counted);
  return over_classes(
      where(infinite, counted.detach(), exp(log_probs) * where(infinite, 0, counted)));
}

Tensor positions_of(const Tensor& logits) {
  return arange(logits.shape().back(), std::nullopt, 1, float64, logits.device());
}

}  // namespace

Categorical::Categorical(const Tensor& logits) : Distribution("Categorical", {logits}, true) {
  finish();
}

void Categorical::check() const {
  const Tensor& logits = parameters()[0];
  if (logits.ndim() == 0 || logits.shape().back() == 0)
    fail<ValueError>("the logits need a last axis with at least one class, but are ",
                     logits.shape());
  const Tensor peaks = max(logits, Shape{-1});
  require(isfinite(peaks), peaks, "the largest logit of each row must be finite");
}

Tensor Categorical::draw(const Shape& shape) const {
  const Shape sizes = extended(shape);
  const Tensor rows = ops::reshaped(
      softmax(wide(0)), {detail::element_count(batch_shape()), parameters()[0].shape().back()});
  return reshape(matrix_transpose(multinomial(rows, detail::element_count(shape), true)), sizes);
}

Tensor Categorical::wide_mean() const {
  const Tensor logits = wide(0);
  return over_classes(softmax(logits) * positions_of(logits));
}

Tensor Categorical::wide_variance() const {
  const Tensor logits = wide(0);
  return over_classes(softmax(logits) *
                      square(positions_of(logits) - expand_dims(wide_mean(), {-1})));
}

Tensor Categorical::wide_entropy() const {
  const Tensor log_probs = log_softmax(wide(0));
  return expectation(log_probs, -log_probs);
}

Tensor Categorical::wide_log_prob(const Tensor& value) const {
  const Tensor log_probs = log_softmax(wide(0));
  const int64_t classes = log_probs.shape().back();
  meta::broadcast_shapes(batch_shape(), value.shape());
  const Tensor point = value.detach();
  require(equal(point, clip(floor(point), 0, classes - 1)), point,
          "the value must be a whole number in [0, " + std::to_string(classes) + ")");
  const Tensor rows = arange(0, log_probs.size(), classes, DType::int64, device());
  const Tensor places = ops::reshaped(rows, batch_shape()) + astype(point, DType::int64);
  return ops::reshaped(take(ops::flattened(log_probs), ops::flattened(places)), places.shape());
}

Tensor Categorical::wide_kl(const Distribution& same_family) const {
  const Tensor p = log_softmax(wide(0));
  const Tensor q = log_softmax(static_cast<const Categorical&>(same_family).wide(0));
  check_classes(p, "the logits", q, "the other");
  return expectation(p, p - q);
}

Bernoulli::Bernoulli(const Operand& probs) : Distribution("Bernoulli", {probs}) { finish(); }

void Bernoulli::check() const {
  const Tensor& p = parameters()[0];
  require(logical_and(greater_equal(p, 0), less_equal(p, 1)), p,
          "the probability must be in [0, 1]");
}

// 53 random bits, so that a tiny probability is not rounded up.
Tensor Bernoulli::draw(const Shape& shape) const {
  return astype(less(rand(extended(shape), float64, device()), wide(0)), dtype());
}

Tensor Bernoulli::wide_mean() const { return wide(0); }
Tensor Bernoulli::wide_variance() const { return wide(0) * (1 - wide(0)); }

Tensor Bernoulli::wide_entropy() const { return 0 - wide_log_prob(wide(0)); }

// A value between 0 and 1 gives minus the cross entropy.
Tensor Bernoulli::wide_log_prob(const Tensor& value) const {
  const Tensor p = wide(0);
  return on_support(logical_or(less(value, 0), greater(value, 1)), value, 0.5,
                    [&](const Tensor& x) { return xlogy(x, p) + times_log_complement(1 - x, p); });
}

Tensor Bernoulli::wide_prob(const Tensor& value) const {
  if (!ops::is_on_tape(parameters()[0]) && !ops::is_on_tape(value))
    return exp(wide_log_prob(value));
  // Unlike the exponential of a logarithm, powers have a gradient where the result is 0.
  const Tensor p = wide(0), outside = logical_or(less(value, 0), greater(value, 1));
  const Tensor x = where(outside, 0, value);
  return where(outside, 0, pow(p, x) * pow(1 - p, 1 - x));
}

Tensor Bernoulli::wide_kl(const Distribution& same_family) const {
  const Tensor p = wide(0);
  return wide_log_prob(p) - static_cast<const Bernoulli&>(same_family).wide_log_prob(p);
}

}  // namespace argand::distribution
