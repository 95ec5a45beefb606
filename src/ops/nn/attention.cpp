// Attention by its definition, which stores every score. It reads no value back: what keeps scores
// in range and hidden numbers out of the result changes nothing for ordinary input.
#include <cmath>

#include "argand/arithmetic.h"
#include "argand/settings.h"
#include "meta/layers.h"
#include "ops/arrays/arrays.h"
#include "ops/precision.h"
#include "ops/ranges.h"

namespace argand::ops {

namespace {

Tensor finite_part(const Tensor& x) { return where(isfinite(x), x, 0); }

// NaN for each row that holds a number that is not finite, and 0 for the others.
Tensor taint_of_rows(const Tensor& x) { return sum(x.detach() * 0, Shape{-1}, std::nullopt, true); }

// The products of the rows of x with those of y. One that is not finite gives NaN, but never meets
// a gradient of 0 in a higher derivative.
Tensor row_products(const Tensor& x, const Tensor& y) {
  return matmul(finite_part(x), matrix_transpose(finite_part(y))) + taint_of_rows(x) +
         matrix_transpose(taint_of_rows(y));
}

// Tensors are held as [batch, key heads, group, sequence, size], so the queries of a group share
// their keys by broadcasting.
class AttentionScores {
 public:
  AttentionScores(const Tensor& query, const Tensor& key, const Tensor& value,
                  const std::optional<Tensor>& mask, const std::optional<Tensor>& draws,
                  double dropout_p, bool causal, double scale)
      : key_heads_(meta::attention_sizes(query, key, value, mask, draws).key_heads),
        query_(by_head(query)),
        key_(by_head(key)),
        value_(by_head(value)),
        scale_(scale) {
    if (causal)
      visible_ = tril(ones({query.shape()[1], key.shape()[1]}, DType::boolean, query.device()));
    Tensor added;
    if (mask) {
      Tensor allowed = grouped(*mask);
      if (allowed.dtype() != DType::boolean) allowed = not_equal(added = allowed, -HUGE_VAL);
      visible_ = causal ? logical_and(visible_, allowed) : allowed;
    }
    find_weights(added);
    if (draws) choose_kept(*draws, dropout_p);
  }

  Tensor mixed() const {
    const Tensor weights = dropped(weights_);
    if (!visible_.defined()) return by_position(matmul(weights, value_));
    // A weight of 0 would not stop an infinity or a NaN, so those go to the queries that see them
    // by a product of flags. NaN counts as both infinities.
    Shape full = visible_.shape();
    full[full.size() - 1] = key_.shape()[3];
    const Tensor seen = astype(broadcast_to(visible_, full), value_.dtype());
    const auto infinity_unless = [&](const Tensor& harmless) {
      const Tensor count = matmul(seen, astype(logical_not(harmless), value_.dtype()));
      return where(greater(count, 0), HUGE_VAL, count);
    };
    return by_position(
        matmul(weights, finite_part(value_)) +
        (infinity_unless(less(value_, HUGE_VAL)) - infinity_unless(greater(value_, -HUGE_VAL))));
  }

  Tensor moments() const { return ungrouped(concat({peak_, total_}, -1)); }

  Tensor score_gradient(const Tensor& grad) const {
    const Tensor pull = dropped(row_products(by_head(grad), value_));
    return where_visible(_softmax_backward(where_visible(pull, 0), weights_, Shape{-1}), 0);
  }

  std::vector<Tensor> gradients(const Tensor& grad) const {
    const Tensor slopes = score_gradient(grad) * scale_;
    const auto for_keys = [](const Tensor& shares, const Tensor& rows) {
      return by_position(sum(matmul(matrix_transpose(shares), rows), Shape{2}, std::nullopt, true));
    };
    return {by_position(matmul(slopes, finite_part(key_))), for_keys(slopes, finite_part(query_)),
            for_keys(dropped(weights_), by_head(grad))};
  }

