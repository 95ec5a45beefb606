// Shape rules for matrix products.
#include "meta/products.h"

#include "core/dtype_traits.h"
#include "core/fail.h"
#include "generated/meta.h"
#include "meta/shapes.h"

namespace argand::meta {

using detail::fail;

namespace {

Shape batch_of(const Shape& shape) {
  return {shape.begin(), shape.end() - std::min<size_t>(shape.size(), 2)};
}

}  // namespace

Shape matmul_shape(const Shape& x, const Shape& y) {
  const auto refuse = [&](const char* cause) {
    fail<ValueError>(cause, ": x is ", x, ", y is ", y);
  };
  if (x.empty() || y.empty()) refuse("both need at least one axis");
  if (x.back() != y[y.size() > 1 ? y.size() - 2 : 0]) refuse("inner sizes differ");
  Shape shape;
  try {
    shape = broadcast_shapes(batch_of(x), batch_of(y));
  } catch (const ValueError&) {
    refuse("batch sizes do not broadcast");
  }
  if (x.size() > 1) shape.push_back(x[x.size() - 2]);
  if (y.size() > 1) shape.push_back(y.back());
  return shape;
}

TensorSpec bmm_meta(const Tensor& x, const Tensor& y) {
  if (x.ndim() != 3 || y.ndim() != 3) {
    fail<ValueError>("both need 3 axes: x is ", x.shape(), ", y is ", y.shape());
  }
  if (x.shape()[0] != y.shape()[0])
    fail<ValueError>("batch sizes differ: x is ", x.shape(), ", y is ", y.shape());
  return matmul_meta(x, y);
}

TensorSpec matmul_meta(const Tensor& x, const Tensor& y) {
  if (x.ndim() < 2 || y.ndim() < 2)
    fail<ValueError>("both need at least 2 axes: x is ", x.shape(), ", y is ", y.shape());
  return {matmul_shape(x.shape(), y.shape()), x.dtype()};
}

TensorSpec linear_meta(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
                       DType dtype) {
  if (x.ndim() != 2 || weight.ndim() != 2)
    fail<ValueError>("both need 2 axes: x is ", x.shape(), ", the weight is ", weight.shape());
  if (bias && bias->shape() != Shape{weight.shape()[1]})
    fail<ValueError>("the bias is ", bias->shape(), ", for a weight of ", weight.shape());
  const DType wide = is_complex(dtype) ? DType::complex64 : DType::float32;
  for (const DType given : {dtype, x.dtype(), weight.dtype(), bias ? bias->dtype() : dtype}) {
    if (detail::compute_dtype(given) != wide) fail<TypeError>(given, " does not compute in ", wide);
  }
  return {matmul_shape(x.shape(), weight.shape()), dtype};
}

TensorSpec trace_meta(const Tensor& x, int64_t offset, int64_t axis1, int64_t axis2) {
  Shape shape = diagonal_view(x, offset, axis1, axis2).value().shape;
  shape.pop_back();
  const DType integer = is_unsigned(x.dtype()) ? DType::uint64 : DType::int64;
  return {shape, is_inexact(x.dtype()) ? x.dtype() : integer};
}

}  // namespace argand::meta
