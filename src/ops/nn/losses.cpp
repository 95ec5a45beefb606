#include <cmath>

#include "argand/arithmetic.h"
#include "argand/settings.h"
#include "ops/arrays/arrays.h"
#include "ops/checks.h"
#include "ops/fused.h"
#include "ops/nn/losses.h"
#include "ops/precision.h"

namespace argand::ops {

namespace {

using Optional = std::optional<Tensor>;

// weights * terms, where a weight of 0 ignores a term that is infinite or NaN.
Tensor weighted(const Tensor& weights, const Tensor& terms) {
  return weights * where(logical_or(not_equal(weights, 0), isfinite(terms)), terms, 0);
}

// log(probabilities). One that is not `used` may be anything, and then has a gradient of 0.
Tensor log_where(const Tensor& used, const Tensor& probabilities) {
  return log(where(logical_or(used, greater(probabilities, 0)), probabilities, 1));
}

}  // namespace

Tensor reduced(const Tensor& losses, const std::string& reduction, const Tensor& weights) {
  if (reduction == "none") return losses;
  if (reduction == "sum") return sum(losses);
  if (reduction != "mean")
    fail<ValueError>("the reduction is 'mean', 'sum' or 'none', not '", reduction, "'");
  if (!weights.defined()) return mean(losses);
  const Tensor total = sum(weights);
  return sum(losses) / where(equal(total, 0), 1, total);
}

void check_label(const Tensor& input, const Tensor& label) {
  if (!meta::broadcasts_to(label.shape(), input.shape()))
    fail<ValueError>("the label ", label.shape(), " does not fit the input ", input.shape());
}

Tensor mse_loss_composite(const Tensor& input, const Tensor& label, const std::string& reduction) {
  check_label(input, label);
  const Tensor error = input - label;
  return reduced(
      is_complex(error.dtype()) ? square(real(error)) + square(imag(error)) : square(error),
      reduction);
}

Tensor l1_loss_composite(const Tensor& input, const Tensor& label, const std::string& reduction) {
  check_label(input, label);
  return reduced(abs(input - label), reduction);
}

Tensor cross_entropy_composite(const Tensor& input, const Tensor& label, const Optional& weight,
                               int64_t ignore_index, const std::string& reduction, bool soft_label,
                               int64_t axis, bool use_softmax, double label_smoothing) {
  axis = meta::normalize_axis(axis, input.ndim());
  const int64_t classes = input.shape()[axis];
  const Shape kept = meta::replace_axes(input.shape(), axis, 1, {1}),
              dropped = meta::replace_axes(input.shape(), axis, 1, {});
  if (!(label_smoothing >= 0 && label_smoothing <= 1))
    fail<ValueError>("label_smoothing must be in [0, 1], but is ", label_smoothing);
  if (soft_label ? label.shape() != input.shape()
                 : label.shape() != kept && label.shape() != dropped)
    fail<ValueError>("the label ", label.shape(), " does not fit the input ", input.shape());
  if (!soft_label && !is_integer(label.dtype()))
    fail<TypeError>("a label is an integer unless soft_label is set, but these are ",
                    label.dtype());
  if (weight && weight->shape() != Shape{classes})
    fail<ValueError>("the weight is ", weight->shape(), ", for ", classes, " classes");
  // Plain labels need one log-probability a row, so the others are never stored.
  const bool picks_one = use_softmax && !soft_label && label_smoothing == 0;
  Tensor values;
  if (!picks_one) values = use_softmax ? log_softmax(widened(input), axis) : widened(input);
  const DType dtype =
      detail::compute_dtype(is_inexact(input.dtype()) ? input.dtype() : get_default_dtype());
  const auto over_classes = [&](const Tensor& x) {
    return sum(x, Shape{axis}, std::nullopt, true);
  };

  Tensor losses, weights;
  if (soft_label) {
    const Tensor shares = astype(label, dtype, false);
    if (weight)
      weights =
          over_classes(shares * laid_along(astype(*weight, dtype, false), axis, input.ndim()));
    const auto used = [&] {
      return weight ? logical_and(not_equal(shares, 0), not_equal(weights, 0))
                    : not_equal(shares, 0);
    };
    losses = over_classes(weighted(shares, use_softmax ? values : log_where(used(), values)));
  } else {
    const Tensor counted = reshaped(not_equal(label, ignore_index), kept);
    const Tensor chosen = where(counted, reshaped(label, kept), 0);
    check_indices(chosen, classes, "class");
    weights =
        weight ? where(counted,
                       reshaped(take(astype(*weight, dtype, false), flattened(chosen), 0), kept), 0)
               : astype(counted, dtype);
    const Tensor picked =
        picks_one ? _log_likelihood(input, chosen, axis) : take_along_axis(values, chosen, axis);
    losses = where(counted, use_softmax ? picked : log_where(not_equal(weights, 0), picked), 0);
  }
  if (label_smoothing > 0) {
    const Tensor used =
        weights.defined() ? not_equal(weights, 0) : ones({}, DType::boolean, input.device());
    const Tensor uniform = mean(use_softmax ? values : log_where(used, values), Shape{axis}, true);
    const Tensor smooth = where(used, uniform, 0) * label_smoothing;
    losses = label_smoothing == 1 ? smooth : losses * (1 - label_smoothing) + smooth;
  }
  losses = 0 - (weight ? weighted(weights, losses) : losses);
  return rounded_like(
      reduced(label.ndim() < input.ndim() ? reshaped(losses, dropped) : losses, reduction, weights),
      input);
}

Tensor log_likelihood_composite(const Tensor& x, const Tensor& label, int64_t axis) {
  return take_along_axis(log_softmax(widened(x), axis), label, axis);
}

Tensor log_likelihood_backward_composite(const Tensor& grad, const Tensor& x, const Tensor& label,
                                         int64_t axis) {
  axis = meta::normalize_axis(axis, x.ndim());
  const Tensor classes = arange(x.shape()[axis], std::nullopt, 1, DType::int64, x.device());
  const Tensor chosen =
      equal(laid_along(classes, axis, x.ndim()), astype(label, DType::int64, false));
  return rounded_like(_log_softmax_backward(where(chosen, grad, 0), widened(x), Shape{axis}), x);
}

Tensor binary_cross_entropy_with_logits_composite(const Tensor& logit, const Tensor& label,
                                                  const Optional& weight,
                                                  const std::string& reduction,
                                                  const Optional& pos_weight) {
  check_label(logit, label);
  // softplus(x) and softplus(-x) are the positive and the negative part of x, plus one shared term.
  plan::Program program;
  const plan::Term x = program.input(logit), y = program.input(label);
  const plan::Term ones = pos_weight ? y * program.input(*pos_weight) : y, zeros = 1 - y;
  const plan::Term positive = greater(x, 0), share = where(positive, zeros, -ones);
  const plan::Term shared = softplus(where(positive, -x, x), 1, HUGE_VAL);
  const plan::Term part = where(logical_and(equal(share, 0), isinf(x)), 0, x);
  const Tensor losses = evaluate(program, share * part + (ones + zeros) * shared, logit.dtype());
  return reduced(weight ? weighted(*weight, losses) : losses, reduction);
}

}  // namespace argand::ops
