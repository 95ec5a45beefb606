#include "autograd/write_node.h"

#include "autograd/gradient_sum.h"
#include "generated/composites.h"
#include "generated/operators.h"
#include "meta/shapes.h"
#include "ops/arrays/arrays.h"

namespace argand::autograd {

using namespace detail;

WriteNode::WriteNode(const Tensor& x, std::optional<Scatter> scatter)
    : scatter_(std::move(scatter)) {
  const Tensor& base = base_of(x);
  if (!is_same_tensor(base, x))
    window_ = Layout{x.shape(), x.strides(), impl(x).offset - impl(base).offset, x.dtype()};
  if (!base.is_contiguous()) order_ = meta::memory_order(base);
  if (window_ || scatter_) kind = Kind::partial_write;
  outputs = {spec_of(base)};
}

void WriteNode::backward(std::span<const Tensor> gradients, std::span<const bool> wanted,
                         std::span<Tensor> results) {
  if (wanted[0]) results[0] = broadcast_to(ops::stored_like(0, gradients[0]), outputs[0].shape);
  if (wanted[1]) results[1] = gradients[0];
}

Tensor WriteNode::window_of(const Tensor& buffer) const {
  if (!window_) return buffer;
  const int64_t widening = itemsize(buffer.dtype()) / itemsize(outputs[0].dtype);
  return _window(order_.empty() ? buffer : permute_dims(buffer, order_), window_->shape,
                 window_->strides, window_->byte_offset * widening,
                 widening == 1 ? window_->dtype : compute_dtype(window_->dtype));
}

Tensor WriteNode::value_gradient(const Tensor& buffer) const {
  const Tensor window = window_of(buffer);
  if (!scatter_) return clone(window);
  const Tensor index = scatter_->index.unpack({});
  return scatter_->adds ? _gather(window, index, scatter_->axis, scatter_->span)
                        : _scatter_backward(window, index, scatter_->axis, scatter_->span);
}

void WriteNode::clear_written(const Tensor& buffer) const {
  if (!scatter_) return assign(window_of(buffer), 0);
  if (scatter_->adds) return;
  const Tensor window = window_of(buffer);
  ops::scatter_into(op::_scatter, window, scatter_->index.unpack({}), ops::stored_like(0, window),
                    scatter_->axis, scatter_->span);
}

Tensor WriteNode::tangent(Tensor of_base, const Tensor& of_value) const {
  if (!window_ && !scatter_) return of_value.defined() ? clone(of_value) : of_value;
  GradientSum sum;
  if (of_base.defined()) {
    // One buffer serves a whole series of writes, unless something else can see it.
    const TensorImpl& old = impl(of_base);
    const bool is_own = old.references == 1 && old.storage.use_count() == 1 && !old.read_only &&
                        !old.storage->is_foreign() && !old.storage->batch && !old.edge;
    is_own ? sum.adopt(std::move(of_base)) : sum.add(std::move(of_base), true);
  }
  Tensor buffer = sum.buffer(outputs[0], order_, false);
  if (!of_value.defined()) {
    clear_written(buffer);
  } else if (scatter_) {
    ops::scatter_into(scatter_->adds ? op::_scatter_add : op::_scatter, window_of(buffer),
                      scatter_->index.unpack({}), of_value, scatter_->axis, scatter_->span);
  } else {
    assign(window_of(buffer), of_value);
  }
  return buffer;
}

}  // namespace argand::autograd
