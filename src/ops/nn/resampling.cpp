// Images at other sizes and places.
#include <cmath>

#include "argand/arithmetic.h"
#include "ops/fused.h"
#include "ops/nn/images.h"
#include "ops/precision.h"

namespace argand::ops {

namespace {

enum class Filter : uint8_t { nearest, linear, cubic, area };

Filter filter_for(const std::string& mode, int64_t axes) {
  constexpr std::string_view linear_names[] = {"linear", "bilinear", "trilinear"};
  if (mode == "nearest") return Filter::nearest;
  if (mode == "area") return Filter::area;
  if (mode == "bicubic" && axes == 2) return Filter::cubic;
  if (mode == linear_names[axes - 1]) return Filter::linear;
  fail<ValueError>("for ", axes + 2, " axes the mode is 'nearest', 'area', '",
                   linear_names[axes - 1], axes == 2 ? "' or 'bicubic'" : "'", ", not '", mode,
                   "'");
}

// The weight of a sample at this distance. `a` is the cubic's slope at 1.
Tensor weight_at(Filter filter, const Tensor& distance, double a) {
  const Tensor d = abs(distance);
  if (filter == Filter::linear) return relu(1 - d);
  const Tensor far = where(less(d, 2), (d - 1) * square(d - 2) * a, 0);
  return where(less(d, 1), (d * (a + 2) - (a + 3)) * square(d) + 1, far);
}

struct Resizing {
  Filter filter;
  bool align_corners, aligns_starts, antialias;

