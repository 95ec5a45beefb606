#include <cmath>

#include "argand/arithmetic.h"
#include "ops/arrays.h"
#include "ops/checks.h"
#include "ops/precision.h"

namespace argand::ops {

namespace {

using Optional = std::optional<Tensor>;

// With `weights`, the mean is over their sum, and 0 if that is.
Tensor reduced(const Tensor& losses, const std::string& reduction, const Tensor& weights = {}) {
  if (reduction == "none") return losses;
  if (reduction == "sum") return sum(losses);
  if (reduction != "mean")
    fail<ValueError>("the reduction is 'mean', 'sum' or 'none', not '", reduction, "'");
  if (!weights.defined()) return mean(losses);
  const Tensor total = sum(weights);
  return sum(losses) / where(equal(total, 0), 1, total);
}

// Two shapes that each broadcast, such as [n] and [n, 1], would compare every pair.
void check_label(const Tensor& input, const Tensor& label) {
  if (!meta::broadcasts_to(label.shape(), input.shape()))
    fail<ValueError>("the label ", label.shape(), " does not fit the input ", input.shape());
}

// The sum of shares times logarithms along an axis. A share of 0 ignores a logarithm of -inf.
Tensor weighted_sum(const Tensor& shares, const Tensor& logarithms, int64_t axis) {
  return sum(shares * where(logical_and(equal(shares, 0), isinf(logarithms)), 0, logarithms),
             Shape{axis}, std::nullopt, true);
}

}  // namespace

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
  const Tensor logarithms = use_softmax ? log_softmax(widened(input), axis) : log(widened(input));
  const DType dtype = logarithms.dtype();

  Tensor losses, weights;
  if (soft_label) {
    const Tensor shares = astype(label, dtype, false);
    losses = weighted_sum(shares, logarithms, axis);
    if (weight)
      weights = sum(shares * laid_along(astype(*weight, dtype, false), axis, input.ndim()),
                    Shape{axis}, std::nullopt, true);
  } else {
    const Tensor counted = reshaped(not_equal(label, ignore_index), kept);
    const Tensor chosen = where(counted, reshaped(label, kept), 0);
    check_indices(chosen, classes, "class");
    losses = where(counted, take_along_axis(logarithms, chosen, axis), 0);
    weights =
        weight ? where(counted,
                       reshaped(take(astype(*weight, dtype, false), flattened(chosen), 0), kept), 0)
               : astype(counted, dtype);
  }
  if (label_smoothing > 0) {
    const Tensor uniform = mean(logarithms, Shape{axis}, true);
    losses = losses * (1 - label_smoothing) +
             (weights.defined() ? where(equal(weights, 0), 0, uniform) : uniform) * label_smoothing;
  }
  losses = 0 - (weights.defined() && weight ? losses * weights : losses);
  return rounded_like(
      reduced(label.ndim() < input.ndim() ? reshaped(losses, dropped) : losses, reduction, weights),
      input);
}

Tensor binary_cross_entropy_with_logits_composite(const Tensor& logit, const Tensor& label,
                                                  const Optional& weight,
                                                  const std::string& reduction,
                                                  const Optional& pos_weight) {
  check_label(logit, label);
  const auto term = [](const Tensor& share, const Tensor& x) {
    return share * softplus(where(logical_and(equal(share, 0), isinf(x)), 0, x), 1, HUGE_VAL);
  };
  const Tensor losses =
      term(pos_weight ? label * *pos_weight : label, -logit) + term(1 - label, logit);
  return reduced(weight ? losses * *weight : losses, reduction);
}

}  // namespace argand::ops
