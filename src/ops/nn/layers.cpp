// The functions behind layers, apart from convolution, pooling and normalisation.
#include <cmath>

#include "argand/arithmetic.h"
#include "argand/settings.h"
#include "meta/windows.h"
#include "ops/arrays/arrays.h"
#include "ops/checks.h"
#include "ops/precision.h"

namespace argand::ops {

namespace {

// The sizes before and after each axis.
Shape margins_of(const Tensor& x, const Shape& pad, bool constant,
                 const std::optional<std::string>& data_format, bool from_left) {
  const int64_t rank = x.ndim(), pairs = std::ssize(pad) / 2;
  const bool every_axis = constant && pairs == rank;
  const bool last = data_format && meta::has_channels_last(*data_format) && !every_axis;
  if (pad.size() % 2 != 0 || pairs > rank - last ||
      std::ranges::any_of(pad, [](int64_t size) { return size < 0 || size > INT32_MAX; }))
    fail<ValueError>("pad must be pairs of sizes for axes of ", x.shape(), ", but is ", pad);
  if (every_axis && from_left) return pad;
  Shape margins(2 * rank, 0);
  for (int64_t pair = 0; pair < pairs; ++pair)
    std::copy_n(pad.begin() + 2 * pair, 2, margins.begin() + 2 * (rank - 1 - last - pair));
  return margins;
}

Tensor padded_along(const Tensor& x, int64_t axis, int64_t before, int64_t after,
                    const std::string& mode, const Scalar& value) {
  const int64_t length = x.shape()[axis];
  if (mode == "constant") {
    const auto margin = [&](int64_t size) {
      return broadcast_to(full({}, value, x.dtype(), x.device()),
                          meta::replace_axes(x.shape(), axis, 1, {size}));
    };
    return concat({margin(before), x, margin(after)}, axis);
  }
  if (length == 0 || (mode == "reflect" && std::max(before, after) >= length))
    fail<ValueError>("axis ", axis, " of ", x.shape(), " is too short to ", mode, " by ",
                     std::max(before, after));
  const Tensor places = arange(-before, length + after, 1, DType::int64, x.device());
  if (mode == "circular") return take(x, remainder(places, length), axis);
  return take(
      x,
      mode == "reflect" ? length - 1 - abs(length - 1 - abs(places)) : clip(places, 0, length - 1),
      axis);
}

}  // namespace

Tensor linear_composite(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
  if (weight.ndim() != 2) fail<ValueError>("the weight must be a matrix, but is ", weight.shape());
  if (bias && bias->shape() != Shape{weight.shape()[1]})
    fail<ValueError>("the bias is ", bias->shape(), ", for a weight of ", weight.shape());
  const Tensor product = matmul(x, weight);
  return bias ? product + *bias : product;
}

Tensor pad_composite(const Tensor& x, const Shape& pad, const std::string& mode,
                     const Scalar& value, const std::optional<std::string>& data_format,
                     bool pad_from_left_axis) {
  if (mode != "constant" && mode != "reflect" && mode != "replicate" && mode != "circular")
    fail<ValueError>("the mode is 'constant', 'reflect', 'replicate' or 'circular', not '", mode,
                     "'");
  const Shape margins = margins_of(x, pad, mode == "constant", data_format, pad_from_left_axis);
  Tensor out = x;
  for (int64_t axis = x.ndim() - 1; axis >= 0; --axis) {
    const int64_t before = margins[2 * axis], after = margins[2 * axis + 1];
    if (before + after > 0) out = padded_along(out, axis, before, after, mode, value);
  }
  return detail::is_same_tensor(out, x) ? clone(x) : out;
}

Tensor embedding_composite(const Tensor& x, const Tensor& weight,
                           std::optional<int64_t> padding_idx) {
  if (weight.ndim() != 2) fail<ValueError>("the weight must be a matrix, but is ", weight.shape());
  const int64_t count = weight.shape()[0];
  check_indices(x, count, "row");
  Tensor rows = _reshape(take(weight, flattened(x), 0),
                         meta::replace_axes(x.shape(), x.ndim(), 0, {weight.shape()[1]}));
  if (!padding_idx) return rows;
  if (*padding_idx < -count || *padding_idx >= count)
    fail<ValueError>("padding_idx is ", *padding_idx, ", for ", count, " rows");
  return masked_fill(rows, expand_dims(equal(x, (*padding_idx + count) % count), {-1}), false);
}

Tensor one_hot_composite(const Tensor& x, int64_t num_classes) {
  if (num_classes < 0) fail<ValueError>("num_classes is ", num_classes);
  check_indices(x, num_classes, "class");
  const Tensor classes = arange(num_classes, std::nullopt, 1, DType::int64, x.device());
  return astype(equal(expand_dims(astype(x, DType::int64, false), {-1}), classes),
                get_default_dtype());
}

Tensor dropout_composite(const Tensor& x, double p, const std::optional<Shape>& axis, bool training,
                         const std::string& mode) {
  if (!(p >= 0 && p <= 1)) fail<ValueError>("p must be in [0, 1], but is ", p);
  const bool upscale = mode == "upscale_in_train";
  if (!upscale && mode != "downscale_in_infer")
    fail<ValueError>("the mode is 'upscale_in_train' or 'downscale_in_infer', not '", mode, "'");
  const meta::AxisSet varying = meta::normalize_axes(axis, x.ndim());
  if (!training || p == 0) return upscale || p == 0 ? x : x * (1 - p);
  const Tensor draws =
      rand(meta::reduced_shape(x.shape(), ~varying, true), DType::float32, x.device());
  return where(less(draws, p), 0, upscale && p < 1 ? x * (1 / (1 - p)) : x);
}

Tensor scaled_dot_product_attention_composite(const Tensor& query, const Tensor& key,
                                              const Tensor& value,
                                              const std::optional<Tensor>& attn_mask,
                                              double dropout_p, bool is_causal, bool training,
                                              std::optional<double> scale) {
  const Shape &q = query.shape(), &k = key.shape(), &v = value.shape();
  if (q.size() != 4 || k.size() != 4 || v.size() != 4 || q[3] != k[3] || k[1] != v[1] ||
      k[2] != v[2] || k[2] == 0 || q[2] % k[2] != 0)
    fail<ValueError>("the query ", q, ", key ", k, " and value ", v,
                     " do not fit as [batch, sequence, heads, size]");
  const auto by_head = [&](const Tensor& x) {
    const Tensor heads = permute_dims(widened(x), {0, 2, 1, 3});
    return x.shape()[2] == q[2] ? heads : repeat(heads, q[2] / k[2], 1);
  };
  Tensor scores = matmul(by_head(query) * scale.value_or(1 / std::sqrt(static_cast<double>(q[3]))),
                         matrix_transpose(by_head(key)));
  if (is_causal)
    scores = where(tril(ones({q[1], k[1]}, DType::boolean, query.device())), scores, -HUGE_VAL);
  Tensor weights;
  if (attn_mask) {
    meta::check_broadcasts_to(attn_mask->shape(), scores.shape());
    if (is_integer(attn_mask->dtype()))
      fail<TypeError>("a mask is bool or floating, not ", attn_mask->dtype());
    scores = attn_mask->dtype() == DType::boolean ? where(*attn_mask, scores, -HUGE_VAL)
                                                  : scores + *attn_mask;
    const Tensor none = all(equal(scores, -HUGE_VAL), Shape{-1}, true);
    weights = where(none, 0, softmax(where(none, 0, scores)));
  } else {
    weights = softmax(scores);
  }
  const Tensor mixed = matmul(dropout(weights, dropout_p, std::nullopt, training), by_head(value));
  return clone(rounded_like(permute_dims(mixed, {0, 2, 1, 3}), query));
}

}  // namespace argand::ops
