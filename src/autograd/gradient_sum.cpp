#include "autograd/gradient_sum.h"

#include "argand/autograd.h"
#include "autograd/dispatch.h"
#include "generated/composites.h"
#include "ops/fused.h"

namespace argand::autograd {

using namespace detail;

void add_in_place(const Tensor& target, const Tensor& gradient) {
  std::array<Value, 2> arguments{target, gradient};
  call_in_place(op::add, arguments);
}

void GradientSum::add(Tensor gradient, bool is_last) {
  if (empty()) {
    total_ = std::move(gradient);
    return;
  }
  const bool is_narrow = is_low_precision(total_.dtype());
  const bool may_write = access_ == Access::owned && !is_grad_enabled();
  // A buffer is narrow only if this is its one gradient, so nothing is rounded twice.
  if (access_ == Access::lent || (may_write && !is_narrow)) return add_in_place(total_, gradient);
  if (is_narrow && !is_last) {
    plan::Program program;
    const plan::Term before = program.input(total_);
    total_ =
        ops::evaluate(program, before + program.input(gradient), compute_dtype(total_.dtype()));
  } else {
    total_ = argand::add(total_, gradient);
  }
  access_ = Access::owned;
}

void GradientSum::adopt(Tensor gradient) {
  if (!empty()) return add(std::move(gradient), false);
  total_ = std::move(gradient);
  access_ = Access::owned;
}

void GradientSum::move_into(const Tensor& window) {
  if (!empty()) add_in_place(window, total_);
  total_ = window;
  access_ = Access::lent;
}

const Tensor& GradientSum::buffer(const TensorSpec& spec, const Shape& order, bool wide) {
  if (access_ == Access::lent) return total_;
  const DType held = empty() ? spec.dtype : total_.dtype();
  const DType dtype = wide ? compute_dtype(held) : held;
  Tensor memory = empty() || order.empty() ? total_ : permute_dims(total_, order);
  if (empty()) {
    Shape shape = spec.shape;
    for (size_t i = 0; i < order.size(); ++i) shape[i] = spec.shape[order[i]];
    memory = zeros(shape, dtype, spec.device);
  } else if (access_ == Access::shared || dtype != held || !memory.is_contiguous()) {
    memory = _cast(memory, dtype);
  }
  total_ = order.empty() ? memory : _unpermute(memory, order);
  access_ = Access::lent;
  return total_;
}

const Tensor& GradientSum::rounded(DType dtype) {
  if (!empty() && total_.dtype() != dtype) total_ = _cast(total_, dtype);
  access_ = Access::shared;
  return total_;
}

}  // namespace argand::autograd