  static Tensor ungrouped(const Tensor& x) {
    return reshaped(x, meta::replace_axes(x.shape(), 1, 2, {x.shape()[1] * x.shape()[2]}));
  }

 private:
  // From [batch, heads, ...], where the heads may be one that is broadcast.
  Tensor grouped(const Tensor& x) const {
    const int64_t heads = x.shape()[1], groups = heads == 1 ? 1 : key_heads_;
    return reshaped(x, meta::replace_axes(x.shape(), 1, 1, {groups, heads / groups}));
  }
  Tensor by_head(const Tensor& x) const { return grouped(permute_dims(widened(x), {0, 2, 1, 3})); }
  static Tensor by_position(const Tensor& x) {
    return clone(permute_dims(ungrouped(x), {0, 2, 1, 3}));
  }

  Tensor where_visible(const Tensor& x, double otherwise) const {
    return visible_.defined() ? where(visible_, x, otherwise) : x;
  }
  Tensor dropped(const Tensor& x) const { return kept_.defined() ? x * kept_ : x; }

  // For each query, the power of two by which its scores must shrink so that none overflows.
  Tensor excess_exponents() const {
    if (query_.size() == 0 || key_.size() == 0) return zeros({}, query_.dtype(), query_.device());
    const double room = std::logb(normal_range(query_.dtype()).high) - 6 -
                        std::logb(static_cast<double>(query_.shape()[4])) -
                        (std::isnormal(scale_) ? std::logb(scale_) : 0);
    const Tensor keys = maximum(largest_exponent(finite_part(key_.detach()), Shape{3, 4}), 0);
    return maximum(largest_exponent(query_, Shape{4}) + keys - room, 0);
  }

  void find_weights(const Tensor& added) {
    const Tensor excess = excess_exponents();
    Tensor scores = row_products(_ldexp(query_, -excess) * scale_, key_);
    if (added.defined()) scores = scores + _ldexp(added, -excess);
    scores = where_visible(scores, -HUGE_VAL);
    if (scores.shape()[4] == 0) {
      weights_ = scores;
      peak_ = total_ = sum(scores, Shape{-1}, std::nullopt, true);
      return;
    }
    const Tensor highest = max(scores.detach(), Shape{-1}, true), none = equal(highest, -HUGE_VAL);
    const Tensor peak = where(none, 0, highest), terms = exp(_ldexp(scores - peak, excess));
    total_ = sum(terms, Shape{-1}, std::nullopt, true);
    peak_ = _ldexp(peak, excess);
    weights_ = where_visible(terms / where(none, 1, total_), 0);
  }

  void choose_kept(const Tensor& draws, double p) {
    const int64_t queries = query_.shape()[3], keys = key_.shape()[3];
    const auto numbers = [&](int64_t first, int64_t count, int64_t new_axis) {
      return expand_dims(grouped(narrowed(draws, 2, first, first + count)), {new_axis});
    };
    Tensor bits = bitwise_xor(numbers(0, queries, 4), numbers(queries, keys, 3));
    for (const uint32_t multiplier : meta::Dropout::multipliers)
      bits = bitwise_xor(bits, bitwise_right_shift(bits, 16)) * int64_t{multiplier};
    const meta::Dropout rule(p);
    kept_ = astype(greater_equal(bits, int64_t{rule.threshold}), query_.dtype()) * rule.gain;
  }

