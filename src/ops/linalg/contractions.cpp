// Products over chosen axes.
#include "ops/arrays/arrays.h"
#include "ops/linalg/labelled.h"

namespace argand::ops {
namespace {

Shape paired_axes(const CountOrList& axes, const Tensor& x1, const Tensor& x2) {
  if (const auto* list = std::get_if<Shape>(&axes)) {
    if (list->size() % 2 != 0) fail<ValueError>("the axes ", *list, " do not form pairs");
    return *list;
  }
  const auto count = std::get<int64_t>(axes);
  if (count < 0 || count > std::min(x1.ndim(), x2.ndim()))
    fail<ValueError>("cannot contract ", count, " axes of ", x1.shape(), " and ", x2.shape());
  Shape list;
  for (int64_t i = -count; i < count; ++i) list.push_back(i);
  return list;
}

// Labels x's axes from `first_label` on, but those of `axes` from 0 on. The others go to `kept`.
Factor labelled(const Tensor& x, const Shape& axes, char first_label, Labels& kept) {
  const meta::AxisSet set = meta::normalize_axes(axes, x.ndim());
  Labels labels;
  for (int64_t axis = 0; axis < x.ndim(); ++axis) {
    labels += static_cast<char>(first_label + axis);
    if (!meta::contains(set, axis)) kept += labels.back();
  }
  for (size_t i = 0; i < axes.size(); ++i)
    labels[meta::normalize_axis(axes[i], x.ndim())] = static_cast<char>(i);
  return {x, labels};
}

Tensor scaled(const Tensor& x, const Scalar& factor) {
  return factor.real() == 1 && factor.imag() == 0 ? x : multiply(x, factor);
}

Tensor scaled_sum(const Tensor& input, const Scalar& beta, const Tensor& product, const Scalar& alpha) {
  meta::check_broadcasts_to(input.shape(), product.shape());
  const bool ignored = beta.real() == 0 && beta.imag() == 0;
  const Tensor offset =
      ignored ? where(zeros({}, DType::boolean, input.device()), input, 0) : scaled(input, beta);
  return add(offset, scaled(product, alpha));
}

}  // namespace

Tensor tensordot_composite(const Tensor& x1, const Tensor& x2, const CountOrList& axes) {
  const Shape both = paired_axes(axes, x1, x2);
  const Shape first(both.begin(), both.begin() + both.size() / 2);
  const Shape second(both.begin() + both.size() / 2, both.end());
  Roles roles;
  const Factor left = labelled(x1, first, max_axes, roles.rows);
  const Factor right = labelled(x2, second, 2 * max_axes, roles.columns);
  for (size_t i = 0; i < first.size(); ++i) {
    roles.inner += static_cast<char>(i);
    if (x1.shape()[meta::normalize_axis(first[i], x1.ndim())] !=
        x2.shape()[meta::normalize_axis(second[i], x2.ndim())]) {
      fail<ValueError>("axis ", first[i], " of ", x1.shape(), " and axis ", second[i], " of ",
                       x2.shape(), " differ in size");
    }
  }
  return contract(left, right, roles).in_order(roles.rows + roles.columns);
}

Tensor vecdot_composite(const Tensor& x1, const Tensor& x2, int64_t axis) {
  const Tensor left = moveaxis(x1, {axis}, {-1});
  const Tensor right = moveaxis(x2, {axis}, {-1});
  if (left.shape().back() != right.shape().back())
    fail<ValueError>("the shapes ", x1.shape(), " and ", x2.shape(), " differ along axis ", axis);
  meta::broadcast_shapes(left.shape(), right.shape());
  return squeeze(_matmul(expand_dims(left, {-2}), expand_dims(right, {-1}), true, false), {-2, -1});
}

Tensor addmm_composite(const Tensor& input, const Tensor& x, const Tensor& y, const Scalar& beta,
                       const Scalar& alpha) {
  if (x.ndim() != 2 || y.ndim() != 2)
    fail<ValueError>("expected matrices, but x is ", x.shape(), " and y is ", y.shape());
  return scaled_sum(input, beta, _matmul(x, y, false, false), alpha);
}

Tensor baddbmm_composite(const Tensor& input, const Tensor& x, const Tensor& y, const Scalar& beta,
                         const Scalar& alpha) {
  return scaled_sum(input, beta, bmm(x, y), alpha);
}

Tensor kron_composite(const Tensor& x, const Tensor& y) {
  Shape shape = meta::with_rank(x.shape(), y.ndim());
  const Shape block = meta::with_rank(y.shape(), x.ndim());
  Shape left;
  Shape right;
  const auto add_axis = [&](int64_t in_x, int64_t in_y) {
    if (in_x == 1 && in_y == 1) return;
    left.push_back(in_x);
    right.push_back(in_y);
  };
  for (size_t i = 0; i < shape.size(); ++i) {
    add_axis(shape[i], 1);
    add_axis(1, block[i]);
    shape[i] = checked_product(shape[i], block[i]);
  }
  return reshaped(multiply(reshaped(x, left), reshaped(y, right)), shape);
}

Tensor outer_composite(const Tensor& x, const Tensor& y) {
  return multiply(laid_along(x, 0, 2), flattened(y));
}

Tensor trace_composite(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  return sum(_diagonal(x, offset, axis1, axis2), Shape{-1});
}

}  // namespace argand::ops
