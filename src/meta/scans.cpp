// Shape rules for running totals.
#include "generated/meta.h"
#include "meta/shapes.h"

namespace argand::meta {

TensorSpec scan_meta(const Tensor& x, int64_t axis) {
  normalize_axis(axis, x.ndim());
  return detail::spec_of(x);
}

}  // namespace argand::meta
