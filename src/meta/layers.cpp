// Shape rules for the kernels of layers and losses.
#include "meta/layers.h"

#include <cmath>

#include "core/dtype_traits.h"
#include "core/fail.h"
#include "generated/meta.h"
#include "meta/shapes.h"

namespace argand::meta {

void check_operand(const char* name, const Tensor& x, const TensorSpec& expected) {
  if (x.shape() != expected.shape || x.dtype() != expected.dtype)
    detail::fail<ValueError>("the ", name, " is ", x.dtype(), " ", x.shape(), ", not ",
                             expected.dtype, " ", expected.shape);
}

namespace {

void check_laid(const Tensor& x, const std::optional<Tensor>& given, const Shape& laid) {
  if (!is_inexact(x.dtype())) detail::fail<TypeError>("x must be inexact, not ", x.dtype());
  check_broadcasts_to(laid, x.shape());
  if (given) check_operand("weight or bias", *given, {laid, given->dtype()});
}

}  // namespace

void check_attention_fits(const Shape& query, const Shape& key, const Shape& value) {
  if (query.size() != 4 || key.size() != 4 || value.size() != 4 || query[3] != key[3] ||
      key[1] != value[1] || key[2] != value[2] || key[2] == 0 || query[2] % key[2] != 0)
    detail::fail<ValueError>("the query ", query, ", key ", key, " and value ", value,
                             " do not fit as [batch, sequence, heads, size]");
}

AttentionSizes attention_sizes(const Tensor& query, const Tensor& key, const Tensor& value,
                               const std::optional<Tensor>& mask,
                               const std::optional<Tensor>& draws) {
  const Shape &q = query.shape(), &k = key.shape(), &v = value.shape();
  check_attention_fits(q, k, v);
  if (!is_floating_point(query.dtype()))
    detail::fail<TypeError>("the query must be floating, not ", query.dtype());
  check_operand("key", key, {replace_axes(k, 0, 1, {q[0]}), query.dtype()});
  check_operand("value", value, {replace_axes(v, 0, 1, {q[0]}), query.dtype()});
  if (mask) {
    if (mask->ndim() != 4) detail::fail<ValueError>("the mask is ", mask->shape(), ", not 4-D");
    check_broadcasts_to(mask->shape(), {q[0], q[2], q[1], k[1]});
    if (mask->dtype() != DType::boolean)
      check_operand("mask", *mask, {mask->shape(), detail::compute_dtype(query.dtype())});
  }
  if (draws) check_operand("draws", *draws, {{q[0], q[2], q[1] + k[1]}, DType::uint32});
  return {q[0], q[1], k[1], q[2], k[2], q[3], v[3]};
}

Dropout::Dropout(double p)
    : threshold(p > 0 ? static_cast<uint32_t>(std::min<double>(std::ldexp(p, 32), UINT32_MAX)) : 0),
      gain(p < 1 ? 1 / (1 - p) : 0) {}

std::vector<TensorSpec> attention_meta(const Tensor& query, const Tensor& key, const Tensor& value,
                                       const std::optional<Tensor>& mask,
                                       const std::optional<Tensor>& draws) {
  const AttentionSizes sizes = attention_sizes(query, key, value, mask, draws);
  const DType dtype = detail::compute_dtype(query.dtype());
  return {{{sizes.batch, sizes.queries, sizes.heads, sizes.value_size}, dtype},
          {{sizes.batch, sizes.heads, sizes.queries, 2}, dtype}};
}

std::vector<TensorSpec> attention_backward_meta(const std::optional<Tensor>& grad,
                                                const Tensor& query, const Tensor& key,
                                                const Tensor& value,
                                                const std::optional<Tensor>& mask,
                                                const std::optional<Tensor>& draws,
                                                const Tensor& mixed, const Tensor& moments) {
  const std::vector<TensorSpec> results = attention_meta(query, key, value, mask, draws);
  if (grad) check_operand("gradient", *grad, {results[0].shape, grad->dtype()});
  check_operand("result", mixed, results[0]);
  check_operand("moments", moments, results[1]);
  return {detail::spec_of(query), detail::spec_of(key), detail::spec_of(value)};
}

std::vector<TensorSpec> normalize_meta(const Tensor& x, const std::optional<Tensor>& weight,
                                       const std::optional<Tensor>& bias, const Shape& axes,
                                       const Shape& laid, bool /*centred*/, double /*epsilon*/) {
  check_laid(x, weight, laid);
  check_laid(x, bias, laid);
  const bool complex =
      (weight && is_complex(weight->dtype())) || (bias && is_complex(bias->dtype()));
  const Shape kept = reduced_shape(x.shape(), normalize_axes(axes, x.ndim()), true);
  return {{x.shape(), complex ? detail::complex_dtype(x.dtype()) : x.dtype()},
          {kept, detail::widest_dtype(x.dtype())},
          {kept, DType::float64}};
}

std::vector<TensorSpec> normalize_backward_meta(const std::optional<Tensor>& grad, const Tensor& x,
                                                const std::optional<Tensor>& weight,
                                                const Shape& /*axes*/, const Shape& laid,
                                                bool /*centred*/, double /*epsilon*/,
                                                std::optional<DType> total) {
  check_laid(x, weight, laid);
  if (grad) check_operand("gradient", *grad, {x.shape(), grad->dtype()});
  const DType widest = detail::widest_dtype(grad.value_or(x).dtype());
  if (total && detail::kind_of(*total) != detail::kind_of(widest))
    detail::fail<TypeError>("totals of ", widest, " cannot be given as ", *total);
  const TensorSpec totals{laid, total.value_or(widest)};
  return {detail::spec_of(x), totals, totals};
}

TensorSpec rescale_channels_meta(const Tensor& x, const Tensor& centre, const Tensor& scale,
                                 const Tensor& shift, int64_t axis) {
  check_laid(x, std::nullopt, {});
  const Shape channels{x.shape()[normalize_axis(axis, x.ndim())]};
  DType dtype = x.dtype();
  for (const Tensor& given : {centre, scale, shift}) {
    check_operand("coefficient", given, {channels, given.dtype()});
    if (is_complex(given.dtype())) dtype = detail::complex_dtype(x.dtype());
  }
  return {x.shape(), dtype};
}

TensorSpec places_of_maxima_meta(const Tensor& x, const Shape& sizes,
                                 const std::optional<Tensor>& bounds) {
  const int64_t count = std::ssize(sizes);
  if (count < 1 || count > 3 || x.ndim() != count + 2 || std::ranges::min(sizes) < 1)
    fail<ValueError>("x is ", x.shape(), ", for windows in ", sizes);
  int64_t windows = 0;
  for (int64_t i = 0; i < count; ++i) {
    if (x.shape()[2 + i] == 0)
      fail<ValueError>("axis ", 2 + i, " of ", x.shape(), " has no elements to pool");
    windows += detail::element_count({x.shape()[2 + i], sizes[i], 8}) / (8 * x.shape()[2 + i]);
  }
  if (bounds) check_operand("bounds", *bounds, {{windows, 2}, DType::int64});
  return {replace_axes(x.shape(), 2, count, sizes), DType::int64};
}

TensorSpec log_likelihood_meta(const Tensor& x, const Tensor& label, int64_t axis) {
  const Shape kept = replace_axes(x.shape(), normalize_axis(axis, x.ndim()), 1, {1});
  check_operand("label", label, {kept, label.dtype()});
  return {kept, detail::compute_dtype(x.dtype())};
}

TensorSpec log_likelihood_backward_meta(const Tensor& grad, const Tensor& x, const Tensor& label,
                                        int64_t axis) {
  check_operand("gradient", grad, {log_likelihood_meta(x, label, axis).shape, grad.dtype()});
  return detail::spec_of(x);
}

std::vector<TensorSpec> cross_entropy_meta(const Tensor& x, const Tensor& label,
                                           const std::optional<Tensor>& weight, int64_t axis,
                                           const std::string& reduction) {
  const TensorSpec rows = log_likelihood_meta(x, label, axis);
  if (weight)
    check_operand("weight", *weight,
                  {{x.shape()[normalize_axis(axis, x.ndim())]}, weight->dtype()});
  if (reduction != "mean" && reduction != "sum" && reduction != "none")
    fail<ValueError>("the reduction is 'mean', 'sum' or 'none', not '", reduction, "'");
  if (!is_floating_point(x.dtype())) fail<TypeError>("x must be floating, not ", x.dtype());
  return {{reduction == "none" ? rows.shape : Shape(), x.dtype()}, {{}, rows.dtype}};
}

TensorSpec cross_entropy_backward_meta(const std::optional<Tensor>& grad, const Tensor& x,
                                       const Tensor& label, const std::optional<Tensor>& weight,
                                       const Tensor& divisor, int64_t axis) {
  const std::vector<TensorSpec> results =
      cross_entropy_meta(x, label, weight, axis, grad && grad->ndim() > 0 ? "none" : "sum");
  if (grad) check_operand("gradient", *grad, results[0]);
  check_operand("divisor", divisor, results[1]);
  return detail::spec_of(x);
}

Pooling::Pooling(const Shape& listed, const Shape& image)
    : axis(listed.empty() ? 0 : listed[0]), pooled(image) {
  if (listed.size() != 9 || image.size() != 4 || (axis != 1 && axis != 2))
    detail::fail<ValueError>(listed, " is not a pooling of ", image);
  size = for_each_axis({listed[1], listed[5]}, 2, "kernel_size");
  for (size_t i = 0; i < 2; ++i) {
    const int64_t* given = listed.begin() + 2 + 4 * i;
    if (given[0] < 1 || std::min(given[1], given[2]) < 0 || std::max(given[1], given[2]) >= size[i])
      detail::fail<ValueError>(listed, " is not a pooling of ", image);
    sweeps[i] = {given[0], 1, given[1], given[2]};
    pooled[axis + i] = sweeps[i].places(image[axis + i], size[i]);
  }
}

Geometry Pooling::geometry() const {
  const auto& [rows, columns] = sweeps;
  return Geometry({0, 0}, {}, {rows.stride, columns.stride},
                  Shape{rows.before, rows.after, columns.before, columns.after}, {1});
}

TensorSpec pool_meta(const Tensor& x, const Shape& pooling) {
  return {Pooling(pooling, x.shape()).pooled, x.dtype()};
}

TensorSpec max_pool_backward_meta(const Tensor& grad, const Tensor& x, const Shape& pooling) {
  check_operand("gradient", grad, pool_meta(x, pooling));
  return detail::spec_of(x);
}

TensorSpec sum_pool_transposed_meta(const Tensor& x, const Shape& pooling, const Shape& shape) {
  check_operand("gradient", x, {Pooling(pooling, shape).pooled, x.dtype()});
  return {shape, x.dtype()};
}

Shape pad_margins(const Shape& shape, const Shape& pad, const std::string& mode,
                  const std::optional<std::string>& data_format, bool from_left) {
  using detail::fail;
  if (mode != "constant" && mode != "reflect" && mode != "replicate" && mode != "circular")
    fail<ValueError>("the mode is 'constant', 'reflect', 'replicate' or 'circular', not '", mode,
                     "'");
  const int64_t rank = std::ssize(shape), pairs = std::ssize(pad) / 2;
  const bool every_axis = mode == "constant" && pairs == rank;
  const bool last = data_format && has_channels_last(*data_format) && !every_axis;
  if (pad.size() % 2 != 0 || pairs > rank - last ||
      std::ranges::any_of(pad, [](int64_t size) { return size < 0 || size > INT32_MAX; }))
    fail<ValueError>("pad must be pairs of sizes for axes of ", shape, ", but is ", pad);
  if (every_axis && from_left) return pad;
  Shape margins(2 * rank, 0);
  for (int64_t pair = 0; pair < pairs; ++pair) {
    const int64_t axis = rank - 1 - last - pair, length = shape[axis];
    const int64_t most = std::max(pad[2 * pair], pad[2 * pair + 1]);
    if (mode != "constant" && most > 0 && (length == 0 || (mode == "reflect" && most >= length)))
      fail<ValueError>("axis ", axis, " of length ", length, " is too short to ", mode, " by ",
                       most);
    std::copy_n(pad.begin() + 2 * pair, 2, margins.begin() + 2 * axis);
  }
  return margins;
}

TensorSpec pad_meta(const Tensor& x, const Shape& pad, const std::string& mode,
                    const std::optional<std::string>& data_format, bool pad_from_left_axis) {
  const Shape margins = pad_margins(x.shape(), pad, mode, data_format, pad_from_left_axis);
  Shape shape = x.shape();
  for (int64_t axis = 0; axis < x.ndim(); ++axis)
    shape[axis] += margins[2 * axis] + margins[2 * axis + 1];
  return {shape, x.dtype()};
}

}  // namespace argand::meta
