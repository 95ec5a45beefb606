// Shape rules for joining, gathering, scattering and sorting, and for the views of diagonals and of
// complex numbers' parts.
#include "meta/arrays.h"

#include "core/dtype_traits.h"
#include "core/fail.h"
#include "generated/meta.h"

namespace argand::meta {

using detail::fail;

void check_span(const Shape& shape, int64_t axis, int64_t span) {
  if (axis < 0 || span < 0 || span > std::ssize(shape) - axis)
    fail<AxisError>("the shape ", shape, " has no ", span, " axes from axis ", axis, " on");
}

int64_t spanned_size(const Shape& shape, int64_t axis, int64_t span) {
  check_span(shape, axis, span);
  int64_t size = 1;
  for (int64_t i = axis; i < axis + span; ++i) size *= shape[i];
  return size;
}

Shape replace_axes(const Shape& shape, int64_t axis, int64_t span, const Shape& sizes) {
  check_span(shape, axis, span);
  Shape result(shape.begin(), shape.begin() + axis);
  for (const int64_t size : sizes) result.push_back(size);
  for (size_t i = axis + span; i < shape.size(); ++i) result.push_back(shape[i]);
  return result;
}

Shape with_rank(const Shape& shape, int64_t rank) {
  return replace_axes(shape, 0, 0, Shape(std::max<int64_t>(rank - std::ssize(shape), 0), 1));
}

Shape gathered_shape(const Shape& x, const Shape& index, int64_t axis, int64_t span) {
  check_span(x, axis, std::max<int64_t>(span, 1));
  if (span < 1 || std::ssize(index) != std::ssize(x) - span + 1)
    fail<ValueError>("the indices ", index, " need as many axes as the tensor ", x);
  const Shape shape = replace_axes(x, axis, span, {index[axis]});
  if (!broadcasts_to(index, shape))
    fail<ValueError>("the indices ", index, " do not broadcast to ", x, " apart from axis ", axis);
  return shape;
}

TensorSpec gather_meta(const Tensor& x, const Tensor& index, int64_t axis, int64_t span) {
  return {gathered_shape(x.shape(), index.shape(), axis, span), x.dtype()};
}

TensorSpec scatter_meta(const Tensor& x, const Tensor& index, const Tensor& values, int64_t axis,
                        int64_t span) {
  check_broadcasts_to(values.shape(), gathered_shape(x.shape(), index.shape(), axis, span));
  return detail::spec_of(x);
}

TensorSpec scatter_extremum_meta(const Tensor& x, const Tensor& index, const Tensor& values,
                                 int64_t axis) {
  return scatter_meta(x, index, values, axis, 1);
}

TensorSpec checked_index_meta(const Tensor& index, int64_t size) {
  if (size < 0) fail<ValueError>("the size ", size, " is negative");
  return {index.shape(), DType::int64};
}

TensorSpec first_true_positions_meta(int64_t count) { return {{count}, DType::int64}; }

TensorSpec search_meta(const Tensor& sorted, const Tensor& values) {
  const int64_t rows = spanned_size(sorted.shape(), 0, normalize_axis(-1, sorted.ndim()));
  if (values.size() > 0 && (rows == 0 || values.size() % rows != 0))
    fail<ValueError>("the rows of ", sorted.shape(), " cannot share the values ", values.shape());
  return {values.shape(), DType::int64};
}

TensorSpec order_meta(const Tensor& x, int64_t count) {
  const int64_t last = normalize_axis(-1, x.ndim());
  if (count > x.shape()[last])
    fail<ValueError>("a row of ", x.shape(), " has no ", count, " items");
  return {replace_axes(x.shape(), last, 1, {count}), DType::int64};
}

TensorSpec concat_meta(const std::vector<Tensor>& arrays, int64_t axis) {
  if (arrays.empty()) fail<ValueError>("there are no tensors to join");
  const Shape& first = arrays[0].shape();
  TensorSpec spec{replace_axes(first, axis, 1, {0}), arrays[0].dtype()};
  for (const Tensor& x : arrays) {
    if (x.ndim() != arrays[0].ndim() || replace_axes(x.shape(), axis, 1, {first[axis]}) != first)
      fail<ValueError>("the shapes ", first, " and ", x.shape(), " differ apart from axis ", axis);
    if (__builtin_add_overflow(spec.shape[axis], x.shape()[axis], &spec.shape[axis]))
      fail<ValueError>("axis ", axis, " would have more elements than int64 can count");
  }
  return spec;
}

TensorSpec progression_meta(int64_t count, DType dtype) {
  if (is_complex(dtype) || (itemsize(dtype) != 8 && dtype != DType::float32))
    fail<TypeError>("the kernel gives float32 or a real dtype of 64 bits, not ", dtype);
  return {{count}, dtype};
}

TensorSpec triangle_meta(const Tensor& x) {
  if (x.ndim() < 2) fail<ValueError>("expected at least 2 axes, but x is ", x.shape());
  return detail::spec_of(x);
}

std::optional<Layout> diagonal_view(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  const AxisSet pair = normalize_axes(Shape{axis1, axis2}, x.ndim());
  axis1 = normalize_axis(axis1, x.ndim());
  axis2 = normalize_axis(axis2, x.ndim());
  const int64_t rows = x.shape()[axis1];
  const int64_t columns = x.shape()[axis2];
  offset = std::clamp(offset, -rows, columns);
  const int64_t row = std::max<int64_t>(-offset, 0);
  const int64_t column = std::max<int64_t>(offset, 0);
  const int64_t length = std::min(rows - row, columns - column);
  Layout layout{reduced_shape(x.shape(), pair, false), reduced_shape(x.strides(), pair, false), 0,
                x.dtype()};
  // Strides that no element uses may be vast, so they are left out of the arithmetic.
  const int64_t down = x.strides()[axis1], across = x.strides()[axis2];
  const bool has_elements = length > 0 && x.size() > 0;
  if (has_elements) layout.byte_offset = (row * down + column * across) * itemsize(x.dtype());
  layout.shape.push_back(length);
  layout.strides.push_back(has_elements && length > 1 ? down + across : 1);
  return layout;
}

std::optional<Layout> as_real_view(const Tensor& x) {
  if (!is_complex(x.dtype())) fail<TypeError>(x.dtype(), " is not complex");
  Layout layout{x.shape(), x.strides(), 0, detail::real_dtype(x.dtype())};
  for (int64_t& stride : layout.strides) stride *= 2;
  layout.shape.push_back(2);
  layout.strides.push_back(1);
  return layout;
}

std::optional<Layout> as_complex_view(const Tensor& x) {
  if (x.ndim() == 0 || x.shape().back() != 2)
    fail<ValueError>("the last axis must have size 2, but x is ", x.shape());
  const auto* paired = std::ranges::find_if(detail::dtype_table, [&](const auto& row) {
    return is_complex(row.dtype) && row.real == x.dtype();
  });
  if (paired == detail::dtype_table.end())
    fail<TypeError>("no complex dtype has parts of ", x.dtype());
  if (x.size() > 0 && x.strides().back() != 1) return std::nullopt;
  Layout layout{{}, {}, 0, paired->dtype};
  for (int64_t axis = 0; axis + 1 < x.ndim(); ++axis) {
    if (x.size() > 0 && x.shape()[axis] > 1 && x.strides()[axis] % 2 != 0) return std::nullopt;
    layout.shape.push_back(x.shape()[axis]);
    layout.strides.push_back(x.strides()[axis] / 2);
  }
  return layout;
}

}  // namespace argand::meta
