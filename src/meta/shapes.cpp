#include "meta/shapes.h"

#include <cstdlib>
#include <numeric>

#include "core/fail.h"

namespace argand::meta {

using detail::fail;

int64_t normalize_axis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    fail<AxisError>("axis ", axis, " is out of range for ", rank, " axes");
  return axis < 0 ? axis + rank : axis;
}

AxisSet normalize_axes(const std::optional<Shape>& axes, int64_t rank) {
  if (rank > max_axes) fail<ValueError>(rank, " axes are more than the limit of ", max_axes);
  if (!axes) return (AxisSet{1} << rank) - 1;
  AxisSet set = 0;
  for (const int64_t given : *axes) {
    const int64_t axis = normalize_axis(given, rank);
    if (contains(set, axis)) fail<ValueError>("axis ", axis, " is repeated in ", *axes);
    set |= AxisSet{1} << axis;
  }
  return set;
}

Shape listed_axes(AxisSet axes) {
  Shape listed;
  for (int64_t axis = 0; axis < max_axes; ++axis) {
    if (contains(axes, axis)) listed.push_back(axis);
  }
  return listed;
}

Shape reduced_shape(const Shape& shape, AxisSet axes, bool keepdims) {
  Shape result;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (!contains(axes, axis)) {
      result.push_back(shape[axis]);
    } else if (keepdims) {
      result.push_back(1);
    }
  }
  return result;
}

int64_t reduced_count(const Shape& shape, AxisSet axes) {
  int64_t count = 1;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (contains(axes, axis)) count *= shape[axis];
  }
  return count;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& other = a.size() >= b.size() ? b : a;
  int64_t* size = result.end() - other.size();
  for (const int64_t other_size : other) {
    if (*size == 1) *size = other_size;
    if (other_size != 1 && other_size != *size)
      fail<ValueError>("the shapes ", a, " and ", b, " do not broadcast");
    ++size;
  }
  return result;
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.begin(), from.end(), to.end() - from.size(),
                    [](int64_t a, int64_t b) { return a == 1 || a == b; });
}

void check_broadcasts_to(const Shape& from, const Shape& to) {
  if (!broadcasts_to(from, to)) fail<ValueError>("the shape ", from, " does not broadcast to ", to);
}

AxisSet broadcast_axes(const Shape& from, const Shape& to) {
  const size_t added = to.size() - from.size();
  AxisSet axes = 0;
  for (size_t axis = 0; axis < to.size(); ++axis) {
    if (axis < added || from[axis - added] != to[axis]) axes |= AxisSet{1} << axis;
  }
  return axes;
}

int64_t broadcast_stride(const Tensor& tensor, int64_t axis, int64_t rank) {
  const int64_t own = axis - (rank - tensor.ndim());
  return own < 0 || tensor.shape()[own] == 1 ? 0 : tensor.strides()[own];
}

Shape memory_order(const Tensor& tensor) {
  Shape order = tensor.shape();
  std::iota(order.begin(), order.end(), 0);
  if (tensor.is_contiguous()) return order;
  std::ranges::sort(
      order, {}, [&](int64_t axis) { return std::pair(-std::abs(tensor.strides()[axis]), axis); });
  return order;
}

Shape dense_strides(const Shape& shape, const Shape& order) {
  Shape strides = shape;
  int64_t stride = 1;
  for (size_t i = order.size(); i-- > 0;) {
    strides[order[i]] = stride;
    stride *= std::max<int64_t>(shape[order[i]], 1);
  }
  return strides;
}

bool is_dense(const Tensor& tensor) {
  if (tensor.is_contiguous()) return true;
  const Shape strides = dense_strides(tensor.shape(), memory_order(tensor));
  for (int64_t axis = 0; axis < tensor.ndim(); ++axis) {
    if (tensor.shape()[axis] > 1 && tensor.strides()[axis] != strides[axis]) return false;
  }
  return true;
}

}  // namespace argand::meta
