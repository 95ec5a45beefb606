// Pooling, as reductions over a view of windows.
#include <cmath>

#include "argand/arithmetic.h"
#include "meta/layers.h"
#include "meta/windows.h"
#include "ops/arrays/arrays.h"
#include "ops/fused.h"
#include "ops/precision.h"
#include "ops/reductions.h"

namespace argand::ops {

namespace {

class Pooling {
 public:
  Pooling(const Tensor& x, const Shape& kernel_size, const std::optional<Shape>& stride,
          const Padding& padding, bool ceil_mode, const std::string& data_format)
      : axis_(meta::has_channels_last(data_format) ? 1 : 2),
        size_(meta::for_each_axis(kernel_size, 2, "kernel_size")),
        geometry_(lengths_of(x, data_format), size_, stride.value_or(size_), padding, {1}) {
    for (size_t i = 0; i < 2; ++i) {
      const meta::Sweep& sweep = geometry_.axes[i];
      if (std::max(sweep.before, sweep.after) >= size_[i])
        fail<ValueError>("a padding of ", std::max(sweep.before, sweep.after),
                         " leaves windows of ", size_[i], " with no elements");
      const int64_t length = x.shape()[axis_ + i];
      const int64_t total = length + sweep.before + sweep.after;
      // With ceil_mode even the first window may overhang, by less than a stride.
      const bool one =
          ceil_mode && length > 0 && size_[i] > total && size_[i] - total < sweep.stride;
      const int64_t next = one ? 0 : sweep.places(length, size_[i]) * sweep.stride;
      // One more window, if some elements are left over and it starts inside the image.
      if (ceil_mode && next - sweep.stride + size_[i] < total && next < length + sweep.before)
        overhang_[i] = next + size_[i] - total;
    }
  }

  explicit Pooling(const meta::Pooling& given)
      : axis_(given.axis), size_(given.size), geometry_(given.geometry()) {}

  // As ops/convolution.yaml describes it. The overhang counts as padding.
  Shape listed() const {
    const auto& [rows, columns] = geometry_.axes;
    return {axis_,
            size_[0],
            rows.stride,
            rows.before,
            rows.after + overhang_[0],
            size_[1],
            columns.stride,
            columns.before,
            columns.after + overhang_[1]};
  }

  Shape window_axes() const { return {axis_ + 2, axis_ + 3}; }
  double window_size() const { return static_cast<double>(size_[0] * size_[1]); }

  Tensor windows(const Tensor& x, const Scalar& padding, const Scalar& overhang) const {
    const auto& [rows, columns] = geometry_.axes;
    const Tensor padded =
        with_margins(x, {rows.before, rows.after, columns.before, columns.after}, padding);
    return _windows(with_margins(padded, {0, overhang_[0], 0, overhang_[1]}, overhang), axis_,
                    size_, {rows.stride, columns.stride}, {1});
  }

  // The transpose of windows() on an image of this shape, where nothing overhangs.
  Tensor sum_of_windows(const Tensor& parts, const Shape& shape) const {
    const auto& [rows, columns] = geometry_.axes;
    const Shape padded = meta::replace_axes(shape, axis_, 2,
                                            {rows.before + shape[axis_] + rows.after,
                                             columns.before + shape[axis_ + 1] + columns.after});
    Tensor sums = _sum_windows(parts, padded, axis_, size_, {rows.stride, columns.stride}, {1});
    if (padded == shape) return sums;
    const Tensor band = narrowed(sums, axis_, rows.before, rows.before + shape[axis_]);
    return clone(narrowed(band, axis_ + 1, columns.before, columns.before + shape[axis_ + 1]));
  }

