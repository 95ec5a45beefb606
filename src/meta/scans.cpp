// Shape rules for running totals.
#include "core/fail.h"
#include "generated/meta.h"
#include "meta/shapes.h"

namespace argand::meta {

TensorSpec scan_meta(const Tensor& x, int64_t axis) {
  normalize_axis(axis, x.ndim());
  return detail::spec_of(x);
}

std::vector<TensorSpec> running_extremum_meta(const Tensor& x, int64_t axis) {
  return {scan_meta(x, axis), {x.shape(), DType::int64}};
}

TensorSpec recurrence_meta(const Tensor& factor, const Tensor& term, int64_t axis) {
  if (factor.shape() != term.shape())
    detail::fail<ValueError>("the shapes ", factor.shape(), " and ", term.shape(), " differ");
  return scan_meta(term, axis);
}

}  // namespace argand::meta
