// The node that the tape gets for a write to a tensor.
#pragma once

#include "autograd/tape.h"

namespace argand::autograd {

// Its inputs are the base as it was, and the value written.
class WriteNode final : public Node {
 public:
  // The elements that a scatter reached, by `_scatter`'s arguments.
  struct Scatter {
    SavedTensor index;
    int64_t axis, span;
    // The values were added to the elements, and did not replace them.
    bool adds;
  };

  // For a write to x, which may be a view: to all of it, or to what the scatter reached.
  WriteNode(const Tensor& x, std::optional<Scatter> scatter);

  std::string_view name() const override { return "assign"; }
  Shape memory_order() const override { return order_; }
  // For a write to the whole base.
  void backward(std::span<const Tensor> gradients, std::span<const bool> wanted,
                std::span<Tensor> results) override;

  // For a write to a part. The buffer holds the gradient of the base after the write. The first
  // copies the value's gradient out of it; the second makes it the gradient before the write.
  Tensor value_gradient(const Tensor& buffer) const;
  void clear_written(const Tensor& buffer) const;

  // The base's tangent after the write. Either of the two may be undefined, for zeros.
  Tensor tangent(Tensor of_base, const Tensor& of_value) const;

 private:
  Tensor window_of(const Tensor& buffer) const;

  // The view's place in the base's memory, if x is one.
  std::optional<detail::Layout> window_;
  std::optional<Scatter> scatter_;
  Shape order_;
};

}  // namespace argand::autograd