  // Shares each window's gradient among its largest elements. Padding is not one, even among
  // elements of -inf.
  Tensor shared_by_largest(const Tensor& grad, const Tensor& x) const {
    const Tensor values = windows(x, -HUGE_VAL, -HUGE_VAL),
                 largest = max(values, window_axes(), true);
    if (!is_padded()) return _extremum_backward(grad, values, largest, window_axes());
    const Tensor inside = windows(ones(image_shape(x), DType::boolean, x.device()), false, false);
    const Tensor winners = logical_and(inside, logical_or(equal(values, largest), isnan(values)));
    return where(winners,
                 for_each_element(grad / sum(astype(winners, grad.dtype()), window_axes())), 0);
  }

  Tensor for_each_element(const Tensor& pooled) const {
    const Tensor apart = expand_dims(pooled, window_axes());
    return broadcast_to(apart, meta::replace_axes(apart.shape(), axis_ + 2, 2, size_));
  }

  // How many elements each window holds, with or without the padding.
  Operand counts(const Tensor& x, bool exclusive) const {
    if (!(exclusive && is_padded()) && overhang_[0] + overhang_[1] == 0) return window_size();
    const Tensor image = ones(image_shape(x), detail::real_dtype(x.dtype()), x.device());
    return sum(windows(image, exclusive ? 0 : 1, 0), window_axes());
  }

  // Where in its image each window's first largest element is. Padding has no position.
  Tensor positions(const Tensor& x, const Tensor& largest) const {
    const Shape shape = image_shape(x);
    const int64_t count = detail::element_count(shape);
    const DType dtype = count <= INT32_MAX ? DType::int32 : DType::int64;
    const Tensor numbers =
        windows(reshape(arange(0, count, 1, dtype, x.device()), shape), count, count);
    const Tensor values = windows(x, -HUGE_VAL, -HUGE_VAL);
    const auto place = [&](plan::Program& program, const Index& taps, const Tensor& best) {
      const plan::Term value = program.input(_slice(values, taps));
      const plan::Term found = logical_or(equal(value, program.input(best)), isnan(value));
      return where(found, program.input(_slice(numbers, taps)), count);
    };
    if (window_size() > most_passes) {
      plan::Program program;
      const plan::Term places = place(program, {}, expand_dims(largest, window_axes()));
      return astype(min(evaluate(program, places, dtype), window_axes()), DType::int64, false);
    }
    // A reduction over so few elements would be mostly overhead, so each takes a pass.
    Tensor first;
    for (int64_t tap = 0, taps = size_[0] * size_[1]; tap < taps; ++tap) {
      Index key = on_axis(axis_ + 2, values.ndim(), tap / size_[1]);
      key.emplace_back(tap % size_[1]);
      plan::Program program;
      plan::Term least = place(program, key, largest);
      if (tap > 0) least = minimum(least, program.input(first));
      first = evaluate(program, least, tap + 1 < taps ? dtype : DType::int64);
    }
    return first;
  }

 private:
  static constexpr double most_passes = 16;

  bool is_padded() const {
    const auto& [rows, columns] = geometry_.axes;
    return rows.before + rows.after + columns.before + columns.after > 0;
  }

  Shape image_shape(const Tensor& x) const {
    return meta::replace_axes(Shape(4, 1), axis_, 2, {x.shape()[axis_], x.shape()[axis_ + 1]});
  }

  Shape lengths_of(const Tensor& x, const std::string& data_format) const {
    if (x.ndim() != 4 || data_format.size() != 4)
      fail<ValueError>("expected 4 axes, but x is ", x.shape(), " as '", data_format, "'");
    return {x.shape()[axis_], x.shape()[axis_ + 1]};
  }

  Tensor with_margins(const Tensor& x, const Shape& margins, const Scalar& value) const {
    if (margins == Shape(4, 0)) return x;
    return pad(x, meta::replace_axes(Shape(8, 0), 2 * axis_, 4, margins), "constant", value);
  }

