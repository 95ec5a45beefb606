#include "meta/windows.h"

#include <algorithm>

#include "core/fail.h"
#include "generated/meta.h"
#include "meta/arrays.h"

namespace argand::meta {

using detail::fail;

namespace {

// Keeps every product of two sizes inside int64.
constexpr int64_t largest_size = INT32_MAX;

}  // namespace

int64_t Sweep::places(int64_t length, int64_t size) const {
  if (size < 1 || size > largest_size || length + before + after < span(size)) {
    fail<ValueError>("a window of ", size, " with dilation ", dilation,
                     " does not fit a length of ", length, " padded to ", length + before + after);
  }
  return (length + before + after - span(size)) / stride + 1;
}

Shape for_each_axis(const Shape& given, size_t count, std::string_view name, int64_t least) {
  if (given.size() != 1 && given.size() != count)
    fail<ValueError>(name, " is ", given, ", for ", count, " axes");
  for (const int64_t number : given) {
    if (number < least || number > largest_size)
      fail<ValueError>(name, " must be from ", least, " to 2^31 - 1, but is ", given);
  }
  return given.size() == count ? given : Shape(count, given[0]);
}

bool has_channels_last(std::string_view data_format) {
  for (const std::string_view middle : {"", "L", "HW", "DHW"}) {
    if (data_format == std::string("NC").append(middle)) return false;
    if (data_format == std::string("N").append(middle).append("C")) return true;
  }
  fail<ValueError>("data_format is one such as 'NCHW' or 'NHWC', not '", data_format, "'");
}

std::vector<Sweep> sweeps_of(const Shape& lengths, const Shape& sizes, const Shape& stride,
                             const Padding& padding, const Shape& dilation) {
  const size_t count = lengths.size();
  const auto* name = std::get_if<std::string>(&padding);
  const bool same = name && (*name == "SAME" || *name == "same");
  if (name && !same && *name != "VALID" && *name != "valid")
    fail<ValueError>("a named padding is 'SAME' or 'VALID', not '", *name, "'");
  const Shape given = name ? Shape{0} : std::get<Shape>(padding);
  const size_t each = given.size() == 2 * count ? 2 : 1;
  const Shape margins = for_each_axis(given, each * count, "padding", 0);
  std::vector<Sweep> axes(count);
  for (size_t i = 0; i < count; ++i) {
    Sweep& axis = axes[i] = {for_each_axis(stride, count, "stride")[i],
                             for_each_axis(dilation, count, "dilation")[i], margins[each * i],
                             margins[each * i + each - 1]};
    if (!same) continue;
    const int64_t last_place = (lengths[i] - 1) / axis.stride * axis.stride;
    const int64_t total = std::max<int64_t>(last_place + axis.span(sizes[i]) - lengths[i], 0);
    axis.before = total / 2;
    axis.after = total - axis.before;
  }
  return axes;
}

Geometry::Geometry(const Shape& lengths, const Shape& sizes, const Shape& stride,
                   const Padding& padding, const Shape& dilation) {
  std::ranges::copy(sweeps_of(lengths, sizes, stride, padding, dilation), axes.begin());
}

std::pair<Shape, Shape> windows_layout(const Shape& image, const Shape& image_strides, int64_t axis,
                                       const Shape& size, const Shape& stride,
                                       const Shape& dilation) {
  if (axis < 0 || axis > std::ssize(image) - 2)
    fail<ValueError>(image, " has no two axes from ", axis, " on");
  const Shape sizes = for_each_axis(size, 2, "the window");
  const Geometry geometry({0, 0}, sizes, stride, Shape{0}, dilation);
  Shape shape(4, 0), strides(4, 0);
  for (size_t i = 0; i < 2; ++i) {
    const Sweep& sweep = geometry.axes[i];
    shape[i] = sweep.places(image[axis + i], sizes[i]);
    shape[2 + i] = sizes[i];
    strides[i] = image_strides[axis + i] * sweep.stride;
    strides[2 + i] = image_strides[axis + i] * sweep.dilation;
  }
  return {replace_axes(image, axis, 2, shape), replace_axes(image_strides, axis, 2, strides)};
}

std::optional<Layout> windows_view(const Tensor& x, int64_t axis, const Shape& size,
                                   const Shape& stride, const Shape& dilation) {
  const auto [shape, strides] =
      windows_layout(x.shape(), x.strides(), axis, size, stride, dilation);
  return Layout{shape, strides, 0, x.dtype()};
}

TensorSpec sum_windows_meta(const Tensor& x, const Shape& shape, int64_t axis, const Shape& size,
                            const Shape& stride, const Shape& dilation) {
  detail::element_count(shape);
  const Shape windows =
      windows_layout(shape, Shape(shape.size(), 0), axis, size, stride, dilation).first;
  if (windows != x.shape())
    fail<ValueError>("expected windows of shape ", windows, ", not ", x.shape());
  return {shape, x.dtype()};
}

}  // namespace argand::meta
