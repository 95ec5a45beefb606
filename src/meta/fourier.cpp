// Shape rules for the three Fourier kernels.
#include "core/dtype_traits.h"
#include "core/fail.h"
#include "generated/meta.h"
#include "meta/arrays.h"

namespace argand::meta {

using detail::fail;

namespace {

void check_transformed(const Tensor& x, int64_t axis) {
  if (detail::is_low_precision(x.dtype()))
    fail<TypeError>(x.dtype(), " must be widened before it is transformed");
  if (x.shape()[normalize_axis(axis, x.ndim())] == 0)
    fail<ValueError>("axis ", axis, " of ", x.shape(), " has no points to transform");
}

}  // namespace

TensorSpec dft_meta(const Tensor& x, const Shape& axes) {
  if (normalize_axes(axes, x.ndim()) == 0) fail<ValueError>("there is no axis to transform");
  for (const int64_t axis : axes) check_transformed(x, axis);
  return detail::spec_of(x);
}

TensorSpec real_dft_meta(const Tensor& x) {
  check_transformed(x, -1);
  return {replace_axes(x.shape(), x.ndim() - 1, 1, {x.shape().back() / 2 + 1}),
          detail::complex_dtype(x.dtype())};
}

TensorSpec hermitian_dft_meta(const Tensor& x, int64_t n) {
  check_transformed(x, -1);
  if (n < 1 || x.shape().back() != n / 2 + 1)
    fail<ValueError>("the last axis of ", x.shape(), " is not half a spectrum of ", n, " points");
  return {replace_axes(x.shape(), x.ndim() - 1, 1, {n}), detail::real_dtype(x.dtype())};
}

}  // namespace argand::meta
