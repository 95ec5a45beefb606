// matmul, with its 1-D operands and broadcast batches.
#include "meta/products.h"

#include "generated/composites.h"
#include "generated/meta.h"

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

}  // namespace argand::ops
