// Shape rules for the kernels of softmax, argmax and their relatives.
#include "generated/meta.h"
#include "meta/shapes.h"

namespace argand::meta {

TensorSpec like_meta(const Tensor& x) { return detail::spec_of(x); }
TensorSpec softmax_backward_meta(const Tensor& out) { return like_meta(out); }

TensorSpec position_meta(const Tensor& x, std::optional<int64_t> axis, bool keepdims) {
  const AxisSet axes = normalize_axes(axis ? std::optional(Shape{*axis}) : std::nullopt, x.ndim());
  return {reduced_shape(x.shape(), axes, keepdims), DType::int64};
}

}  // namespace argand::meta
