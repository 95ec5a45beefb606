// The losses beyond cross-entropy and the plain distances.
#include <cmath>
#include <numbers>

#include "argand/arithmetic.h"
#include "ops/arrays/arrays.h"
#include "ops/checks.h"
#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/nn/losses.h"

namespace argand::ops {

namespace {

using plan::Program;
using plan::Term;

// loss(input, label) of each element, in one pass.
template <class Loss>
Tensor reduced_terms(const Tensor& input, const Tensor& label, const std::string& reduction, const Loss& loss) {
  check_label(input, label);
  Program program;
  const Term x = program.input(input);
  return reduced(evaluate(program, loss(x, program.input(label), program), input.dtype()), reduction);
}

// Whether each class along the last axis is the label, which has size 1 there.
Tensor is_class(const Tensor& label, int64_t classes) {
  return equal(astype(label, DType::int64, false), positions_like(label, classes));
}

int64_t count_classes(const Tensor& input) {
  if (input.ndim() != 2) fail<ValueError>("the input must be [rows, classes], but is ", input.shape());
  return input.shape()[1];
}

}  // namespace

Tensor nll_loss_composite(const Tensor& input, const Tensor& label, const std::optional<Tensor>& weight,
                          int64_t ignore_index, const std::string& reduction) {
  if (input.ndim() < 2 || label.shape() != meta::replace_axes(input.shape(), 1, 1, {}))
    fail<ValueError>("the label ", label.shape(), " does not fit the input ", input.shape());
  const int64_t classes = input.shape()[1];
  if (weight && weight->shape() != Shape{classes}) fail<ValueError>("the weight is ", weight->shape(), ", for ", classes, " classes");
  const Tensor counted = not_equal(label, ignore_index), chosen = where(counted, label, 0);
  check_indices(chosen, classes, "class");
  const Tensor weights = weight ? where(counted, take(*weight, chosen), 0) : astype(counted, input.dtype());
  const Tensor picked = squeeze(take_along_axis(input, expand_dims(chosen, {1}), 1), {1});
  return reduced(weights * where(counted, -picked, 0), reduction, weights);
}

Tensor binary_cross_entropy_composite(const Tensor& input, const Tensor& label, const std::optional<Tensor>& weight,
                                      const std::string& reduction) {
  check_label(input, label);
  if (input.size() > 0 && !usually(logical_and(greater_equal(min(input.detach()), 0), less_equal(max(input.detach()), 1)))) {
    const Tensor wrong = logical_not(equal(clip(input, 0, 1), input));
    fail<ValueError>("the input must be probabilities in [0, 1], but holds ", first_where(input, wrong));
  }
  const Tensor losses = _binary_cross_entropy(input, label);
  return reduced(weight ? losses * *weight : losses, reduction);
}

Tensor kl_div_composite(const Tensor& input, const Tensor& label, const std::string& reduction, bool log_target) {
  const bool by_batch = reduction == "batchmean";
  const Tensor loss = reduced_terms(input, label, by_batch ? "sum" : reduction, [&](Term x, Term y, Program&) {
    // What has no chance costs nothing, even where the input is minus infinity.
    const Term never = log_target ? equal(y, -HUGE_VAL) : less_equal(y, 0);
    const Term safe = where(never, log_target ? 0 : 1, y), own = where(never, 0, x);
    return where(never, 0, log_target ? exp(safe) * (safe - own) : safe * (log(safe) - own));
  });
  return by_batch && input.ndim() > 0 ? loss / input.shape()[0] : loss;
}

Tensor smooth_l1_loss_composite(const Tensor& input, const Tensor& label, const std::string& reduction, double delta, bool is_huber) {
  if (!(delta > 0)) fail<ValueError>("delta must be positive, but is ", delta);
  check_label(input, label);
  const Tensor loss = reduced(_huber(input - label, delta), reduction);
  return is_huber ? loss : loss / delta;
}

Tensor margin_ranking_loss_composite(const Tensor& input, const Tensor& other, const Tensor& label, double margin, const std::string& reduction) {
  return reduced_terms(input - other, label, reduction, [&](Term x, Term y, Program&) { return relu(margin - y * x); });
}

Tensor hinge_embedding_loss_composite(const Tensor& input, const Tensor& label, double margin, const std::string& reduction) {
  return reduced_terms(input, label.detach(), reduction, [&](Term x, Term y, Program&) {
    return where(equal(y, 1), x, where(equal(y, -1), relu(margin - x), 0));
  });
}

Tensor cosine_embedding_loss_composite(const Tensor& input1, const Tensor& input2, const Tensor& label, double margin, const std::string& reduction) {
  const Tensor cosine = real(cosine_similarity(input1, input2, -1, 1e-11));
  const Tensor sign = real(label.detach());
  return reduced_terms(cosine.ndim() == 0 ? reshaped(cosine, label.shape()) : cosine, sign, reduction, [&](Term x, Term y, Program&) {
    return where(equal(y, 1), 1 - x, where(equal(y, -1), relu(x - margin), 0));
  });
}

Tensor triplet_margin_loss_composite(const Tensor& input, const Tensor& positive, const Tensor& negative, double margin,
                                     double p, double epsilon, bool swap, const std::string& reduction) {
  Tensor far = pairwise_distance(input, negative, p, epsilon);
  if (swap) far = minimum(far, pairwise_distance(positive, negative, p, epsilon));
  return reduced(relu(pairwise_distance(input, positive, p, epsilon) - far + margin), reduction);
}

Tensor soft_margin_loss_composite(const Tensor& input, const Tensor& label, const std::string& reduction) {
  return reduced_terms(input, label, reduction, [](Term x, Term y, Program&) { return softplus(-(x * y), 1, HUGE_VAL); });
}

Tensor multi_label_soft_margin_loss_composite(const Tensor& input, const Tensor& label, const std::optional<Tensor>& weight, const std::string& reduction) {
  return reduced(mean(binary_cross_entropy_with_logits(input, label, weight, "none"), Shape{-1}), reduction);
}

Tensor multi_margin_loss_composite(const Tensor& input, const Tensor& label, int64_t p, double margin,
                                   const std::optional<Tensor>& weight, const std::string& reduction) {
  const int64_t classes = count_classes(input);
  if (p != 1 && p != 2) fail<ValueError>("p is 1 or 2, not ", p);
  if (label.size() != input.shape()[0] || (weight && weight->shape() != Shape{classes}))
    fail<ValueError>("the label ", label.shape(), " or the weight does not fit the input ", input.shape());
  check_indices(label, classes, "class");
  const Tensor column = laid_along(label, 0, 2);
  const Tensor excess = relu(input - (take_along_axis(input, column, 1) - margin));
  const Tensor losses = mean(where(is_class(column, classes), 0, p == 1 ? excess : square(excess)), Shape{1});
  return reduced(weight ? losses * take(*weight, flattened(label)) : losses, reduction);
}

Tensor multi_label_margin_loss_composite(const Tensor& input, const Tensor& label, const std::string& reduction) {
  const int64_t classes = count_classes(input);
  if (label.shape() != input.shape()) fail<ValueError>("the label ", label.shape(), " does not fit the input ", input.shape());
  const Tensor is_listed = equal(cumulative_sum(equal(label, -1), 1, DType::int64), 0);
  const Tensor chosen = where(is_listed, label, 0);
  check_indices(chosen, classes, "class");
  const Tensor is_other = equal(_scatter_add(zeros_like(label, DType::int64), chosen, astype(is_listed, DType::int64), 1), 0);
  const Tensor excess = relu(expand_dims(input + 1, {1}) - expand_dims(take_along_axis(input, chosen, 1), {2}));
  const Tensor counts = logical_and(expand_dims(is_listed, {2}), expand_dims(is_other, {1}));
  return reduced(sum(where(counts, excess, 0), Shape{1, 2}) / classes, reduction);
}

Tensor poisson_nll_loss_composite(const Tensor& input, const Tensor& label, bool log_input, bool full, double epsilon, const std::string& reduction) {
  return reduced_terms(input, label, reduction, [&](Term x, Term y, Program&) {
    const Term loss = log_input ? exp(x) - y * x : x - y * log(x + epsilon);
    if (!full) return loss;
    const Term large = where(greater(y, 1), y, 1);
    return loss + where(greater(y, 1), large * log(large) - large + 0.5 * log(2 * std::numbers::pi * large), 0);
  });
}

Tensor gaussian_nll_loss_composite(const Tensor& input, const Tensor& label, const Tensor& variance, bool full, double epsilon, const std::string& reduction) {
  const bool is_shared = input.ndim() > 0 && variance.shape() == meta::replace_axes(input.shape(), input.ndim() - 1, 1, {});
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

Tensor sigmoid_focal_loss_composite(const Tensor& logit, const Tensor& label, const std::optional<Tensor>& normalizer,
                                    double alpha, double gamma, const std::string& reduction) {
  if (normalizer && normalizer->size() != 1) fail<ValueError>("the normalizer must be one number, but is ", normalizer->shape());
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
  const Tensor totals = sum(flatten(input, 1, -1), Shape{1}) + (static_cast<double>(hits.shape()[1]) + epsilon);
  return mean(1 - sum(hits, Shape{1}) * 2 / totals);
}

// The forward recursion, over states that alternate between a blank and the next label. A state that
// cannot be reached holds a very negative number, since minus infinity would make the gradient NaN.
Tensor ctc_loss_composite(const Tensor& log_probs, const Tensor& labels, const Tensor& input_lengths, const Tensor& label_lengths,
                          int64_t blank, const std::string& reduction, bool zero_infinity) {
  constexpr double unreachable = -1e30;
  if (log_probs.ndim() != 3 || log_probs.size() == 0 || labels.ndim() != 2 || labels.shape()[0] != log_probs.shape()[1] ||
      input_lengths.shape() != Shape{labels.shape()[0]} || label_lengths.shape() != input_lengths.shape())
    fail<ValueError>("the logits ", log_probs.shape(), " do not fit the labels ", labels.shape(), " and the lengths ",
                     input_lengths.shape(), " and ", label_lengths.shape());
  const int64_t steps = log_probs.shape()[0], classes = log_probs.shape()[2], longest = labels.shape()[1];
  if (blank < 0 || blank >= classes) fail<ValueError>("blank is ", blank, ", among ", classes, " classes");
  check_indices(input_lengths, steps + 1, "input length");
  check_indices(label_lengths, longest + 1, "label length");
  const auto column = [](const Tensor& x) { return expand_dims(astype(x, DType::int64, false), {1}); };
  const Tensor lengths = column(label_lengths), durations = column(input_lengths);
  const Tensor own = where(less(positions_like(labels, longest), lengths), astype(labels, DType::int64, false), blank);
  check_indices(own, classes, "class");
  const int64_t count = 2 * longest + 1;
  const Tensor states = full({labels.shape()[0], count}, blank, DType::int64, labels.device());
  assign(_slice(states, {Slice(), Slice{.start = 1, .step = 2}}), own);
  const auto moved = [&](const Tensor& x, int64_t by, const Scalar& filler) {
    return narrowed(pad(x, {0, 0, by, 0}, "constant", filler), 1, 0, count);
  };
  // A blank may be skipped between two different labels.
  const Tensor may_skip = not_equal(states, moved(states, 2, blank));
  // Frames beyond a sequence's end may hold anything.
  const Tensor is_running = less(laid_along(positions_like(labels, steps), 0, 3), durations);
  const Tensor emitted = maximum(astype(_gather(log_softmax(where(is_running, log_probs, 0)), expand_dims(states, {0}), 2), DType::float64, false), unreachable);
  Tensor totals = where(equal(positions_like(labels, count), zeros_like(states)), zeros({}, DType::float64, labels.device()), unreachable);
  for (int64_t t = 0; t < steps; ++t) {
    const Tensor before = pad(totals, {0, 0, 2, 0}, "constant", unreachable);
    Program program;
    const Term stay = program.input(totals), step = program.input(narrowed(before, 1, 1, count + 1));
    const Term skip = where(program.input(may_skip), program.input(narrowed(before, 1, 0, count)), unreachable);
    const Term next = logaddexp(logaddexp(stay, step), skip) + program.input(_slice(emitted, {t}));
    totals = evaluate(program, where(program.input(_slice(is_running, {t})), next, stay), DType::float64);
  }
  const Tensor ends = lengths * 2;
  const Tensor loss = -flattened(logaddexp(_gather(totals, ends, 1), _gather(moved(totals, 1, unreachable), ends, 1)));
  const Tensor losses = astype(where(greater(loss, -unreachable / 2), zero_infinity ? 0 : HUGE_VAL, loss), log_probs.dtype(), false);
  return reduced(reduction == "mean" ? losses / astype(maximum(label_lengths, 1), losses.dtype()) : losses, reduction);
}

}  // namespace argand::ops
