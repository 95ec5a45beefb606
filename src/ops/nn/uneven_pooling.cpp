// Adaptive and fractional pooling, whose windows differ in size.
#include <cmath>

#include "argand/arithmetic.h"
#include "generated/meta.h"
#include "ops/nn/images.h"

namespace argand::ops {

namespace {

// The windows along one axis.
struct UnevenWindows {
  // Window i of `size` covers [floor(i * length / size), ceil((i + 1) * length / size)).
  static UnevenWindows adaptive(const Tensor& x, int64_t length, int64_t size) {
    checked_product(length, 2 * size);
    const Tensor numbers = positions_like(x, size), starts = floor_divide(numbers * length, size);
    return {starts, floor_divide((numbers + 1) * length + (size - 1), size) - starts,
            length / size + (length % size == 0 ? 0 : 2)};
  }

  // The elements of each, as two axes in place of one. A shorter window is filled up.
  Tensor elements(const Tensor& x, int64_t axis, const Scalar& filler) const {
    const Tensor taps = positions_like(x, widest);
    const Tensor places = minimum(expand_dims(starts, {1}) + taps, x.shape()[axis] - 1);
    const Tensor is_own = less(taps, expand_dims(counts, {1}));
    const detail::TrustedIndices own;
    return where(regrouped(is_own, 2, 0, Shape(x.ndim() - axis - 1, 1)), take(x, places, axis),
                 filler);
  }

  Tensor starts, counts;
  int64_t widest;
};

void refuse_mask(bool return_mask) {
  if (return_mask) fail<ValueError>("it gives one tensor; for two, call the form _with_index");
}

std::vector<Tensor> with_values(const Tensor& x, const Tensor& places) {
  return {reshaped(gather_trusted(flatten(x, 2, -1), flatten(places, 2, -1), 2), places.shape()),
          places};
}

std::vector<Tensor> adaptive_max_pool(const Tensor& x, int64_t count, const Shape& output_size) {
  first_place_axis(x, count);
  const Shape sizes = meta::for_each_axis(output_size, count, "output_size");
  return with_values(x, _places_of_maxima(x.detach(), sizes, std::nullopt, 0));
}

// Window i starts at floor((i + u) * step) - floor(u * step).
std::vector<Tensor> fractional_max_pool(const Tensor& x, int64_t count, const Shape& output_size,
                                        const std::optional<Shape>& kernel_size,
                                        std::optional<double> random_u) {
  first_place_axis(x, count);
  const Shape sizes = meta::for_each_axis(output_size, count, "output_size");
  const Shape widths = meta::for_each_axis(kernel_size.value_or(Shape{0}), count, "kernel_size", 0);
  if (random_u && !(*random_u > 0 && *random_u < 1))
    fail<ValueError>("random_u must be in (0, 1), but is ", *random_u);
  const Tensor u = random_u ? full({}, *random_u, DType::float64, x.device())
                            : rand({}, DType::float64, x.device());
  std::vector<Tensor> bounds;
  int64_t widest = 1;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t length = x.shape()[2 + i], size = sizes[i], width = widths[i],
                  shortest = length / size;
    if (size > length || width > length)
      fail<ValueError>("axis ", 2 + i, " of ", x.shape(), " is shorter than the output's ", size,
                       " or the window's ", width);
    const auto real = [](int64_t n) { return static_cast<double>(n); };
    const double step =
        real(length - width) / real(std::max<int64_t>(size - (width > 0 ? 1 : 0), 1));
    // Windows that do not overlap then have one of two sizes.
    const double reach = std::min(real(shortest + 2) / step - 1,
                                  real(length + 1 - shortest) / step - real(size - 1));
    const Tensor shift = width > 0 ? u : u * reach;
    const Tensor edges = astype(
        floor((_iota(size + 1, DType::float64, x.device()) + shift) * step) - floor(shift * step),
        DType::int64);
    const Tensor starts = narrowed(edges, 0, 0, size);
    bounds.push_back(stack(
        {starts, minimum(width > 0 ? starts + width : narrowed(edges, 0, 1, size + 1), length)},
        1));
    widest = std::max({widest, width, width > 0 ? 0 : shortest + 2});
  }
  return with_values(x, _places_of_maxima(x.detach(), sizes, concat(bounds), widest));
}

}  // namespace

