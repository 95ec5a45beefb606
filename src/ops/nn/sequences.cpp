// Dynamic programmes over sequences. Each step is a few passes over the whole batch.
#include <cmath>

#include "argand/arithmetic.h"
#include "argand/settings.h"
#include "generated/meta.h"
#include "ops/arrays/arrays.h"
#include "ops/checks.h"
#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/nn/losses.h"

namespace argand::ops {

namespace {

// The log-probability of a state that cannot be reached. Minus infinity would make gradients NaN.
constexpr double unreachable = -1e30;

Tensor column_of(const Tensor& x) { return expand_dims(astype(x, DType::int64, false), {1}); }

// The columns of a matrix moved to the right, or to the left if `by` is negative.
Tensor moved(const Tensor& x, int64_t by, const Scalar& filler) {
  const int64_t left = std::max<int64_t>(-by, 0);
  return narrowed(pad(x, {0, 0, std::max<int64_t>(by, 0), left}, "constant", filler), 1, left,
                  left + x.shape()[1]);
}

// Whether each place of a row of `longest` comes before the row's length.
Tensor within(const Tensor& lengths, int64_t rows, int64_t longest, const char* name) {
  if (lengths.shape() != Shape{rows})
    fail<ValueError>("the ", name, "s are ", lengths.shape(), ", for ", rows, " rows");
  check_indices(lengths, longest + 1, name);
  return less(positions_like(lengths, longest), column_of(lengths));
}

// The labels, with blanks beyond each row's length.
Tensor own_labels(const Tensor& labels, const Tensor& lengths, int64_t blank, int64_t classes) {
  if (blank < 0 || blank >= classes)
    fail<ValueError>("blank is ", blank, ", among ", classes, " classes");
  Tensor own = where(within(lengths, labels.shape()[0], labels.shape()[1], "label length"),
                     astype(labels, DType::int64, false), blank);
  check_indices(own, classes, "class");
  return own;
}

Tensor as_loss(const Tensor& log_probability, DType dtype) {
  return astype(where(less(log_probability, unreachable / 2), HUGE_VAL, -log_probability), dtype,
                false);
}

// The states of CTC, which alternate between a blank and the next label, at each time.
class Alignments {
 public:
  Alignments(const Tensor& x, const Tensor& labels, const Tensor& durations, const Tensor& lengths,
             int64_t blank)
      : ends_(column_of(lengths) * 2) {
    meta::ctc_meta(x, labels, durations, lengths);
    const int64_t count = 2 * labels.shape()[1] + 1;
    states_ = full({labels.shape()[0], count}, blank, DType::int64, labels.device());
    assign(_slice(states_, {Slice(), Slice{.start = 1, .step = 2}}), labels);
    // A blank may be skipped between two different labels.
    may_skip_ = not_equal(states_, moved(states_, 2, blank));
    is_running_ = expand_dims(less(positions_like(x, x.shape()[1]), column_of(durations)), {2});
    const Tensor picked = _gather(x, expand_dims(states_, {1}), 2);
    emitted_ = maximum(where(is_running_, astype(picked, DType::float64, false), 0), unreachable);
  }

  // For each time and before the first, the log-probability of being in each state.
  std::vector<Tensor> forward() const {
    std::vector<Tensor> totals{only(equal(numbers(), zeros_like(states_)))};
    for (int64_t t = 0; t < emitted_.shape()[1]; ++t) {
      const Tensor next = spread(totals.back(), may_skip_, 1) + at(emitted_, t);
      totals.push_back(where(at(is_running_, t), next, totals.back()));
    }
    return totals;
  }

  Tensor total(const Tensor& last) const {
    return flattened(
        logaddexp(_gather(last, ends_, 1), _gather(moved(last, 1, unreachable), ends_, 1)));
  }

  Tensor shares(const Tensor& x) const {
    const std::vector<Tensor> before = forward();
    const Tensor whole = expand_dims(total(before.back()), {1}),
                 may_leap = moved(may_skip_, -2, false);
    const Tensor is_possible = logical_not(less(whole, unreachable / 2));
    Tensor after = only(logical_or(equal(numbers(), ends_), equal(numbers(), ends_ - 1)));
    std::vector<Tensor> found(emitted_.shape()[1]);
    for (int64_t t = std::ssize(found) - 1; t >= 0; --t) {
      const Tensor runs = at(is_running_, t);
      found[t] =
          exp(where(logical_and(runs, is_possible), before[t + 1] + after - whole, unreachable));
      after = where(runs, spread(after + at(emitted_, t), may_leap, -1), after);
    }
    const Tensor none = zeros_like(x, DType::float64);
    return found.empty() ? none : _scatter_add(none, expand_dims(states_, {1}), stack(found, 1), 2);
  }

