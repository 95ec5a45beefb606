// The fft namespace: sizes, axes and norms around the three Fourier kernels.
#include <cmath>

#include "argand/settings.h"
#include "ops/arrays/arrays.h"
#include "ops/fused.h"

namespace argand::ops {

using plan::Program;
using plan::Term;

namespace {

using Sizes = std::optional<Shape>;
enum class Direction : uint8_t { forward, inverse };

// The axes of a transform, none negative, and the signal's length along each.
struct Extent {
  Shape axes;
  Shape lengths;
};

// With `halved`, x holds only the first half of the last of the axes.
Extent extent_of(const Tensor& x, const Sizes& sizes, const Sizes& axes, bool halved = false) {
  Extent extent;
  if (axes) {
    meta::normalize_axes(axes, x.ndim());
    for (const int64_t axis : *axes) extent.axes.push_back(meta::normalize_axis(axis, x.ndim()));
  } else {
    const int64_t count = sizes ? std::ssize(*sizes) : x.ndim();
    if (count > x.ndim()) fail<ValueError>("s is ", *sizes, ", but x is only ", x.shape());
    for (int64_t axis = x.ndim() - count; axis < x.ndim(); ++axis) extent.axes.push_back(axis);
  }
  if (sizes && sizes->size() != extent.axes.size())
    fail<ValueError>("s and axes differ in length: s is ", *sizes, ", axes is ", *axes);
  for (size_t i = 0; i < extent.axes.size(); ++i) {
    int64_t length = x.shape()[extent.axes[i]];
    if (halved && i + 1 == extent.axes.size()) length = checked_product(2, length - 1);
    if (sizes && (*sizes)[i] != -1) length = (*sizes)[i];
    if (length < 1) {
      fail<ValueError>("a transform needs at least one point, but would have ", length,
                       " along axis ", extent.axes[i], " of ", x.shape());
    }
    extent.lengths.push_back(length);
  }
  return extent;
}

Sizes one_size(std::optional<int64_t> n) {
  if (n && *n < 1) fail<ValueError>("n must be positive, but is ", *n);
  return n ? Sizes(Shape{*n}) : std::nullopt;
}

Shape two_axes(const Sizes& axes) {
  if (axes && axes->size() != 2) fail<ValueError>("expected two axes, but axes is ", *axes);
  return axes.value_or(Shape{-2, -1});
}

double scale_of(const Extent& extent, const std::string& norm, Direction direction) {
  double points = 1;
  for (const int64_t length : extent.lengths) points *= static_cast<double>(length);
  if (norm == "ortho") return 1 / std::sqrt(points);
  if (norm != "backward" && norm != "forward")
    fail<ValueError>("norm must be 'backward', 'ortho' or 'forward', but is '", norm, "'");
  return (norm == "forward") == (direction == Direction::forward) ? 1 / points : 1;
}

Tensor resized(Tensor x, const Extent& extent) {
  for (size_t i = 0; i < extent.axes.size(); ++i) {
    const int64_t axis = extent.axes[i];
    const int64_t missing = extent.lengths[i] - x.shape()[axis];
    if (missing < 0) x = narrowed(x, axis, 0, extent.lengths[i]);
    if (missing <= 0) continue;
    const Shape padding = meta::replace_axes(x.shape(), axis, 1, {missing});
    x = concat({x, zeros(padding, x.dtype(), x.device())}, axis);
  }
  return x;
}

Tensor complex_valued(const Tensor& x) {
  return astype(x, detail::complex_dtype(x.dtype()), false);
}

Tensor moved(const Tensor& x, int64_t from, int64_t to) {
  return from == to ? x : moveaxis(x, {from}, {to});
}

// The axis that is halved. The others are left in the extent.
int64_t take_last_axis(Extent& extent, const Tensor& x) {
  if (extent.axes.empty()) fail<ValueError>("there is no axis of ", x.shape(), " to transform");
  const int64_t axis = extent.axes.back();
  extent.axes = Shape(extent.axes.begin(), extent.axes.end() - 1);
  return axis;
}

Tensor complex_transform(const Tensor& x, const Sizes& sizes, const Sizes& axes,
                         const std::string& norm, Direction direction) {
  Extent extent = extent_of(x, sizes, axes);
  const double scale = scale_of(extent, norm, direction);
  if (extent.axes.empty()) return astype(x, detail::complex_dtype(x.dtype()));
  // Where half of the last axis is zeros, the other axes go first, and do without those.
  if (extent.axes.size() > 1 && extent.lengths.back() / 2 >= x.shape()[extent.axes.back()]) {
    const Extent last{{take_last_axis(extent, x)}, {extent.lengths.back()}};
    const bool inverse = direction == Direction::inverse;
    const Tensor lines = _dft(complex_valued(resized(x, extent)), extent.axes, inverse, 1);
    return _dft(resized(lines, last), last.axes, inverse, scale);
  }
  return _dft(complex_valued(resized(x, extent)), extent.axes, direction == Direction::inverse,
              scale);
}

// Here and in the next function, the direction only decides the scale.
Tensor from_real(const Tensor& x, const Sizes& sizes, const Sizes& axes, const std::string& norm,
                 Direction direction) {
  Extent extent = extent_of(x, sizes, axes);
  const double scale = scale_of(extent, norm, direction);
  const Tensor signal = resized(x, extent);
  const int64_t axis = take_last_axis(extent, x);
  const int64_t last = x.ndim() - 1;
  const Tensor half = moved(_real_dft(moved(signal, axis, last), scale), last, axis);
  return extent.axes.empty() ? half : _dft(half, extent.axes, false, 1);
}

Tensor to_real(const Tensor& x, const Sizes& sizes, const Sizes& axes, const std::string& norm,
               Direction direction) {
  Extent extent = extent_of(x, sizes, axes, true);
  const double scale = scale_of(extent, norm, direction);
  const int64_t axis = take_last_axis(extent, x);
  const int64_t length = extent.lengths.back();
  const int64_t last = x.ndim() - 1;
  // Zeros stay zeros along the other axes, so they are added afterwards.
  const int64_t terms = length / 2 + 1;
  Tensor half =
      complex_valued(resized(resized(x, {{axis}, {std::min(terms, x.shape()[axis])}}), extent));
  if (!extent.axes.empty()) half = _dft(half, extent.axes, true, 1);
  half = resized(half, {{axis}, {terms}});
  return moved(_hermitian_dft(moved(half, axis, last), length, scale), last, axis);
}

// Multiplies those terms of half a spectrum of n points that stand for a mirror image too.
Tensor weigh_pairs(const Tensor& half, int64_t n, double weight) {
  const Tensor k = arange(n / 2 + 1, std::nullopt, 1, DType::int64, half.device());
  const Tensor paired = logical_and(greater(k, 0), less(k, (n + 1) / 2));
  return multiply(half, astype(where(paired, weight, 1.0), detail::real_dtype(half.dtype())));
}

// Terms from `negative_from` on stand for negative frequencies.
Tensor frequencies(int64_t n, int64_t count, int64_t negative_from, double spacing,
                   std::optional<DType> dtype, std::optional<Device> device) {
  one_size(n);
  if (spacing == 0) fail<ValueError>("the spacing d must not be 0");
  if (dtype && !is_floating_point(*dtype))
    fail<TypeError>(*dtype, " cannot hold frequencies, which are real numbers");
  const DType result = dtype.value_or(get_default_dtype());
  // A product with the rounded step has digits to spare for anything narrower than float64.
  if (const double step = 1 / (double(n) * spacing);
      result != DType::float64 && std::isnormal(step)) {
    const DType wide = result == DType::float32 ? result : DType::float64;
    Tensor values = _progression(negative_from, std::copysign(0, step), step, wide, device);
    if (count > negative_from) {
      const Tensor negatives = _progression(count - negative_from, -step, -step, wide, device);
      values = concat({values, _reversed(negatives, 0)}, 0);
    }
    return astype(values, result, false);
  }
  Program program;
  const Term k = program.input(arange(count, std::nullopt, 1, DType::float64, device));
  return evaluate(program, where(less(k, negative_from), k, k - n) / (double(n) * spacing), result);
}

Tensor rolled_by_half(const Tensor& x, const Sizes& axes, int64_t sign) {
  const Shape listed = meta::listed_axes(meta::normalize_axes(axes, x.ndim()));
  Shape shifts;
  for (const int64_t axis : listed) shifts.push_back(sign * (x.shape()[axis] / 2));
  return listed.empty() ? clone(x) : roll(x, shifts, listed);
}

}  // namespace

Tensor fftn_composite(const Tensor& x, const Sizes& s, const Sizes& axes, const std::string& norm) {
  return complex_transform(x, s, axes, norm, Direction::forward);
}
Tensor ifftn_composite(const Tensor& x, const Sizes& s, const Sizes& axes,
                       const std::string& norm) {
  return complex_transform(x, s, axes, norm, Direction::inverse);
}
Tensor rfftn_composite(const Tensor& x, const Sizes& s, const Sizes& axes,
                       const std::string& norm) {
  return from_real(x, s, axes, norm, Direction::forward);
}
Tensor irfftn_composite(const Tensor& x, const Sizes& s, const Sizes& axes,
                        const std::string& norm) {
  return to_real(x, s, axes, norm, Direction::inverse);
}

Tensor fft_composite(const Tensor& x, std::optional<int64_t> n, int64_t axis,
                     const std::string& norm) {
  return fftn_composite(x, one_size(n), Shape{axis}, norm);
}
Tensor ifft_composite(const Tensor& x, std::optional<int64_t> n, int64_t axis,
                      const std::string& norm) {
  return ifftn_composite(x, one_size(n), Shape{axis}, norm);
}
Tensor rfft_composite(const Tensor& x, std::optional<int64_t> n, int64_t axis,
                      const std::string& norm) {
  return rfftn_composite(x, one_size(n), Shape{axis}, norm);
}
Tensor irfft_composite(const Tensor& x, std::optional<int64_t> n, int64_t axis,
                       const std::string& norm) {
  return irfftn_composite(x, one_size(n), Shape{axis}, norm);
}

Tensor fft2_composite(const Tensor& x, const Sizes& s, const Sizes& axes, const std::string& norm) {
  return fftn_composite(x, s, two_axes(axes), norm);
}
Tensor ifft2_composite(const Tensor& x, const Sizes& s, const Sizes& axes,
                       const std::string& norm) {
  return ifftn_composite(x, s, two_axes(axes), norm);
}
Tensor rfft2_composite(const Tensor& x, const Sizes& s, const Sizes& axes,
                       const std::string& norm) {
  return rfftn_composite(x, s, two_axes(axes), norm);
}
Tensor irfft2_composite(const Tensor& x, const Sizes& s, const Sizes& axes,
                        const std::string& norm) {
  return irfftn_composite(x, s, two_axes(axes), norm);
}

Tensor hfft_composite(const Tensor& x, std::optional<int64_t> n, int64_t axis,
                      const std::string& norm) {
  return to_real(conj(x), one_size(n), Shape{axis}, norm, Direction::forward);
}
Tensor ihfft_composite(const Tensor& x, std::optional<int64_t> n, int64_t axis,
                       const std::string& norm) {
  return conj(from_real(x, one_size(n), Shape{axis}, norm, Direction::inverse));
}

Tensor hfftn_composite(const Tensor& x, const std::optional<Shape>& s,
                       const std::optional<Shape>& axes, const std::string& norm) {
  return to_real(conj(x), s, axes, norm, Direction::forward);
}
Tensor ihfftn_composite(const Tensor& x, const std::optional<Shape>& s,
                        const std::optional<Shape>& axes, const std::string& norm) {
  return conj(from_real(x, s, axes, norm, Direction::inverse));
}

Tensor fftfreq_composite(int64_t n, double d, std::optional<DType> dtype,
                         std::optional<Device> device) {
  return frequencies(n, n, n - n / 2, d, dtype, device);
}
Tensor rfftfreq_composite(int64_t n, double d, std::optional<DType> dtype,
                          std::optional<Device> device) {
  return frequencies(n, n / 2 + 1, n / 2 + 1, d, dtype, device);
}

Tensor fftshift_composite(const Tensor& x, const Sizes& axes) { return rolled_by_half(x, axes, 1); }
Tensor ifftshift_composite(const Tensor& x, const Sizes& axes) {
  return rolled_by_half(x, axes, -1);
}

Tensor real_dft_backward_composite(const Tensor& grad, const Shape& shape, double scale) {
  const int64_t n = shape[meta::normalize_axis(-1, std::ssize(shape))];
  return _hermitian_dft(weigh_pairs(grad, n, 0.5), n, scale);
}

Tensor hermitian_dft_backward_composite(const Tensor& grad, double scale) {
  const Tensor half = _real_dft(grad, scale);
  return weigh_pairs(half, grad.shape().back(), 2);
}

}  // namespace argand::ops
