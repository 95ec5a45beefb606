// Statistics that sort or count.
#include <cmath>

#include "argand/arithmetic.h"
#include "argand/settings.h"
#include "ops/arrays/arrays.h"
#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/precision.h"
#include "ops/reductions.h"

namespace argand::ops {

namespace {

// Where in sorted rows of these lengths the shares lie.
Tensor rank_of_share(const Tensor& shares, const Tensor& lengths,
                     const std::string& interpolation) {
  Tensor exact = shares * astype(maximum(lengths - 1, 0), DType::float64);
  if (interpolation == "linear") return exact;
  if (interpolation == "lower") return floor(exact);
  if (interpolation == "higher") return ceil(exact);
  if (interpolation == "nearest") return round(exact);
  if (interpolation == "midpoint") return (floor(exact) + ceil(exact)) / 2;
  fail<ValueError>(
      "the interpolation is 'linear', 'lower', 'higher', 'midpoint' or 'nearest', not '",
      interpolation, "'");
}

Tensor quantiles(const Tensor& x, const Operand& q, const std::optional<Shape>& axis, bool keepdim,
                 const std::string& interpolation, bool skips_nan) {
  const auto* given = std::get_if<Tensor>(&q.value());
  const Tensor shares = given ? astype(*given, DType::float64, false)
                              : full({}, std::get<Scalar>(q.value()), DType::float64, x.device());
  if (shares.ndim() > 1)
    fail<ValueError>("q must be a number or a vector, but is ", shares.shape());
  const Tensor wrong = logical_not(logical_and(greater_equal(shares, 0), less_equal(shares, 1)));
  if (rarely(any(wrong)))
    fail<ValueError>("q must be in [0, 1], but holds ", first_where(shares, wrong));
  const Along along(x.shape(), axis);
  if (along.count() == 0) fail<ValueError>("no elements have no quantile; x is ", x.shape());
  const Shape axes = meta::listed_axes(along.axes());
  const int64_t last = x.ndim() - std::ssize(axes);
  Shape ends = axes;
  for (int64_t i = 0; i < std::ssize(ends); ++i) ends[i] = last + i;
  const Tensor input = is_inexact(x.dtype()) ? x : widened(x);
  // NaN sorts last.
  const Tensor sorted =
      sort(regrouped(moveaxis(input, axes, ends), last, std::ssize(axes), {along.count()}));
  const Tensor lengths = skips_nan
                             ? along.count() - count_nonzero(isnan(sorted), Shape{-1}, true)
                             : full(Shape(last + 1, 1), along.count(), DType::int64, x.device());
  const Tensor rank = rank_of_share(flattened(shares), lengths, interpolation);
  const auto at = [&](const Tensor& place) {
    return astype(gather_trusted(sorted, astype(place, DType::int64), last), DType::float64, false);
  };
  const Tensor below = floor(rank.detach()), weight = rank - below;
  const Tensor low = at(below), high = at(ceil(rank.detach()));
  // Beside an infinity, lerp would give NaN.
  const Tensor is_between = logical_and(isfinite(low), isfinite(high));
  Tensor found = where(
      is_between, lerp(where(is_between, low, 0), where(is_between, high, 0), weight), low + high);
  if (!skips_nan) found = where(isnan(narrowed(sorted, last, -1, along.count())), NAN, found);
  return reshaped(moveaxis(astype(found, input.dtype(), false), {-1}, {0}),
                  meta::replace_axes(along.result(keepdim), 0, 0, shares.shape()));
}

// Along an axis, for each place: the last marked one up to it, or 0.
Tensor last_marked(const Tensor& marks, int64_t axis) {
  const Tensor places = laid_along(positions_like(marks, marks.shape()[axis]), axis, marks.ndim());
  return _running_maximum(where(marks, places, 0), axis);
}

std::vector<Tensor> running_extremum(const Tensor& x, std::optional<int64_t> axis, bool largest) {
  const Tensor values = axis && x.ndim() > 0 ? x : flattened(x);
  const int64_t along = meta::normalize_axis(axis.value_or(0), values.ndim());
  const Shape shape = axis ? x.shape() : values.shape();
  const std::vector<Tensor> found = _running_extremum(values, along, largest);
  return {reshaped(found[0], shape), reshaped(found[1], shape)};
}

// The chosen element of each row, where the rows are x with its axis moved last.
template <class Choose> std::vector<Tensor> chosen_along(const Tensor& x, int64_t axis,
                                                         bool keepdim, const Choose& choose) {
  const Tensor line = x.ndim() == 0 ? flattened(x) : x;
  const Tensor rows = moveaxis(line, {axis}, {-1}), indices = choose(rows.detach());
  const Shape shape = x.ndim() == 0 ? Shape() : Along(x.shape(), Shape{axis}).result(keepdim);
  return {reshaped(gather_trusted(rows, indices, rows.ndim() - 1), shape),
          reshaped(indices, shape)};
}

// Whether each slice along the axis differs from the one before. The first does.
Tensor changes_along(const Tensor& x, int64_t axis) {
  const int64_t size = x.shape()[axis];
  const Tensor first = ones(meta::replace_axes(x.shape(), axis, 1, {std::min<int64_t>(size, 1)}),
                            DType::boolean, x.device());
  return concat({first, not_equal(narrowed(x, axis, 1, size), narrowed(x, axis, 0, -1))}, axis);
}

// The ends of a histogram's range, as float64 tensors.
std::pair<Tensor, Tensor> histogram_range(const Tensor& x, int64_t bins, double low, double high) {
  if (bins < 1) fail<ValueError>("bins must be positive, but is ", bins);
  const bool from_data = low == 0 && high == 0 && x.size() > 0;
  const auto end = [&](double given, bool is_last) {
    if (!from_data) return full({}, given, DType::float64, x.device());
    return astype(is_last ? max(x.detach()) : min(x.detach()), DType::float64, false);
  };
  const Tensor first = end(low, false), last = end(high, true);
  if (!usually(logical_and(less_equal(first, last), isfinite(last - first))))
    fail<ValueError>("[", least_element(first), ", ", greatest_element(last),
                     "] is no finite range");
  const Tensor margin = astype(equal(first, last), DType::float64) / 2;
  return {first - margin, last + margin};
}

Tensor counted(const Tensor& bins, int64_t count, const std::optional<Tensor>& weights) {
  if (weights && weights->shape() != bins.shape())
    fail<ValueError>("the weights are ", weights->shape(), ", for ", bins.shape());
  const Tensor terms = weights ? flattened(*weights) : ones({}, DType::int64, bins.device());
  const DType dtype =
      is_inexact(terms.dtype()) ? detail::widest_dtype(terms.dtype()) : DType::int64;
  const Tensor totals = _scatter_add(zeros({count}, dtype, bins.device()), flattened(bins),
                                     astype(terms, dtype, false), 0);
  return is_inexact(dtype) ? astype(totals, terms.dtype(), false) : totals;
}

}  // namespace

Tensor quantile_composite(const Tensor& x, const Operand& q, const std::optional<Shape>& axis,
                          bool keepdim, const std::string& interpolation) {
  return quantiles(x, q, axis, keepdim, interpolation, false);
}

Tensor nanquantile_composite(const Tensor& x, const Operand& q, const std::optional<Shape>& axis,
                             bool keepdim, const std::string& interpolation) {
  return quantiles(x, q, axis, keepdim, interpolation, true);
}

Tensor nanmedian_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdim,
                           const std::string& mode) {
  if (mode != "avg" && mode != "min")
    fail<ValueError>("mode must be 'avg' or 'min', not '", mode, "'");
  return quantiles(x, 0.5, axis, keepdim, mode == "avg" ? "linear" : "lower", true);
}