 private:
  static Tensor at(const Tensor& x, int64_t t) { return _slice(x, {Slice(), t}); }
  static Tensor only(const Tensor& marks) {
    return where(marks, zeros({}, DType::float64, marks.device()), unreachable);
  }
  // A path stays in its state, or moves on by one or two.
  static Tensor spread(const Tensor& totals, const Tensor& may_skip, int64_t direction) {
    plan::Program program;
    const auto from = [&](int64_t by) {
      return program.input(moved(totals, by * direction, unreachable));
    };
    const plan::Term step = from(1), skip = from(2), near = logaddexp(program.input(totals), step);
    return evaluate(program, logaddexp(near, where(program.input(may_skip), skip, unreachable)),
                    DType::float64);
  }
  Tensor numbers() const { return positions_like(states_, states_.shape()[1]); }

  Tensor ends_, states_, may_skip_, is_running_, emitted_;
};

// Whether each token counts in an edit distance.
Tensor counted_tokens(const Tensor& tokens, const std::optional<Tensor>& lengths,
                      const std::optional<Shape>& ignored, const char* name) {
  Tensor counts = lengths ? within(*lengths, tokens.shape()[0], tokens.shape()[1], name)
                          : ones_like(tokens, DType::boolean);
  if (!ignored) return counts;
  for (const int64_t token : *ignored) counts = logical_and(counts, not_equal(tokens, token));
  return counts;
}

}  // namespace

Tensor ctc_composite(const Tensor& x, const Tensor& labels, const Tensor& durations,
                     const Tensor& lengths, int64_t blank) {
  const Alignments paths(x, labels, durations, lengths, blank);
  return as_loss(paths.total(paths.forward().back()), x.dtype());
}

Tensor ctc_shares_composite(const Tensor& x, const Tensor& labels, const Tensor& durations,
                            const Tensor& lengths, int64_t blank) {
  return astype(Alignments(x, labels, durations, lengths, blank).shares(x), x.dtype(), false);
}

Tensor ctc_loss_composite(const Tensor& log_probs, const Tensor& labels,
                          const Tensor& input_lengths, const Tensor& label_lengths, int64_t blank,
                          const std::string& reduction, bool zero_infinity) {
  if (log_probs.ndim() != 3 || log_probs.size() == 0 || labels.ndim() != 2 ||
      labels.shape()[0] != log_probs.shape()[1])
    fail<ValueError>("the logits ", log_probs.shape(), " do not fit the labels ", labels.shape());
  const Tensor own = own_labels(labels, label_lengths, blank, log_probs.shape()[2]);
  // Frames beyond a sequence's end may hold anything.
  const Tensor is_running =
      within(input_lengths, labels.shape()[0], log_probs.shape()[0], "input length");
  const Tensor scores =
      log_softmax(where(expand_dims(matrix_transpose(is_running), {2}), log_probs, 0));
  Tensor losses = _ctc(moveaxis(scores, {0}, {1}), own, input_lengths, label_lengths, blank);
  if (zero_infinity) losses = where(isinf(losses), 0, losses);
  return reduced(
      reduction == "mean" ? losses / astype(maximum(label_lengths, 1), losses.dtype()) : losses,
      reduction);
}

// Each step fills one diagonal of the lattice, on which the time and the labels so far have one
// sum.
Tensor rnnt_loss_composite(const Tensor& input, const Tensor& label, const Tensor& input_lengths,
                           const Tensor& label_lengths, int64_t blank, double fastemit_lambda,
                           const std::string& reduction) {
  if (input.ndim() != 4 || input.size() == 0 ||
      label.shape() != Shape{input.shape()[0], input.shape()[2] - 1})
    fail<ValueError>("the input ", input.shape(), " does not fit the label ", label.shape());
  const int64_t rows = input.shape()[0], steps = input.shape()[1], places = input.shape()[2];
  const Tensor own = pad(own_labels(label, label_lengths, blank, input.shape()[3]), {0, 0, 0, 1},
                         "constant", blank);
  within(input_lengths, rows, steps, "input length");
  const Tensor durations = column_of(input_lengths), lengths = column_of(label_lengths);
  const Tensor numbers = positions_like(label, places);
  const Tensor times =
      expand_dims(laid_along(positions_like(label, steps + places - 1), 0, 2) - numbers, {0});
  const Tensor is_running =
      logical_and(greater_equal(times, 0), less(times, expand_dims(durations, {2})));
  const auto skewed = [&](const Tensor& scores, const Tensor& is_used) {
    const Tensor wide =
        astype(_gather(scores, clip(times, 0, steps - 1), 1), DType::float64, false);
    return maximum(where(logical_and(is_running, expand_dims(is_used, {1})), wide, unreachable),
                   unreachable);
  };
  const Tensor waits = skewed(_slice(input, {Ellipsis(), blank}), less_equal(numbers, lengths));
  Tensor emits =
      skewed(squeeze(_gather(input, expand_dims(own, {1, 3}), 3), {3}), less(numbers, lengths));
  if (fastemit_lambda != 0) emits = emits + (emits - emits.detach()) * fastemit_lambda;
  std::vector<Tensor> totals{where(equal(numbers, zeros_like(own)),
                                   zeros({}, DType::float64, input.device()), unreachable)};
  for (int64_t step = 0; step < times.shape()[1]; ++step) {
    const Tensor waited = totals.back() + _slice(waits, {Slice(), step});
    totals.push_back(
        logaddexp(waited, moved(totals.back() + _slice(emits, {Slice(), step}), 1, unreachable)));
  }
  const Tensor last =
      _gather(flatten(stack(totals, 1), 1, 2), (durations + lengths) * places + lengths, 1);
  return reduced(as_loss(flattened(last), input.dtype()), reduction);
}

// A row of the usual table at a time. Insertions along it are a running minimum.
Tensor edit_distance_composite(const Tensor& input, const Tensor& label, bool normalized,
                               const std::optional<Shape>& ignored_tokens,
                               const std::optional<Tensor>& input_length,
                               const std::optional<Tensor>& label_length) {
  if (input.ndim() != 2 || label.ndim() != 2 || input.shape()[0] != label.shape()[0])
    fail<ValueError>("the input ", input.shape(), " and the label ", label.shape(),
                     " must be matrices with the same rows");
  const Tensor is_said = counted_tokens(input, input_length, ignored_tokens, "input length");
  const Tensor is_meant = counted_tokens(label, label_length, ignored_tokens, "label length");
  const Tensor inserted = cumulative_sum(is_meant, 1, DType::int64, true);
  const int64_t count = label.shape()[1];
  Tensor row = inserted;
  for (int64_t i = 0; i < input.shape()[1]; ++i) {
    const Tensor matches = logical_and(is_meant, equal(label, narrowed(input, 1, i, i + 1)));
    const Tensor replaced = moved(row, 1, INT32_MAX) + pad(logical_not(matches), {0, 0, 1, 0});
    const Tensor next = inserted - _running_maximum(inserted - minimum(row + 1, replaced), 1);
    row = where(narrowed(is_said, 1, i, i + 1), next, row);
  }
  Tensor distances = astype(narrowed(row, 1, count, count + 1), get_default_dtype());
  if (!normalized) return distances;
  const Tensor lengths = narrowed(inserted, 1, count, count + 1);
  if (rarely(any(equal(lengths, 0))))
    fail<ValueError>("a label is empty, so its distance cannot be normalized");
  return distances / lengths;
}

Tensor gather_tree_composite(const Tensor& ids, const Tensor& parents) {
  if (ids.ndim() != 3 || parents.shape() != ids.shape())
    fail<ValueError>("the ids ", ids.shape(), " and the parents ", parents.shape(),
                     " must both be [time, batch, beam]");
  if (ids.size() == 0) return clone(ids);
  check_indices(parents, ids.shape()[2], "parent");
  std::vector<Tensor> beams(ids.shape()[0]);
  beams.back() =
      broadcast_to(positions_like(ids, ids.shape()[2]), {ids.shape()[1], ids.shape()[2]});
  const Tensor numbers = astype(parents, DType::int64, false);
  for (int64_t t = std::ssize(beams) - 1; t > 0; --t)
    beams[t - 1] = _gather(_slice(numbers, {t}), beams[t], 1);
  return _gather(ids, stack(beams), 2);
}

std::vector<Tensor> viterbi_decode_composite(const Tensor& potentials,
                                             const Tensor& transition_params, const Tensor& lengths,
                                             bool include_bos_eos_tag) {
  const int64_t tags = potentials.ndim() == 3 ? potentials.shape()[2] : 0;
  if (potentials.size() == 0 || tags < (include_bos_eos_tag ? 2 : 1) ||
      transition_params.shape() != Shape{tags, tags})
    fail<ValueError>("the potentials ", potentials.shape(), " do not fit the transitions ",
                     transition_params.shape());
  const Tensor is_running = within(lengths, potentials.shape()[0], potentials.shape()[1], "length");
  const auto runs = [&](int64_t t) { return narrowed(is_running, 1, t, t + 1); };
  const int64_t longest = std::max<int64_t>(_numbers_up_to(lengths).size() - 1, 0);
  const Tensor into = clone(matrix_transpose(transition_params));
  Tensor best = _slice(potentials, {Slice(), 0});
  if (include_bos_eos_tag) best = best + _slice(transition_params, {-1});
  // For each time and tag, the tag before it. Beyond a sequence's end, that is the same tag.
  std::vector<Tensor> origins;
  for (int64_t t = 1; t < longest; ++t) {
    const Tensor origin = argmax(expand_dims(best.detach(), {1}) + into.detach(), 2);
    const Tensor step = matrix_transpose(_gather(into, matrix_transpose(origin), 1));
    best = where(runs(t), _gather(best, origin, 1) + step + _slice(potentials, {Slice(), t}), best);
    origins.push_back(where(runs(t), origin, positions_like(best, tags)));
  }
  if (include_bos_eos_tag) best = best + _slice(transition_params, {-2});
  std::vector<Tensor> path{argmax(best, 1, true)};
  const Tensor scores = flattened(where(runs(0), _gather(best, path[0], 1), 0));
  for (; !origins.empty(); origins.pop_back())
    path.push_back(_gather(origins.back(), path.back(), 1));
  std::ranges::reverse(path);
  return {scores,
          where(narrowed(is_running, 1, 0, longest), narrowed(concat(path, 1), 1, 0, longest), 0)};
}

}  // namespace argand::ops
