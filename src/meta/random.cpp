// Shape and dtype rules for the samplers.
#include "argand/settings.h"
#include "core/fail.h"
#include "generated/meta.h"

namespace argand::meta {

using detail::fail;

TensorSpec random_meta(const Shape& shape, std::optional<DType> dtype) {
  if (dtype && !is_inexact(*dtype))
    fail<TypeError>(*dtype, " cannot hold a continuous distribution");
  return {shape, dtype.value_or(get_default_dtype())};
}

TensorSpec dirichlet_meta(const Tensor& concentration, const Shape& shape) {
  if (concentration.ndim() == 0 || concentration.shape().back() == 0) {
    fail<ValueError>("the concentration needs a last axis with at least one class, but is ",
                     concentration.shape());
  }
  TensorSpec spec{shape, concentration.dtype()};
  for (const int64_t size : concentration.shape()) spec.shape.push_back(size);
  return spec;
}

}  // namespace argand::meta