Tensor adaptive_means(const Tensor& x, int64_t axis, int64_t size) {
  const int64_t length = x.shape()[axis];
  if (length == 0) fail<ValueError>("axis ", axis, " of ", x.shape(), " has no elements to pool");
  if (length % size == 0)
    return mean(regrouped(x, axis, 1, {size, length / size}), Shape{axis + 1});
  // A few windows are read where they lie.
  if (size <= 8) {
    std::vector<Tensor> means;
    means.reserve(size);
    for (int64_t i = 0; i < size; ++i)
      means.push_back(mean(narrowed(x, axis, checked_product(i, length) / size,
                                    (checked_product(i + 1, length) - 1) / size + 1),
                           Shape{axis}));
    return stack(means, axis);
  }
  const UnevenWindows windows = UnevenWindows::adaptive(x, length, size);
  const Tensor counts =
      astype(laid_along(windows.counts, axis, x.ndim()), detail::real_dtype(x.dtype()));
  return sum(windows.elements(x, axis, 0), Shape{axis + 1}) / counts;
}

// From the last axis to the first, so that the first of equal elements wins.
Tensor places_of_maxima_composite(const Tensor& x, const Shape& sizes,
                                  const std::optional<Tensor>& bounds, int64_t widest) {
  meta::places_of_maxima_meta(x, sizes, bounds);
  Tensor values = x, index;
  int64_t end = bounds ? bounds->shape()[0] : 0;
  for (int64_t axis = x.ndim() - 1, step = 1; axis >= 2; step *= x.shape()[axis--]) {
    const int64_t size = sizes[axis - 2];
    const auto column = [&](int64_t which) {
      return _slice(*bounds, {Slice{end - size, end}, which});
    };
    const UnevenWindows windows = bounds ? UnevenWindows{column(0), column(1) - column(0), widest}
                                         : UnevenWindows::adaptive(x, x.shape()[axis], size);
    end -= size;
    const Tensor elements = windows.elements(values, axis, -HUGE_VAL);
    values = max(elements, Shape{axis + 1});
    const Tensor place = argmax(elements, axis + 1) + laid_along(windows.starts, axis, x.ndim());
    index = index.defined() ? place * step + take_along_axis(index, place, axis) : place;
  }
  return index;
}

Tensor adaptive_max_pool1d_composite(const Tensor& x, const Shape& output_size, bool return_mask) {
  refuse_mask(return_mask);
  return adaptive_max_pool(x, 1, output_size)[0];
}
Tensor adaptive_max_pool2d_composite(const Tensor& x, const Shape& output_size, bool return_mask) {
  refuse_mask(return_mask);
  return adaptive_max_pool(x, 2, output_size)[0];
}
Tensor adaptive_max_pool3d_composite(const Tensor& x, const Shape& output_size, bool return_mask) {
  refuse_mask(return_mask);
  return adaptive_max_pool(x, 3, output_size)[0];
}

std::vector<Tensor> adaptive_max_pool1d_with_index_composite(const Tensor& x,
                                                             const Shape& output_size) {
  return adaptive_max_pool(x, 1, output_size);
}
std::vector<Tensor> adaptive_max_pool2d_with_index_composite(const Tensor& x,
                                                             const Shape& output_size) {
  return adaptive_max_pool(x, 2, output_size);
}
std::vector<Tensor> adaptive_max_pool3d_with_index_composite(const Tensor& x,
                                                             const Shape& output_size) {
  return adaptive_max_pool(x, 3, output_size);
}

Tensor fractional_max_pool2d_composite(const Tensor& x, const Shape& output_size,
                                       const std::optional<Shape>& kernel_size,
                                       std::optional<double> random_u, bool return_mask) {
  refuse_mask(return_mask);
  return fractional_max_pool(x, 2, output_size, kernel_size, random_u)[0];
}
std::vector<Tensor> fractional_max_pool2d_with_index_composite(
    const Tensor& x, const Shape& output_size, const std::optional<Shape>& kernel_size,
    std::optional<double> random_u) {
  return fractional_max_pool(x, 2, output_size, kernel_size, random_u);
}

Tensor fractional_max_pool3d_composite(const Tensor& x, const Shape& output_size,
                                       const std::optional<Shape>& kernel_size,
                                       std::optional<double> random_u, bool return_mask) {
  refuse_mask(return_mask);
  return fractional_max_pool(x, 3, output_size, kernel_size, random_u)[0];
}
std::vector<Tensor> fractional_max_pool3d_with_index_composite(
    const Tensor& x, const Shape& output_size, const std::optional<Shape>& kernel_size,
    std::optional<double> random_u) {
  return fractional_max_pool(x, 3, output_size, kernel_size, random_u);
}

}  // namespace argand::ops