std::vector<Tensor> running_extremum_composite(const Tensor& x, int64_t axis, bool largest) {
  axis = meta::normalize_axis(axis, x.ndim());
  if (x.size() == 0) return {clone(x), empty(x.shape(), DType::int64, x.device())};
  const DType whole = is_unsigned(x.dtype()) ? DType::uint64 : DType::int64;
  Tensor keys = is_inexact(x.dtype()) ? x : astype(x, whole, false);
  if (!largest) keys = is_inexact(x.dtype()) ? -keys : bitwise_invert(keys);
  const Tensor places =
      last_marked(logical_or(equal(keys, _running_maximum(keys, axis)), isnan(keys)), axis);
  return {gather_trusted(x, places, axis), places};
}

std::vector<Tensor> cummax_composite(const Tensor& x, std::optional<int64_t> axis) {
  return running_extremum(x, axis, true);
}
std::vector<Tensor> cummin_composite(const Tensor& x, std::optional<int64_t> axis) {
  return running_extremum(x, axis, false);
}

std::vector<Tensor> kthvalue_composite(const Tensor& x, int64_t k, std::optional<int64_t> axis,
                                       bool keepdim) {
  return chosen_along(x, axis.value_or(-1), keepdim, [&](const Tensor& rows) {
    if (k < 1 || k > rows.shape().back())
      fail<ValueError>("k is ", k, ", among ", rows.shape().back(), " elements");
    return clone(narrowed(_order(rows, k, false), rows.ndim() - 1, k - 1, k));
  });
}