  int64_t axis_;
  Shape size_;
  meta::Geometry geometry_;
  std::array<int64_t, 2> overhang_{};
};

}  // namespace

Tensor avg_pool2d_composite(const Tensor& x, const Shape& kernel_size,
                            const std::optional<Shape>& stride, const Padding& padding,
                            bool ceil_mode, bool exclusive, std::optional<double> divisor_override,
                            const std::string& data_format) {
  if (divisor_override == 0) fail<ValueError>("divisor_override is 0");
  const Pooling pooling(x, kernel_size, stride, padding, ceil_mode, data_format);
  return divide(_sum_pool(x, pooling.listed()),
                divisor_override ? *divisor_override : pooling.counts(x, exclusive));
}

Tensor max_pool2d_composite(const Tensor& x, const Shape& kernel_size,
                            const std::optional<Shape>& stride, const Padding& padding,
                            bool return_mask, bool ceil_mode, const std::string& data_format) {
  if (return_mask) fail<ValueError>("it gives one tensor; for two, call max_pool2d_with_index");
  const Pooling pooling(x, kernel_size, stride, padding, ceil_mode, data_format);
  return _max_pool(x, pooling.listed());
}

Tensor max_pool_composite(const Tensor& x, const Shape& pooling) {
  const Pooling pool(meta::Pooling(pooling, x.shape()));
  return max(pool.windows(x, -HUGE_VAL, -HUGE_VAL), pool.window_axes());
}

Tensor max_pool_backward_composite(const Tensor& grad, const Tensor& x, const Shape& pooling) {
  const Pooling pool(meta::Pooling(pooling, x.shape()));
  return rounded_like(
      pool.sum_of_windows(pool.shared_by_largest(widened(grad), x.detach()), x.shape()), x);
}

Tensor sum_pool_composite(const Tensor& x, const Shape& pooling) {
  const Pooling pool(meta::Pooling(pooling, x.shape()));
  return sum(pool.windows(x, 0, 0), pool.window_axes());
}

Tensor sum_pool_transposed_composite(const Tensor& x, const Shape& pooling, const Shape& shape) {
  const Pooling pool(meta::Pooling(pooling, shape));
  return pool.sum_of_windows(pool.for_each_element(x), shape);
}

std::vector<Tensor> max_pool2d_with_index_composite(const Tensor& x, const Shape& kernel_size,
                                                    const std::optional<Shape>& stride,
                                                    const Padding& padding, bool ceil_mode,
                                                    const std::string& data_format) {
  const Tensor out = max_pool2d(x, kernel_size, stride, padding, false, ceil_mode, data_format);
  const Pooling pooling(x, kernel_size, stride, padding, ceil_mode, data_format);
  return {out, pooling.positions(x.detach(), out.detach())};
}

// Windows overlap, so they are added in rounds that do not: a tap or a window at a time.
Tensor sum_windows_composite(const Tensor& x, const Shape& shape, int64_t axis, const Shape& size,
                             const Shape& stride, const Shape& dilation) {
  meta::sum_windows_meta(x, shape, axis, size, stride, dilation);
  Tensor out = zeros(shape, x.dtype(), x.device());
  const Tensor windows = _windows(out, axis, size, stride, dilation);
  if (detail::is_writable(windows)) return assign(windows, x), out;
  const int64_t* sizes = x.shape().begin() + axis;
  const int64_t first = sizes[0] * sizes[1] < sizes[2] * sizes[3] ? axis : axis + 2;
  const Shape rest = meta::replace_axes(x.shape(), first, 2, {});
  for (int64_t i = 0; i < x.shape()[first]; ++i) {
    for (int64_t j = 0; j < x.shape()[first + 1]; ++j) {
      const auto round_in = [&](const Tensor& memory, const Shape& strides) {
        const int64_t offset = (i * strides[first] + j * strides[first + 1]) * itemsize(x.dtype());
        return detail::alias(memory,
                             {rest, meta::replace_axes(strides, first, 2, {}), offset, x.dtype()});
      };
      add_into(round_in(out, windows.strides()), round_in(x, x.strides()));
    }
  }
  return out;
}

}  // namespace argand::ops
