// Shape rules for operators that work along the last axis, a row at a time.
#include "core/fail.h"
#include "generated/meta.h"
#include "meta/arrays.h"

namespace argand::meta {

TensorSpec rows_meta(const Tensor& x) {
  normalize_axis(-1, x.ndim());
  return detail::spec_of(x);
}

TensorSpec row_pairs_meta(const Tensor& x, const Tensor& other) {
  if (x.shape() != other.shape())
    detail::fail<ValueError>("the shapes ", x.shape(), " and ", other.shape(), " differ");
  return rows_meta(x);
}

TensorSpec place_in_rows_meta(const Tensor& x) {
  const int64_t last = normalize_axis(-1, x.ndim());
  if (x.shape()[last] == 0) detail::fail<ValueError>("the rows of ", x.shape(), " are empty");
  return {replace_axes(x.shape(), last, 1, {1}), DType::int64};
}

}  // namespace argand::meta