  // `step` is how many old samples one new one spans.
  Tensor along(const Tensor& x, int64_t axis, int64_t size, double step) const {
    const int64_t length = x.shape()[axis];
    if (filter == Filter::area) return adaptive_means(x, axis, size);
    if (align_corners)
      step = size > 1 ? static_cast<double>(length - 1) / static_cast<double>(size - 1) : 0;
    if (step == 1 && size == length) return x;
    const Tensor numbers = _iota(size, DType::float64, x.device());
    const auto at = [&](const Tensor& places) {
      return take(x, astype(clip(places, 0, length - 1), DType::int64), axis);
    };
    // The margin keeps a place that is whole from being rounded to just under it.
    if (filter == Filter::nearest) return at(numbers * step + (align_corners ? 0.5 : 0x1p-30));

    const bool from_start =
        align_corners || (aligns_starts && filter == Filter::linear && !antialias);
    const Tensor centres =
        expand_dims(from_start ? numbers * step : (numbers + 0.5) * step - 0.5, {0});
    const double width = antialias ? std::clamp(step, 1.0, static_cast<double>(length)) : 1;
    const double reach = width * (filter == Filter::cubic ? 2 : 1);
    const Tensor taps =
        _iota(2 * static_cast<int64_t>(std::ceil(reach)), DType::float64, x.device());
    const Tensor places = floor(centres - reach) + 1 + expand_dims(taps, {1});
    Tensor weights = weight_at(filter, (places - centres) / width, antialias ? -0.5 : -0.75);
    if (antialias) {
      weights = where(logical_and(greater_equal(places, 0), less(places, length)), weights, 0);
      weights = weights / sum(weights, Shape{0});
    }
    weights = astype(weights, detail::real_dtype(x.dtype()), false);
    // Two taps at a time, each pair in one pass.
    Tensor total;
    for (int64_t tap = 0; tap < taps.size(); tap += 2) {
      plan::Program program;
      const auto term = [&](int64_t k) {
        const plan::Term weight = program.input(laid_along(_slice(weights, {k}), axis, x.ndim()));
        return weight * program.input(at(_slice(places, {k})));
      };
      const plan::Term first = term(tap), pair = first + term(tap + 1);
      total = evaluate(program, total.defined() ? program.input(total) + pair : pair, x.dtype());
    }
    return total;
  }
};

Shape unfolding_margins(const Shape& paddings) {
  const Shape given = meta::for_each_axis(paddings, paddings.size() == 4 ? 4 : 2, "paddings", 0);
  return {given[0], given[given.size() - 2], given[1], given.back()};
}

// Splits the channels, the height and the width into these parts, and joins them in another order.
Tensor shuffled(const Tensor& x, const std::string& data_format, const Shape& parts,
                const Shape& order, const Shape& sizes) {
  const bool last = meta::has_channels_last(data_format);
  const Tensor moved =
      permute_dims(regrouped(last ? moveaxis(x, {3}, {1}) : x, 1, 3, parts), order);
  if (!last) return regrouped(clone(moved), 1, moved.ndim() - 1, sizes);
  return clone(moveaxis(regrouped(moved, 1, moved.ndim() - 1, sizes), {1}, {3}));
}

Shape image_sizes(const Tensor& x, const std::string& data_format) {
  const int64_t first = first_place_axis(x, 2, data_format);
  return {x.shape()[first == 1 ? 3 : 1], x.shape()[first], x.shape()[first + 1]};
}

}  // namespace

Tensor interpolate_composite(const Tensor& x, const std::optional<Shape>& size,
                             std::optional<double> scale_factor, const std::string& mode,
                             bool align_corners, int64_t align_mode,
                             const std::optional<std::string>& data_format,
                             std::optional<bool> recompute_scale_factor, bool antialias,
                             std::optional<double> second_factor,
                             std::optional<double> third_factor) {
  const int64_t axes = x.ndim() - 2;
  if (axes < 1 || axes > 3) fail<ValueError>("expected 3 to 5 axes, but x is ", x.shape());
  if (size.has_value() == scale_factor.has_value())
    fail<ValueError>("give either the size or the scale factor");
  if (align_mode != 0 && align_mode != 1)
    fail<ValueError>("align_mode is 0 or 1, not ", align_mode);
  const Resizing resizing{filter_for(mode, axes), align_corners, align_mode == 1, antialias};
  const int64_t first = first_place_axis(x, axes, data_format.value_or("NC"));
  const std::optional<double> factors[] = {scale_factor, second_factor, third_factor};
  Tensor out = resizing.filter == Filter::nearest ? x : widened(x);
  // The last axis is the slowest to gather along, so it goes where the tensor is smallest.
  std::vector<std::tuple<bool, int64_t, int64_t, double>> passes;
  for (int64_t i = 0; i < axes; ++i) {
    const auto length = static_cast<double>(x.shape()[first + i]);
    const double factor = factors[i].value_or(scale_factor.value_or(0));
    const double count = size ? static_cast<double>(meta::for_each_axis(*size, axes, "size")[i])
                              : std::floor(length * factor);
    if (!(length > 0 && count >= 1 && count <= INT32_MAX))
      fail<ValueError>("axis ", first + i, " of ", x.shape(), " cannot be resized to ", count);
    const bool grows = count > length;
    passes.emplace_back(grows, grows ? -i : i, count,
                        size || recompute_scale_factor == true ? length / count : 1 / factor);
  }
  std::ranges::sort(passes);
  for (const auto& [grows, i, count, step] : passes)
    out = resizing.along(out, first + std::abs(i), count, step);
  if (resizing.filter != Filter::nearest) out = rounded_like(out, x);
  return detail::is_same_tensor(out, x) ? clone(x) : out;
}

Tensor affine_grid_composite(const Tensor& theta, const Shape& out_shape, bool align_corners) {
  const int64_t axes = std::ssize(out_shape) - 2;
  if (axes < 2 || axes > 3 || theta.shape() != Shape{out_shape[0], axes, axes + 1})
    fail<ValueError>("theta ", theta.shape(), " does not fit images of ", out_shape);
  const Shape sizes =
      meta::for_each_axis({out_shape.begin() + 2, out_shape.end()}, axes, "out_shape");
  std::vector<Tensor> coordinates;
  for (int64_t i = axes - 1; i >= 0; --i) {
    const double end = sizes[i] == 1   ? 0
                       : align_corners ? 1
                                       : 1 - 1 / static_cast<double>(sizes[i]);
    coordinates.push_back(
        laid_along(linspace(-end, end, sizes[i], theta.dtype(), theta.device()), i, axes));
  }
  coordinates.push_back(ones({}, theta.dtype(), theta.device()));
  const Tensor points = flatten(stack(broadcast_arrays(coordinates), -1), 0, -2);
  return regrouped(matmul(points, matrix_transpose(theta)), 1, 1, sizes);
}

Tensor pixel_shuffle_composite(const Tensor& x, int64_t upscale_factor,
                               const std::string& data_format) {
  const Shape sizes = image_sizes(x, data_format);
  const int64_t r = meta::for_each_axis({upscale_factor}, 1, "upscale_factor")[0],
                channels = sizes[0] / (r * r);
  if (sizes[0] % (r * r) != 0) fail<ValueError>(sizes[0], " channels are no multiple of ", r * r);
  return shuffled(x, data_format, {channels, r, r, sizes[1], sizes[2]}, {0, 1, 4, 2, 5, 3},
                  {channels, checked_product(sizes[1], r), checked_product(sizes[2], r)});
}

Tensor pixel_unshuffle_composite(const Tensor& x, int64_t downscale_factor,
                                 const std::string& data_format) {
  const Shape sizes = image_sizes(x, data_format);
  const int64_t r = meta::for_each_axis({downscale_factor}, 1, "downscale_factor")[0];
  if (sizes[1] % r != 0 || sizes[2] % r != 0)
    fail<ValueError>("the image ", sizes[1], " by ", sizes[2], " is no multiple of ", r);
  return shuffled(x, data_format, {sizes[0], sizes[1] / r, r, sizes[2] / r, r}, {0, 1, 3, 5, 2, 4},
                  {checked_product(sizes[0], r * r), sizes[1] / r, sizes[2] / r});
}

Tensor channel_shuffle_composite(const Tensor& x, int64_t groups, const std::string& data_format) {
  const int64_t axis = channel_axis(x, data_format), channels = x.shape()[axis];
  if (groups < 1 || channels % groups != 0)
    fail<ValueError>(channels, " channels do not form ", groups, " groups");
  return _reshape(
      clone(moveaxis(regrouped(x, axis, 1, {groups, channels / groups}), {axis}, {axis + 1})),
      x.shape());
}

Tensor temporal_shift_composite(const Tensor& x, int64_t seg_num, double shift_ratio,
                                const std::string& data_format) {
  const int64_t axis = channel_axis(x, data_format) + 1;
  if (seg_num < 1 || x.shape()[0] % seg_num != 0)
    fail<ValueError>(x.shape()[0], " frames do not form segments of ", seg_num);
  if (!(shift_ratio >= 0 && shift_ratio <= 0.5))
    fail<ValueError>("shift_ratio must be in [0, 0.5], but is ", shift_ratio);
  const Tensor clips = regrouped(x, 0, 1, {x.shape()[0] / seg_num, seg_num}),
               out = zeros_like(clips);
  const int64_t channels = clips.shape()[axis];
  const auto moved = static_cast<double>(channels) * shift_ratio;
  const int64_t cuts[] = {0, static_cast<int64_t>(moved), static_cast<int64_t>(2 * moved),
                          channels};
  const auto copy = [&](int part, int64_t to, int64_t from) {
    const auto frames = [&](const Tensor& whole, int64_t start) {
      return narrowed(narrowed(whole, axis, cuts[part], cuts[part + 1]), 1, start,
                      start + seg_num - to - from);
    };
    assign(frames(out, to), frames(clips, from));
  };
  copy(0, 1, 0), copy(1, 0, 1), copy(2, 0, 0);
  return _reshape(out, x.shape());
}

Tensor functional_unfold_composite(const Tensor& x, const Shape& kernel_sizes, const Shape& strides,
                                   const Shape& paddings, const Shape& dilations) {
  first_place_axis(x, 2);
  const Shape margins = unfolding_margins(paddings);
  const Tensor padded =
      margins == Shape(4, 0) ? x : pad(x, meta::replace_axes(margins, 0, 0, Shape(4, 0)));
  const Tensor columns = clone(
      permute_dims(_windows(padded, 2, kernel_sizes, strides, dilations), {0, 1, 4, 5, 2, 3}));
  return flatten(flatten(columns, 4, 5), 1, 3);
}

Tensor fold_composite(const Tensor& x, const Shape& output_sizes, const Shape& kernel_sizes,
                      const Shape& strides, const Shape& paddings, const Shape& dilations) {
  const Shape sizes = meta::for_each_axis(output_sizes, 2, "output_sizes"),
              window = meta::for_each_axis(kernel_sizes, 2, "kernel_sizes");
  const Shape margins = unfolding_margins(paddings);
  const auto [rows, columns] = meta::Geometry(sizes, window, strides, margins, dilations).axes;
  const int64_t down = rows.places(sizes[0], window[0]),
                across = columns.places(sizes[1], window[1]);
  if (x.ndim() != 3 || x.shape()[1] % (window[0] * window[1]) != 0 ||
      x.shape()[2] != checked_product(down, across))
    fail<ValueError>("x is ", x.shape(), ", for ", down, " by ", across, " windows of ", window);
  const int64_t channels = x.shape()[1] / (window[0] * window[1]);
  const Tensor windows = permute_dims(
      regrouped(x, 1, 2, {channels, window[0], window[1], down, across}), {0, 1, 4, 5, 2, 3});
  const Shape padded{x.shape()[0], channels, sizes[0] + margins[0] + margins[1],
                     sizes[1] + margins[2] + margins[3]};
  const Tensor sums = _sum_windows(windows, padded, 2, window, strides, dilations);
  return _slice(sums, {Ellipsis(), Slice{margins[0], margins[0] + sizes[0]},
                       Slice{margins[2], margins[2] + sizes[1]}});
}

}  // namespace argand::ops
