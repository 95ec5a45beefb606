// matmul, with its 1-D operands and broadcast batches.
#include "ops/linalg/products.h"

#include "argand/arithmetic.h"
#include "generated/composites.h"
#include "generated/meta.h"
#include "meta/products.h"
#include "ops/arrays/arrays.h"
#include "ops/precision.h"

namespace argand::ops {

Tensor affine_product(const Tensor& x, const Tensor& y, const std::optional<Tensor>& bias,
                      DType dtype) {
  const Shape shape = meta::matmul_shape(x.shape(), y.shape());
  // Wider dtypes lose no more by a rounding before the bias than in the product's own sum.
  const bool is_linear = bias && detail::is_low_precision(dtype);
  const auto is_narrower = [&](const Tensor& operand) {
    return detail::compute_dtype(dtype) == DType::float32 && y.ndim() <= 2 &&
           is_floating_point(operand.dtype()) && operand.dtype() != dtype;
  };
  const auto prepared = [&](const Tensor& operand) {
    return operand.dtype() == dtype || is_narrower(operand) ? operand : _cast(operand, dtype);
  };
  Tensor left = prepared(x.ndim() == 1 ? _reshape(x, {1, x.size()}) : x);
  const Tensor right = prepared(y.ndim() == 1 ? _reshape(y, {y.size(), 1}) : y);
  if (is_linear || is_narrower(x) || is_narrower(y)) {
    const Shape leading(left.shape().begin(), left.shape().end() - 1);
    left = reshaped(left, {detail::element_count(leading), left.shape().back()});
    return reshaped(_linear(left, right, bias ? std::optional(prepared(*bias)) : bias, dtype),
                    shape);
  }
  // A stack of matrices times one matrix is one tall product, and so is its gradient.
  if (left.ndim() > 2 && right.ndim() == 2 && left.size() > 0) {
    const Shape tall{-1, left.shape().back()};
    if (meta::reshape_view(left, tall)) left = _reshape(left, tall);
  }
  const Tensor product = reshaped(_matmul(left, right, false, false), shape);
  return bias ? product + *bias : product;
}

Tensor matmul_composite(const Tensor& x1, const Tensor& x2) {
  return affine_product(x1, x2, std::nullopt, promote_types(x1.dtype(), x2.dtype()));
}

Tensor linear_rounded_once(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                           DType dtype) {
  meta::linear_meta(x, weight, bias, dtype);
  const Tensor product = matmul(widened(x), widened(weight));
  return astype(bias ? product + *bias : product, dtype, false);
}

Tensor matmul_as_composite(const Tensor& x, const Tensor& y, bool conj_x, bool conj_y,
                           DType dtype) {
  if (x.dtype() == dtype && y.dtype() == dtype) return _matmul(x, y, conj_x, conj_y);
  return _linear(conj_x ? conj(x) : x, conj_y ? conj(y) : y, std::nullopt, dtype);
}

// A sum of products is one product with a longer inner axis, which needs no matrix for each term.
Tensor matmul_for_composite(const Tensor& x, const Tensor& y, bool conj_x, bool conj_y,
                            const Shape& shape) {
  const Shape product = meta::matmul_meta(x, y).shape;
  const int64_t batch_rank = std::ssize(product) - 2;
  const int64_t rows = product[batch_rank], columns = product.back(), depth = x.shape().back();
  meta::check_broadcasts_to(shape, product);
  const Shape sizes = meta::with_rank(shape, batch_rank + 2);
  Shape kept;
  Shape summed;
  for (int64_t axis = 0; axis < batch_rank; ++axis)
    (sizes[axis] == product[axis] ? kept : summed).push_back(axis);
  // Joining the axes may copy the operands, which is not worth it if the products are far smaller.
  if (summed.empty() ||
      4.0 * double(rows) * double(columns) < double(rows + columns) * double(depth))
    return _matmul(x, y, conj_x, conj_y);

  // As [kept..., outer, summed and inner], where the outer axis is the one that is not contracted.
  const auto joined = [&](const Tensor& operand) {
    Shape full = meta::with_rank(operand.shape(), batch_rank + 2);
    for (const int64_t axis : summed) full[axis] = product[axis];
    Shape order = kept;
    order.push_back(batch_rank);
    for (const int64_t axis : summed) order.push_back(axis);
    order.push_back(batch_rank + 1);
    return flatten(permute_dims(broadcast_to(operand, full), order), std::ssize(kept) + 1, -1);
  };
  return reshaped(_matmul(joined(x), matrix_transpose(joined(matrix_transpose(y))), conj_x, conj_y),
                  shape);
}

}  // namespace argand::ops