std::vector<Tensor> mode_composite(const Tensor& x, int64_t axis, bool keepdim) {
  return chosen_along(x, axis, keepdim, [](const Tensor& rows) {
    const int64_t last = rows.ndim() - 1;
    const Tensor order = argsort(rows);
    const Tensor start = last_marked(changes_along(gather_trusted(rows, order, last), last), last);
    return gather_trusted(
        order, argmax(positions_like(rows, rows.shape().back()) - start, last, true), last);
  });
}

std::vector<Tensor> unique_consecutive_composite(const Tensor& x, std::optional<int64_t> axis) {
  const Tensor values = axis ? x : flattened(x);
  const int64_t along = meta::normalize_axis(axis.value_or(0), values.ndim());
  const meta::AxisSet others = meta::normalize_axes(std::nullopt, values.ndim()) ^ meta::AxisSet{1}
                                                                                       << along;
  const Tensor begins = any(changes_along(values, along), meta::listed_axes(others));
  const Tensor starts = _true_positions(begins), runs = cumulative_sum(begins, 0, DType::int64) - 1;
  return {take(values, starts, along), axis ? runs : reshaped(runs, x.shape()),
          diff(starts, 0, 1, std::nullopt, full({1}, begins.size(), DType::int64, x.device()))};
}

Tensor bincount_composite(const Tensor& x, const std::optional<Tensor>& weights,
                          int64_t minlength) {
  if (x.ndim() != 1) fail<ValueError>("expected a vector, but x is ", x.shape());
  if (minlength < 0) fail<ValueError>("minlength must not be negative, but is ", minlength);
  if (x.size() == 0) return counted(x, minlength, weights);
  const Tensor least = min(x);
  if (rarely(less(least, 0)))
    fail<ValueError>("x must not be negative, but holds ", least_element(least));
  return counted(x, std::max(minlength, _numbers_up_to(x).size()), weights);
}

Tensor numbers_up_to_composite(const Tensor& x) {
  if (x.size() == 0) return positions_like(x, 0);
  const Scalar greatest = max(x).item();
  if (greatest.real() > 0x1p62)
    fail<ValueError>("x holds ", greatest, ", which is too large for a size");
  return positions_like(x, std::max<int64_t>(greatest.to<int64_t>() + 1, 0));
}

// The elements outside the range go to one more bin, which is dropped.
Tensor histogram_composite(const Tensor& input, int64_t bins, double min, double max,
                           const std::optional<Tensor>& weight, bool density) {
  const auto [low, high] = histogram_range(input, bins, min, max);
  const int64_t count = checked_product(bins, 8) / 8;
  plan::Program program;
  const plan::Term x = program.convert(program.input(input.detach()), DType::float64);
  const plan::Term first = program.input(low), last = program.input(high);
  const plan::Term bin = minimum((x - first) * count / (last - first), count - 1);
  const Tensor places = evaluate(
      program, where(logical_and(greater_equal(x, first), less_equal(x, last)), bin, count),
      DType::int64);
  Tensor totals = narrowed(counted(places, count + 1, weight), 0, 0, count);
  if (!density) return totals;
  const Tensor wide = astype(totals, DType::float64);
  return rounded_like(wide / sum(wide) * count / (high - low), weight ? *weight : input);
}

Tensor histogram_bin_edges_composite(const Tensor& input, int64_t bins, double min, double max) {
  const auto [low, high] = histogram_range(input, bins, min, max);
  const Tensor shares =
      linspace(0.0, 1.0, checked_product(bins, 8) / 8 + 1, DType::float64, input.device());
  return astype(lerp(low, high, shares), input.dtype(), false);
}

}  // namespace argand::ops
