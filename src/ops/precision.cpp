#include "ops/precision.h"

#include "argand/ops.h"
#include "argand/settings.h"
#include "core/dtype_traits.h"

namespace argand::ops {

namespace {

DType inexact_dtype(const Tensor& x) {
  return is_inexact(x.dtype()) ? x.dtype() : get_default_dtype();
}

}  // namespace

Tensor widened(const Tensor& x) {
  return astype(x, detail::compute_dtype(inexact_dtype(x)), false);
}

Tensor rounded_like(const Tensor& result, const Tensor& x) {
  const DType dtype = inexact_dtype(x);
  return astype(
      result, is_complex(result.dtype()) ? detail::complex_dtype(dtype) : detail::real_dtype(dtype),
      false);
}

}  // namespace argand::ops
