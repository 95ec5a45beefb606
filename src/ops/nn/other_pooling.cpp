// Pooling along one or three axes, which is made of poolings along two, and unpooling.
#include <cmath>

#include "argand/arithmetic.h"
#include "ops/checks.h"
#include "ops/nn/images.h"

namespace argand::ops {

namespace {

// The arguments of a pooling along all axes, as those of one along two of them.
struct Windows {
  Windows(const Tensor& x, int64_t count, const Shape& kernel_size,
          const std::optional<Shape>& stride, const Padding& padding,
          const std::string& data_format)
      : first(first_place_axis(x, count, data_format)),
        sizes(meta::for_each_axis(kernel_size, count, "kernel_size")),
        sweeps(meta::sweeps_of({x.shape().begin() + first, x.shape().begin() + first + count},
                               sizes, stride.value_or(sizes), padding, {1})) {}

  // pool(images, size, stride, padding, format) along `span` axes from the i-th on. The axes before
  // them become the batch, and those after them the channels.
  template <class Pool>
  std::vector<Tensor> along(const Tensor& x, int64_t i, int64_t span, const Pool& pool) const {
    const int64_t axis = first + i, rest = x.ndim() - axis - span;
    const int64_t outer = meta::spanned_size(x.shape(), 0, axis),
                  inner = meta::spanned_size(x.shape(), axis + span, rest);
    const meta::Sweep rows = span == 2 ? sweeps[i] : meta::Sweep(), &columns = sweeps[i + span - 1];
    const Shape plane =
        meta::with_rank({x.shape().begin() + axis, x.shape().begin() + axis + span}, 2);
    const Tensor images = _reshape(x, rest == 0 ? Shape{outer, 1, plane[0], plane[1]}
                                                : Shape{outer, plane[0], plane[1], inner});
    std::vector<Tensor> results = pool(
        images, Shape{span == 2 ? sizes[i] : 1, sizes[i + span - 1]},
        Shape{rows.stride, columns.stride},
        Shape{rows.before, rows.after, columns.before, columns.after}, rest == 0 ? "NCHW" : "NHWC");
    for (Tensor& out : results) {
      const int64_t* end = out.shape().end() - (rest == 0 ? 0 : 1);
      out = _reshape(out, meta::replace_axes(x.shape(), axis, span, {end - span, end}));
    }
    return results;
  }

  template <class Pool> Tensor everywhere(const Tensor& x, const Pool& pool) const {
    const auto only = [&](const auto&... arguments) { return std::vector{pool(arguments...)}; };
    const int64_t count = std::ssize(sizes), span = std::min<int64_t>(count, 2);
    const Tensor planes = along(x, count - span, span, only)[0];
    return count == 3 ? along(planes, 0, 1, only)[0] : planes;
  }

  Tensor means(const Tensor& x, bool ceil_mode, bool exclusive,
               std::optional<double> divisor = {}) const {
    return everywhere(x, [&](const Tensor& images, const Shape& size, const Shape& stride,
                             const Shape& margins, const char* format) {
      return avg_pool2d(images, size, stride, margins, ceil_mode, exclusive, divisor, format);
    });
  }

  Tensor maxima(const Tensor& x, bool return_mask, bool ceil_mode) const {
    if (return_mask) fail<ValueError>("it gives one tensor; for two, call the form _with_index");
    return everywhere(x, [&](const Tensor& images, const Shape& size, const Shape& stride,
                             const Shape& margins, const char* format) {
      return max_pool2d(images, size, stride, margins, false, ceil_mode, format);
    });
  }

  std::vector<Tensor> maxima_with_index(const Tensor& x, bool ceil_mode) const {
    const auto pool = [&](const Tensor& images, const Shape& size, const Shape& stride,
                          const Shape& margins, const char* format) {
      return max_pool2d_with_index(images, size, stride, margins, ceil_mode, format);
    };
    if (sizes.size() == 1) return along(x, 0, 1, pool);
    const std::vector<Tensor> planes = along(x, 1, 2, pool), depths = along(planes[0], 0, 1, pool);
    return {depths[0], depths[1] * meta::spanned_size(x.shape(), first + 1, 2) +
                           take_along_axis(planes[1], depths[1], first)};
  }

