// Where each view operator's result lies in its input's memory.
#include "meta/views.h"

#include <cmath>

#include "core/dtype_traits.h"
#include "core/fail.h"
#include "generated/meta.h"
#include "meta/shapes.h"

namespace argand::meta {

using detail::fail;
using detail::layout_of;

namespace {

// Fills in a size of -1.
Shape resolve_shape(const Tensor& x, const Shape& shape) {
  Shape result = shape;
  int64_t* unknown = std::ranges::find(result, -1);
  if (unknown != result.end()) {
    if (std::ranges::count(shape, -1) > 1)
      fail<ValueError>("the shape ", shape, " has more than one -1");
    *unknown = 1;
    const int64_t known = detail::element_count(result);
    if (known == 0) fail<ValueError>("the -1 in ", shape, " could be any size");
    *unknown = x.size() / known;
  }
  if (detail::element_count(result) != x.size()) {
    fail<ValueError>("x is ", x.shape(), ", and its ", x.size(), " elements do not fill ", shape);
  }
  return result;
}

}  // namespace

std::optional<Layout> reshape_view(const Tensor& x, const Shape& shape) {
  Layout layout{resolve_shape(x, shape), {}, 0, x.dtype()};
  layout.strides = detail::contiguous_strides(layout.shape);
  if (x.is_contiguous()) return layout;
  // From the innermost axis, new axes use up runs of old ones that are evenly spaced in memory.
  int64_t old_axis = x.ndim();
  int64_t left = 1;
  int64_t stride = 1;
  for (size_t axis = layout.shape.size(); axis-- > 0;) {
    const int64_t size = layout.shape[axis];
    while (left % size != 0) {
      if (x.shape()[--old_axis] == 1) continue;
      if (left == 1) stride = x.strides()[old_axis];
      if (x.strides()[old_axis] != stride * left) return std::nullopt;
      left *= x.shape()[old_axis];
    }
    layout.strides[axis] = stride;
    stride *= size;
    left /= size;
  }
  return layout;
}

std::optional<Layout> flatten_view(const Tensor& x, int64_t start_axis, int64_t stop_axis) {
  const Shape old = x.ndim() == 0 ? Shape{1} : x.shape();
  const int64_t start = normalize_axis(start_axis, std::ssize(old));
  const int64_t stop = normalize_axis(stop_axis, std::ssize(old));
  if (start > stop) {
    fail<ValueError>("start_axis ", start_axis, " comes after stop_axis ", stop_axis, "; x is ",
                     x.shape());
  }
  Shape shape;
  for (int64_t axis = 0; axis < std::ssize(old); ++axis) {
    if (axis > start && axis <= stop) {
      shape.back() *= old[axis];
    } else {
      shape.push_back(old[axis]);
    }
  }
  return reshape_view(x, shape);
}

std::optional<Layout> permute_dims_view(const Tensor& x, const Shape& axes) {
  if (std::ssize(axes) != x.ndim()) fail<ValueError>("x is ", x.shape(), ", but axes is ", axes);
  normalize_axes(axes, x.ndim());
  Layout layout = layout_of(x);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = normalize_axis(axes[i], x.ndim());
    layout.shape[i] = x.shape()[axis];
    layout.strides[i] = x.strides()[axis];
  }
  return layout;
}

std::optional<Layout> matrix_transpose_view(const Tensor& x) {
  if (x.ndim() < 2) fail<ValueError>("expected at least 2 axes, but x is ", x.shape());
  Layout layout = layout_of(x);
  std::swap(layout.shape.back(), layout.shape[x.ndim() - 2]);
  std::swap(layout.strides.back(), layout.strides[x.ndim() - 2]);
  return layout;
}

std::optional<Layout> broadcast_to_view(const Tensor& x, const Shape& shape) {
  check_broadcasts_to(x.shape(), shape);
  Layout layout{shape, shape, 0, x.dtype()};
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    layout.strides[axis] = broadcast_stride(x, axis, std::ssize(shape));
  }
  return layout;
}

std::optional<Layout> real_part_view(const Tensor& x) {
  if (!is_complex(x.dtype())) fail<TypeError>("expected complex numbers, not ", x.dtype());
  Layout layout{x.shape(), x.strides(), 0, detail::real_dtype(x.dtype())};
  for (int64_t& stride : layout.strides) stride *= 2;
  return layout;
}

std::optional<Layout> imag_part_view(const Tensor& x) {
  Layout layout = real_part_view(x).value();
  layout.byte_offset = itemsize(layout.dtype);
  return layout;
}

std::optional<Layout> window_view(const Tensor& x, const Shape& shape, const Shape& strides,
                                  int64_t byte_offset, DType dtype) {
  if (!x.is_contiguous()) return std::nullopt;
  return place_layout(x, shape, strides, byte_offset, dtype);
}

Layout place_layout(const Tensor& x, const Shape& shape, const Shape& strides, int64_t byte_offset,
                    DType dtype) {
  Layout layout{shape, strides, byte_offset, dtype};
  const auto [low, high] = byte_range(layout);
  const auto [first, last] = byte_range(layout_of(x));
  if (low < high && (low < first || high > last))
    fail<ValueError>("bytes ", low, " to ", high, " are outside the tensor's ", first, " to ",
                     last);
  const int64_t alignment = itemsize(detail::real_dtype(dtype));
  if (low < high && (byte_offset % alignment != 0 || detail::address_of(x) % alignment != 0))
    fail<ValueError>(dtype, " data needs an address that is a multiple of ", alignment);
  return layout;
}

std::pair<int64_t, int64_t> byte_range(const Layout& layout) {
  if (layout.shape.size() != layout.strides.size())
    fail<ValueError>("the shape ", layout.shape, " does not fit the strides ", layout.strides);
  if (detail::element_count(layout.shape) == 0) return {0, 0};
  // Far enough inside int64 that offsets can be added and subtracted.
  constexpr double limit = 0x1p61;
  const int64_t size = itemsize(layout.dtype);
  double span = std::abs(static_cast<double>(layout.byte_offset));
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    span += std::abs(static_cast<double>(layout.strides[axis])) *
            static_cast<double>(layout.shape[axis]) * static_cast<double>(size);
  }
  if (span > limit) fail<ValueError>("the strides ", layout.strides, " reach too far");
  std::pair range(layout.byte_offset, layout.byte_offset + size);
  for (size_t axis = 0; axis < layout.shape.size(); ++axis) {
    const int64_t reach = (layout.shape[axis] - 1) * layout.strides[axis] * size;
    (reach < 0 ? range.first : range.second) += reach;
  }
  return range;
}

}  // namespace argand::meta
