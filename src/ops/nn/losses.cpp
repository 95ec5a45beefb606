#include <cmath>

#include "argand/arithmetic.h"
#include "argand/settings.h"
#include "core/levels.h"
#include "executor/execute.h"
#include "generated/meta.h"
#include "generated/operators.h"
#include "ops/arrays/arrays.h"
#include "ops/checks.h"
#include "ops/fused.h"
#include "ops/nn/losses.h"
#include "ops/precision.h"
#include "ops/ranges.h"
#include "ops/reductions.h"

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

// The loss whose terms are size_of(input - label), in at least 32 bits until the end.
Tensor distance_loss(const Tensor& input, const Tensor& label, const std::string& reduction,
                     plan::Term (*size_of)(const plan::Term&)) {
  check_label(input, label);
  const DType dtype = detail::real_dtype(input.dtype());
  plan::Program program;
  const plan::Term x = program.input(input);
  const Tensor losses =
      evaluate(program, size_of(x - program.input(label)), detail::compute_dtype(dtype));
  return astype(reduced(losses, reduction), dtype, false);
}

// Plain labels in the shape `kept`, checked, with class 0 and a weight of 0 for the ignored ones.
struct Labels {
  Labels(const Tensor& label, const Shape& kept, const Optional& weight, int64_t ignore_index,
         int64_t classes, DType dtype)
      : counted(reshaped(not_equal(label, ignore_index), kept)),
        chosen(where(counted, reshaped(label, kept), 0)) {
    check_indices(chosen, classes, "class");
    const detail::TrustedIndices checked;
    weights =
        weight ? where(counted,
                       reshaped(take(astype(*weight, dtype, false), flattened(chosen), 0), kept), 0)
               : astype(counted, dtype);
  }

  Tensor counted, chosen, weights;
};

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
  return distance_loss(input, label, reduction, squared_modulus);
}

Tensor l1_loss_composite(const Tensor& input, const Tensor& label, const std::string& reduction) {
  return distance_loss(input, label, reduction, [](const plan::Term& error) { return abs(error); });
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
  // A backend may have one kernel for all of that case.
  if (const detail::Value arguments[] = {input, label, detail::box(weight)};
      picks_one && !detail::levels.any && !(weight && is_on_tape(*weight)) &&
      kernel_accepts(op::_cross_entropy, arguments)) {
    const Tensor loss =
        _cross_entropy(input, reshaped(label, kept), weight, ignore_index, axis, reduction)[0];
    return reduction == "none" ? reshaped(loss, label.shape()) : loss;
  }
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
    const Labels labels(label, kept, weight, ignore_index, classes, dtype);
    const Tensor &counted = labels.counted, &chosen = labels.chosen;
    const detail::TrustedIndices checked;
    weights = labels.weights;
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

std::vector<Tensor> labelled_loss(const Tensor& x, const Tensor& label, const Optional& weight,
                                  int64_t ignore_index, int64_t axis,
                                  const std::string& reduction) {
  const DType dtype = meta::cross_entropy_meta(x, label, weight, axis, reduction)[1].dtype;
  const Labels labels(label, label.shape(), weight, ignore_index,
                      x.shape()[meta::normalize_axis(axis, x.ndim())], dtype);
  const Tensor losses = 0 - weighted(labels.weights, _log_likelihood(x, labels.chosen, axis));
  const Tensor total = reduction == "mean" ? sum(labels.weights) : ones({}, dtype, x.device());
  return {rounded_like(reduced(losses, reduction, labels.weights), x),
          where(equal(total, 0), 1, total)};
}

Tensor cross_entropy_backward_composite(const Optional& grad, const Tensor& x, const Tensor& label,
                                        const Optional& weight, const Tensor& divisor,
                                        int64_t ignore_index, int64_t axis) {
  meta::cross_entropy_backward_meta(grad, x, label, weight, divisor, axis);
  if (!grad) return zeros_like(x);
  const Labels labels(label, label.shape(), weight, ignore_index,
                      x.shape()[meta::normalize_axis(axis, x.ndim())], divisor.dtype());
  const Tensor seed =
      where(equal(labels.weights, 0), 0, 0 - widened(*grad) / divisor.detach() * labels.weights);
  return _log_likelihood_backward(seed, x, labels.chosen, axis);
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
  const Tensor losses =
      _logistic_loss(logit, label, pos_weight ? Operand(*pos_weight) : Operand(1));
  return reduced(weight ? weighted(*weight, losses) : losses, reduction);
}

}  // namespace argand::ops
