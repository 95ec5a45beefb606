// The sum of the gradients that reach one tensor during a backward pass.
#pragma once

#include "core/tensor_impl.h"

namespace argand::autograd {

// Gradients of 16-bit tensors add up in 32 bits, and are rounded once. A gradient for a piece of
// the tensor is added to a buffer in place, so it costs the piece's size and not the tensor's.
class GradientSum {
 public:
  bool empty() const { return !total_.defined(); }
  bool is_lent() const { return access_ == Access::lent; }

  // `is_last` promises that no other will follow, so the sum can be rounded in the same pass.
  void add(Tensor gradient, bool is_last);
  // The same, for a gradient that nothing else can see, and which may therefore be written to.
  void adopt(Tensor gradient);
  // From now on the sum lives in this part of another sum's buffer.
  void move_into(const Tensor& window);

  // The sum so far, for others to add to. It is dense with its axes in `order`, or row-major if
  // that is empty. Unless `wide` is set, it may have 16 bits.
  const Tensor& buffer(const detail::TensorSpec& spec, const Shape& order, bool wide);
  // The finished sum, in the tensor's own dtype. It is undefined if nothing was added.
  const Tensor& rounded(DType dtype);

 private:
  enum class Access : uint8_t {
    // Something else may refer to the memory.
    shared,
    owned,
    // Owned, and others are adding to views of it, so it must not move.
    lent,
  };

  Tensor total_;
  Access access_ = Access::shared;
};

// target += gradient, on the tape if the backward pass is being recorded.
void add_in_place(const Tensor& target, const Tensor& gradient);

}  // namespace argand::autograd
