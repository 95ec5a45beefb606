// matmul, with its 1-D operands and broadcast batches.
#include "meta/products.h"

#include "generated/composites.h"
#include "generated/meta.h"
#include "ops/arrays/arrays.h"

namespace argand::ops {

Tensor matmul_composite(const Tensor& x1, const Tensor& x2) {
  const Shape shape = meta::matmul_shape(x1.shape(), x2.shape());
  Tensor left = x1.ndim() == 1 ? _reshape(x1, {1, x1.size()}) : x1;
  const Tensor right = x2.ndim() == 1 ? _reshape(x2, {x2.size(), 1}) : x2;
  // A stack of matrices times one matrix is one tall product, and so is its gradient.
  if (left.ndim() > 2 && right.ndim() == 2 && left.size() > 0) {
    const Shape tall{-1, left.shape().back()};
    if (meta::reshape_view(left, tall)) left = _reshape(left, tall);
  }
  const Tensor product = _matmul(left, right, false, false);
  return product.shape() == shape ? product : _reshape(product, shape);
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
