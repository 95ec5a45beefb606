// The losses beyond cross-entropy and the plain distances.
#include <bit>
#include <cmath>
#include <numbers>

#include "argand/arithmetic.h"
#include "ops/arrays/arrays.h"
#include "ops/checks.h"
#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/nn/losses.h"
#include "ops/precision.h"

namespace argand::ops {

namespace {

using plan::Program;
using plan::Term;

// loss(input, label) of each element, in one pass.
template <class Loss> Tensor reduced_terms(const Tensor& input, const Tensor& label,
                                           const std::string& reduction, const Loss& loss) {
  check_label(input, label);
  Program program;
  const Term x = program.input(input);
  return reduced(evaluate(program, loss(x, program.input(label), program), input.dtype()),
                 reduction);
}

// Whether each class along the last axis is the label, which has size 1 there.
Tensor is_class(const Tensor& label, int64_t classes) {
  return equal(astype(label, DType::int64, false), positions_like(label, classes));
}

int64_t count_classes(const Tensor& input) {
  if (input.ndim() != 2)
    fail<ValueError>("the input must be [rows, classes], but is ", input.shape());
  return input.shape()[1];
}

}  // namespace

Tensor nll_loss_composite(const Tensor& input, const Tensor& label,
                          const std::optional<Tensor>& weight, int64_t ignore_index,
                          const std::string& reduction) {
  if (input.ndim() < 2 || label.shape() != meta::replace_axes(input.shape(), 1, 1, {}))
    fail<ValueError>("the label ", label.shape(), " does not fit the input ", input.shape());
  const int64_t classes = input.shape()[1];
  if (weight && weight->shape() != Shape{classes})
    fail<ValueError>("the weight is ", weight->shape(), ", for ", classes, " classes");
  const Tensor counted = not_equal(label, ignore_index), chosen = where(counted, label, 0);
  check_indices(chosen, classes, "class");
  const Tensor picked = widened(squeeze(_gather(input, expand_dims(chosen, {1}), 1), {1}));
  const Tensor losses = where(counted, -picked, 0);
  const Tensor weights = weight ? where(counted, widened(take(*weight, chosen)), 0) : counted;
  return rounded_like(reduced(weight ? weights * losses : losses, reduction, weights), input);
}

Tensor binary_cross_entropy_composite(const Tensor& input, const Tensor& label,
                                      const std::optional<Tensor>& weight,
                                      const std::string& reduction) {
  check_label(input, label);
  // NaN passes, so that a loss scaler sees it.
  if (const Tensor wrong = logical_or(less(input, 0), greater(input, 1)); rarely(any(wrong)))
    fail<ValueError>("the input must be probabilities in [0, 1], but holds ",
                     first_where(input, wrong));
  const Tensor losses = _binary_cross_entropy(input, label);
  return reduced(weight ? losses * *weight : losses, reduction);
}

Tensor kl_div_composite(const Tensor& input, const Tensor& label, const std::string& reduction,
                        bool log_target) {
  const bool by_batch = reduction == "batchmean";
  const Tensor loss =
      reduced_terms(input, label, by_batch ? "sum" : reduction, [&](Term x, Term y, Program&) {
        // What has no chance costs nothing, even where the input is minus infinity.
        const Term never = log_target ? equal(y, -HUGE_VAL) : less_equal(y, 0);
        const Term safe = where(never, log_target ? 0 : 1, y), own = where(never, 0, x);
        return where(never, 0, log_target ? exp(safe) * (safe - own) : safe * (log(safe) - own));
      });
  return by_batch && input.ndim() > 0 ? loss / input.shape()[0] : loss;
}

Tensor smooth_l1_loss_composite(const Tensor& input, const Tensor& label,
                                const std::string& reduction, double delta, bool is_huber) {
  if (!(delta > 0)) fail<ValueError>("delta must be positive, but is ", delta);
  check_label(input, label);
  const Tensor error = input - label;
  const Tensor loss = reduced(
      is_complex(error.dtype()) ? _huber(error, delta) : _real_huber(error, delta), reduction);
  return is_huber ? loss : loss / delta;
}

Tensor margin_ranking_loss_composite(const Tensor& input, const Tensor& other, const Tensor& label,
                                     double margin, const std::string& reduction) {
  return reduced_terms(input - other, label, reduction,
                       [&](Term x, Term y, Program&) { return relu(margin - y * x); });
}

Tensor hinge_embedding_loss_composite(const Tensor& input, const Tensor& label, double margin,
                                      const std::string& reduction) {
  return reduced_terms(input, label.detach(), reduction, [&](Term x, Term y, Program&) {
    return where(equal(y, 1), x, where(equal(y, -1), relu(margin - x), 0));
  });
}

Tensor cosine_embedding_loss_composite(const Tensor& input1, const Tensor& input2,
                                       const Tensor& label, double margin,
                                       const std::string& reduction) {
  const Tensor cosine = real(cosine_similarity(input1, input2, -1, 1e-11));
  const Tensor sign = real(label.detach());
  return reduced_terms(cosine.ndim() == 0 ? reshaped(cosine, label.shape()) : cosine, sign,
                       reduction, [&](Term x, Term y, Program&) {
                         return where(equal(y, 1), 1 - x, where(equal(y, -1), relu(x - margin), 0));
                       });
}

Tensor triplet_margin_loss_composite(const Tensor& input, const Tensor& positive,
                                     const Tensor& negative, double margin, double p,
                                     double epsilon, bool swap, const std::string& reduction) {
  Tensor far = pairwise_distance(input, negative, p, epsilon);
  if (swap) far = minimum(far, pairwise_distance(positive, negative, p, epsilon));
  return reduced(relu(pairwise_distance(input, positive, p, epsilon) - far + margin), reduction);
}

Tensor soft_margin_loss_composite(const Tensor& input, const Tensor& label,
                                  const std::string& reduction) {
  return reduced_terms(input, label, reduction,
                       [](Term x, Term y, Program&) { return softplus(-(x * y), 1, HUGE_VAL); });
}

Tensor multi_label_soft_margin_loss_composite(const Tensor& input, const Tensor& label,
                                              const std::optional<Tensor>& weight,
                                              const std::string& reduction) {
  return reduced(mean(binary_cross_entropy_with_logits(input, label, weight, "none"), Shape{-1}),
                 reduction);
}

Tensor multi_margin_loss_composite(const Tensor& input, const Tensor& label, int64_t p,
                                   double margin, const std::optional<Tensor>& weight,
                                   const std::string& reduction) {
  const int64_t classes = count_classes(input);
  if (p != 1 && p != 2) fail<ValueError>("p is 1 or 2, not ", p);
  if (label.size() != input.shape()[0] || (weight && weight->shape() != Shape{classes}))
    fail<ValueError>("the label ", label.shape(), " or the weight does not fit the input ",
                     input.shape());
  check_indices(label, classes, "class");
  const Tensor column = laid_along(label, 0, 2);
  const Tensor excess = relu(input - (take_along_axis(input, column, 1) - margin));
  const Tensor losses =
      mean(where(is_class(column, classes), 0, p == 1 ? excess : square(excess)), Shape{1});
  return reduced(weight ? losses * take(*weight, flattened(label)) : losses, reduction);
}

Tensor multi_label_margin_loss_composite(const Tensor& input, const Tensor& label,
                                         const std::string& reduction) {
  const int64_t classes = count_classes(input);
  if (label.shape() != input.shape())
    fail<ValueError>("the label ", label.shape(), " does not fit the input ", input.shape());
  const Tensor is_listed = equal(cumulative_sum(equal(label, -1), 1, DType::int64), 0);
  const Tensor chosen = where(is_listed, label, 0);
  check_indices(chosen, classes, "class");
  const Tensor is_other = equal(
      _scatter_add(zeros_like(label, DType::int64), chosen, astype(is_listed, DType::int64), 1), 0);
  const Tensor excess =
      relu(expand_dims(input + 1, {1}) - expand_dims(take_along_axis(input, chosen, 1), {2}));
  const Tensor counts = logical_and(expand_dims(is_listed, {2}), expand_dims(is_other, {1}));
  return reduced(sum(where(counts, excess, 0), Shape{1, 2}) / classes, reduction);
}

Tensor poisson_nll_loss_composite(const Tensor& input, const Tensor& label, bool log_input,
                                  bool full, double epsilon, const std::string& reduction) {
  return reduced_terms(input, label, reduction, [&](Term x, Term y, Program&) {
    const Term loss = log_input ? exp(x) - y * x : x - y * log(x + epsilon);
    if (!full) return loss;
    const Term large = where(greater(y, 1), y, 1);
    return loss + where(greater(y, 1),
                        large * log(large) - large + 0.5 * log(2 * std::numbers::pi * large), 0);
  });
}

Tensor gaussian_nll_loss_composite(const Tensor& input, const Tensor& label, const Tensor& variance,
                                   bool full, double epsilon, const std::string& reduction) {
  const bool is_shared =
      input.ndim() > 0 &&
      variance.shape() == meta::replace_axes(input.shape(), input.ndim() - 1, 1, {});
  const Tensor given = is_shared ? expand_dims(variance, {-1}) : variance, plain = given.detach();
  meta::check_broadcasts_to(given.shape(), input.shape());
  if (const Tensor wrong = less(plain, 0); rarely(any(wrong)))
    fail<ValueError>("the variance must not be negative, but holds ", first_where(plain, wrong));
  // A variance under epsilon still gets the gradient that brings it back.
  const Tensor raised = given + relu(epsilon - plain);
  return reduced_terms(input, label, reduction, [&](Term x, Term y, Program& program) {
    const Term v = program.input(raised);
    return 0.5 * (log(v) + square(x - y) / v + (full ? std::log(2 * std::numbers::pi) : 0));
  });
}

Tensor sigmoid_focal_loss_composite(const Tensor& logit, const Tensor& label,
                                    const std::optional<Tensor>& normalizer, double alpha,
                                    double gamma, const std::string& reduction) {
  if (normalizer && normalizer->size() != 1)
    fail<ValueError>("the normalizer must be one number, but is ", normalizer->shape());
  const Tensor entropy = binary_cross_entropy_with_logits(logit, label, std::nullopt, "none");
  const Tensor loss = reduced_terms(logit, label, reduction, [&](Term x, Term y, Program& program) {
    const Term miss = y * sigmoid(-x) + (1 - y) * sigmoid(x);
    return program.input(entropy) * (alpha * y + (1 - alpha) * (1 - y)) * pow(miss, gamma);
  });
  return normalizer ? loss / _reshape(*normalizer, {}) : loss;
}

Tensor dice_loss_composite(const Tensor& input, const Tensor& label, double epsilon) {
  const int64_t last = input.ndim() - 1;
  if (last < 1 || label.shape() != meta::replace_axes(input.shape(), last, 1, {1}))
    fail<ValueError>("the label ", label.shape(), " does not fit the input ", input.shape());
  check_indices(label, input.shape()[last], "class");
  const Tensor hits = flatten(take_along_axis(input, label, last), 1, -1);
  const Tensor totals =
      sum(flatten(input, 1, -1), Shape{1}) + (static_cast<double>(hits.shape()[1]) + epsilon);
  return mean(1 - sum(hits, Shape{1}) * 2 / totals);
}

Tensor hsigmoid_loss_composite(const Tensor& input, const Tensor& label, int64_t num_classes,
                               const Tensor& weight, const std::optional<Tensor>& bias,
                               const std::optional<Tensor>& path_table,
                               const std::optional<Tensor>& path_code) {
  const int64_t features = count_classes(input), rows = input.shape()[0];
  if (weight.ndim() != 2 || weight.shape()[1] != features || label.size() != rows ||
      (bias && bias->size() != weight.shape()[0]))
    fail<ValueError>("the label ", label.shape(), ", the weight ", weight.shape(),
                     " or the bias does not fit the input ", input.shape());
  Tensor nodes, turns;
  if (path_table || path_code) {
    if (!path_table || !path_code || path_table->ndim() != 2 || path_table->shape()[0] != rows ||
        path_code->shape() != path_table->shape())
      fail<ValueError>("path_table and path_code must both be matrices of ", rows, " rows");
    nodes = astype(*path_table, DType::int64, false), turns = not_equal(*path_code, 0);
  } else {
    if (num_classes < 2 || num_classes - 1 > weight.shape()[0])
      fail<ValueError>("num_classes is ", num_classes, ", for a weight of ", weight.shape());
    check_indices(label, num_classes, "class");
    // As in a heap, whose leaves follow its inner nodes.
    const Tensor leaves = laid_along(astype(label, DType::int64, false), 0, 2) + num_classes;
    const Tensor above = bitwise_right_shift(
        leaves, positions_like(label, std::bit_width(uint64_t(num_classes - 1))));
    nodes = bitwise_right_shift(above, 1) - 1, turns = not_equal(bitwise_and(above, 1), 0);
  }
  const Tensor is_on_path = equal(cumulative_sum(less(nodes, 0), 1, DType::int64), 0);
  nodes = where(is_on_path, nodes, 0);
  Tensor logits = vecdot(take(weight, nodes, 0), expand_dims(input, {1}));
  if (bias) logits = logits + take(flattened(*bias), nodes);
  return sum(where(is_on_path, softplus(where(turns, -logits, logits), 1, HUGE_VAL), 0), Shape{1},
             std::nullopt, true);
}

Tensor npair_loss_composite(const Tensor& anchor, const Tensor& positive, const Tensor& labels,
                            double l2_reg) {
  if (anchor.ndim() != 2 || anchor.size() == 0 || positive.shape() != anchor.shape() ||
      labels.size() != anchor.shape()[0])
    fail<ValueError>("anchor ", anchor.shape(), ", positive ", positive.shape(), " and labels ",
                     labels.shape(), " must have the same rows, and some elements");
  const Tensor products = real(matmul(anchor, matrix_transpose(conj(positive))));
  const Tensor pairs =
      astype(equal(laid_along(labels, 0, 2), laid_along(labels, 1, 2)), products.dtype());
  const Tensor losses = cross_entropy(products, pairs / sum(pairs, Shape{1}, std::nullopt, true),
                                      std::nullopt, -100, "mean", true);
  return losses + mean(real(vecdot(anchor, anchor) + vecdot(positive, positive))) * (l2_reg / 4);
}

Tensor margin_cross_entropy_composite(const Tensor& logits, const Tensor& label, double margin1,
                                      double margin2, double margin3, double scale,
                                      const std::string& reduction) {
  const int64_t classes = count_classes(logits);
  if (label.size() != logits.shape()[0])
    fail<ValueError>("the label ", label.shape(), " does not fit the logits ", logits.shape());
  check_indices(label, classes, "class");
  const Tensor column = laid_along(label, 0, 2);
  Tensor own = take_along_axis(logits, column, 1);
  // Without an angular margin, a cosine of 1 has a gradient.
  if (margin1 != 1 || margin2 != 0) own = cos(acos(own) * margin1 + margin2);
  return cross_entropy(put_along_axis(logits, column, own - margin3, 1) * scale, column,
                       std::nullopt, -100, reduction);
}

std::vector<Tensor> class_center_sample_composite(const Tensor& label, int64_t num_classes,
                                                  int64_t num_samples) {
  if (label.ndim() != 1) fail<ValueError>("the label must be a vector, but is ", label.shape());
  if (num_samples < 1 || num_samples > num_classes)
    fail<ValueError>("num_samples is ", num_samples, ", among ", num_classes, " classes");
  check_indices(label, num_classes, "class");
  const Tensor is_used =
      index_fill(zeros({num_classes}, DType::boolean, label.device()), label, 0, true);
  const Tensor order =
      argsort(where(is_used, -1, rand({num_classes}, DType::float64, label.device())));
  const int64_t count = std::max(num_samples, _true_positions(is_used).size());
  const Tensor places = cumulative_sum(is_used, 0, DType::int64) - 1;
  return {astype(take(places, label), label.dtype(), false),
          astype(narrowed(order, 0, 0, count), label.dtype())};
}

}  // namespace argand::ops