  int64_t key_heads_;
  Tensor query_, key_, value_;
  double scale_;
  Tensor visible_, weights_, peak_, total_, kept_;
};

Tensor attention_seed(const std::optional<Tensor>& grad, const Tensor& query, const Tensor& value) {
  if (grad) return *grad;
  return zeros(meta::replace_axes(query.shape(), 3, 1, {value.shape()[3]}), query.dtype(),
               query.device());
}

}  // namespace

Tensor scaled_dot_product_attention_composite(const Tensor& query, const Tensor& key,
                                              const Tensor& value,
                                              const std::optional<Tensor>& attn_mask,
                                              double dropout_p, bool is_causal, bool training,
                                              std::optional<double> scale) {
  meta::check_attention_fits(query.shape(), key.shape(), value.shape());
  if (!(dropout_p >= 0 && dropout_p <= 1))
    fail<ValueError>("dropout_p must be in [0, 1], but is ", dropout_p);
  const Shape& q = query.shape();
  int64_t batch = q[0];
  DType dtype = is_inexact(query.dtype()) ? query.dtype() : get_default_dtype();
  for (const Tensor& x : {key, value}) {
    if (batch == 1) batch = x.shape()[0];
    dtype = promote_types(dtype, is_inexact(x.dtype()) ? x.dtype() : get_default_dtype());
  }
  const int64_t keys = key.shape()[1];

  std::optional<Tensor> mask, draws;
  if (attn_mask) {
    meta::check_broadcasts_to(attn_mask->shape(), {batch, q[2], q[1], keys});
    if (is_integer(attn_mask->dtype()))
      fail<TypeError>("a mask is bool or floating, not ", attn_mask->dtype());
    mask = reshaped(*attn_mask,
                    meta::replace_axes(attn_mask->shape(), 0, 0, Shape(4 - attn_mask->ndim(), 1)));
    if (mask->dtype() != DType::boolean) {
      const DType computed = promote_types(detail::compute_dtype(dtype), mask->dtype());
      if (computed != detail::compute_dtype(dtype)) dtype = computed;
      mask = astype(*mask, computed, false);
    }
  }
  if (training && dropout_p > 0) {
    draws = astype(_random_offsets({batch, q[2], q[1] + keys}, int64_t{UINT32_MAX}, query.device()),
                   DType::uint32);
  }
  const auto operand = [&](const Tensor& x) {
    const Tensor cast = astype(x, dtype, false);
    return x.shape()[0] == batch ? cast
                                 : broadcast_to(cast, meta::replace_axes(x.shape(), 0, 1, {batch}));
  };
  const double factor =
      scale.value_or(1 / std::sqrt(static_cast<double>(std::max<int64_t>(q[3], 1))));
  return rounded_like(_attention(operand(query), operand(key), operand(value), mask, draws,
                                 draws ? dropout_p : 0, is_causal, factor)[0],
                      query);
}

std::vector<Tensor> attention_composite(const Tensor& query, const Tensor& key, const Tensor& value,
                                        const std::optional<Tensor>& mask,
                                        const std::optional<Tensor>& draws, double dropout_p,
                                        bool causal, double scale) {
  const AttentionScores scores(query, key, value, mask, draws, dropout_p, causal, scale);
  return {scores.mixed(), scores.moments()};
}

std::vector<Tensor> attention_backward_composite(const std::optional<Tensor>& grad,
                                                 const Tensor& query, const Tensor& key,
                                                 const Tensor& value,
                                                 const std::optional<Tensor>& mask,
                                                 const std::optional<Tensor>& draws,
                                                 double dropout_p, bool causal, double scale) {
  const AttentionScores scores(query, key, value, mask, draws, dropout_p, causal, scale);
  std::vector<Tensor> gradients = scores.gradients(attention_seed(grad, query, value));
  for (Tensor& gradient : gradients) gradient = rounded_like(gradient, query);
  return gradients;
}

Tensor attention_mask_backward_composite(const std::optional<Tensor>& grad, const Tensor& query,
                                         const Tensor& key, const Tensor& value,
                                         const std::optional<Tensor>& mask,
                                         const std::optional<Tensor>& draws, double dropout_p,
                                         bool causal, double scale) {
  const AttentionScores scores(query, key, value, mask, draws, dropout_p, causal, scale);
  return AttentionScores::ungrouped(scores.score_gradient(attention_seed(grad, query, value)));
}

}  // namespace argand::ops