  int64_t first;
  Shape sizes;
  std::vector<meta::Sweep> sweeps;
};

Tensor window_norms(const Tensor& x, const Windows& windows, double p, bool ceil_mode) {
  if (!(p > 0)) fail<ValueError>("norm_type must be positive, but is ", p);
  if (std::isinf(p)) return windows.maxima(abs(x), false, ceil_mode);
  const Tensor totals = windows.means(pow(abs(x), p), ceil_mode, false, 1),
               vanishes = equal(totals, 0);
  return where(vanishes, 0, pow(where(vanishes, 1, totals), 1 / p));
}

Tensor adaptive_avg_pool(Tensor x, int64_t count, const Shape& output_size,
                         const std::string& data_format) {
  const int64_t first = first_place_axis(x, count, data_format);
  const Shape sizes = meta::for_each_axis(output_size, count, "output_size");
  if (std::ranges::count(sizes, 1) == count && x.size() > 0)
    return mean(x, meta::listed_axes(((meta::AxisSet{1} << count) - 1) << first), true);
  Shape window;
  for (int64_t i = 0; i < count && x.shape()[first + i] % sizes[i] == 0; ++i)
    window.push_back(x.shape()[first + i] / sizes[i]);
  if (std::ssize(window) == count && x.size() > 0)
    return Windows(x, count, window, {}, Shape{0}, data_format).means(x, false, true);
  for (int64_t i = 0; i < count; ++i) x = adaptive_means(x, first + i, sizes[i]);
  return x;
}

Tensor max_unpool(const Tensor& x, const Tensor& indices, int64_t count, const Shape& kernel_size,
                  const std::optional<Shape>& stride, const Shape& padding,
                  const std::string& data_format, const std::optional<Shape>& output_size) {
  const Windows windows(x, count, kernel_size, stride, padding, data_format);
  if (indices.shape() != x.shape())
    fail<ValueError>("the indices are ", indices.shape(), ", for ", x.shape());
  const int64_t first = windows.first;
  Shape sizes;
  for (int64_t i = 0; i < count; ++i) {
    const meta::Sweep& sweep = windows.sweeps[i];
    sizes.push_back(checked_product(x.shape()[first + i], 2 * sweep.stride) / 2 - sweep.stride +
                    windows.sizes[i] - sweep.before - sweep.after);
  }
  if (output_size) {
    const int64_t skipped = std::ssize(*output_size) == x.ndim() ? first : 0;
    sizes = meta::for_each_axis(
        skipped > 0 ? Shape(output_size->begin() + skipped, output_size->begin() + skipped + count)
                    : *output_size,
        count, "output_size");
  }
  const Tensor places = flatten(indices, first, first + count - 1),
               values = flatten(x, first, first + count - 1);
  const int64_t total = detail::element_count(sizes);
  check_indices(places, total, "place");
  const Tensor out =
      zeros(meta::replace_axes(values.shape(), first, 1, {total}), x.dtype(), x.device());
  return regrouped(_scatter(out, places, values, first), first, 1, sizes);
}

}  // namespace

Tensor avg_pool1d_composite(const Tensor& x, const Shape& kernel_size,
                            const std::optional<Shape>& stride, const Padding& padding,
                            bool exclusive, bool ceil_mode) {
  return Windows(x, 1, kernel_size, stride, padding, "NCL").means(x, ceil_mode, exclusive);
}

Tensor avg_pool3d_composite(const Tensor& x, const Shape& kernel_size,
                            const std::optional<Shape>& stride, const Padding& padding,
                            bool ceil_mode, bool exclusive, std::optional<double> divisor_override,
                            const std::string& data_format) {
  if (divisor_override == 0) fail<ValueError>("divisor_override is 0");
  const Windows windows(x, 3, kernel_size, stride, padding, data_format);
  return divisor_override ? windows.means(x, ceil_mode, exclusive, 1) / *divisor_override
                          : windows.means(x, ceil_mode, exclusive);
}

Tensor max_pool1d_composite(const Tensor& x, const Shape& kernel_size,
                            const std::optional<Shape>& stride, const Padding& padding,
                            bool return_mask, bool ceil_mode) {
  return Windows(x, 1, kernel_size, stride, padding, "NCL").maxima(x, return_mask, ceil_mode);
}

Tensor max_pool3d_composite(const Tensor& x, const Shape& kernel_size,
                            const std::optional<Shape>& stride, const Padding& padding,
                            bool return_mask, bool ceil_mode, const std::string& data_format) {
  return Windows(x, 3, kernel_size, stride, padding, data_format).maxima(x, return_mask, ceil_mode);
}

std::vector<Tensor> max_pool1d_with_index_composite(const Tensor& x, const Shape& kernel_size,
                                                    const std::optional<Shape>& stride,
                                                    const Padding& padding, bool ceil_mode) {
  return Windows(x, 1, kernel_size, stride, padding, "NCL").maxima_with_index(x, ceil_mode);
}

std::vector<Tensor> max_pool3d_with_index_composite(const Tensor& x, const Shape& kernel_size,
                                                    const std::optional<Shape>& stride,
                                                    const Padding& padding, bool ceil_mode,
                                                    const std::string& data_format) {
  return Windows(x, 3, kernel_size, stride, padding, data_format).maxima_with_index(x, ceil_mode);
}

Tensor lp_pool1d_composite(const Tensor& x, double norm_type, const Shape& kernel_size,
                           const std::optional<Shape>& stride, const Padding& padding,
                           bool ceil_mode, const std::string& data_format) {
  return window_norms(x, Windows(x, 1, kernel_size, stride, padding, data_format), norm_type,
                      ceil_mode);
}

Tensor lp_pool2d_composite(const Tensor& x, double norm_type, const Shape& kernel_size,
                           const std::optional<Shape>& stride, const Padding& padding,
                           bool ceil_mode, const std::string& data_format) {
  return window_norms(x, Windows(x, 2, kernel_size, stride, padding, data_format), norm_type,
                      ceil_mode);
}

Tensor adaptive_avg_pool1d_composite(const Tensor& x, const Shape& output_size,
                                     const std::string& data_format) {
  return adaptive_avg_pool(x, 1, output_size, data_format);
}
Tensor adaptive_avg_pool2d_composite(const Tensor& x, const Shape& output_size,
                                     const std::string& data_format) {
  return adaptive_avg_pool(x, 2, output_size, data_format);
}
Tensor adaptive_avg_pool3d_composite(const Tensor& x, const Shape& output_size,
                                     const std::string& data_format) {
  return adaptive_avg_pool(x, 3, output_size, data_format);
}

Tensor max_unpool1d_composite(const Tensor& x, const Tensor& indices, const Shape& kernel_size,
                              const std::optional<Shape>& stride, const Shape& padding,
                              const std::string& data_format,
                              const std::optional<Shape>& output_size) {
  return max_unpool(x, indices, 1, kernel_size, stride, padding, data_format, output_size);
}
Tensor max_unpool2d_composite(const Tensor& x, const Tensor& indices, const Shape& kernel_size,
                              const std::optional<Shape>& stride, const Shape& padding,
                              const std::string& data_format,
                              const std::optional<Shape>& output_size) {
  return max_unpool(x, indices, 2, kernel_size, stride, padding, data_format, output_size);
}
Tensor max_unpool3d_composite(const Tensor& x, const Tensor& indices, const Shape& kernel_size,
                              const std::optional<Shape>& stride, const Shape& padding,
                              const std::string& data_format,
                              const std::optional<Shape>& output_size) {
  return max_unpool(x, indices, 3, kernel_size, stride, padding, data_format, output_size);
}

}  // namespace argand::ops
