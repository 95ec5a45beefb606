// Shape inference with no rules of its own: operators run as ever, but no launch does.
#pragma once

#include "argand/error.h"
#include "core/recorder.h"

namespace argand::executor {

// Thrown where the elements of a tensor that has none are read.
struct NeedsValues : RuntimeError {
  using RuntimeError::RuntimeError;
};

// In its scope, this thread's operators give tensors with eager mode's shapes, dtypes and strides,
// and with no memory. `empty` makes one to begin with. A write changes no element.
class WithoutData final : detail::Recorder {
 public:
  WithoutData() : Recorder(Purpose::inference) {}

  // Whether a launch would have drawn random numbers.
  bool has_drawn() const { return has_drawn_; }
  // What the tensors so far would have taken.
  int64_t bytes() const { return static_cast<int64_t>(std::min(bytes_, 0x1p40)); }

 private:
  Tensor new_result(const Shape& shape, DType dtype, Device device, bool may_wait) override;
  void launch(const detail::Launch& launch) override {
    has_drawn_ |= launch.op && launch.op->draws;
  }

  bool has_drawn_ = false;
  double bytes_ = 0;
  const detail::Recording recording_{this};
};

// Whether the tensor was made in such a scope.
bool lacks_data(const Tensor& x);

}  // namespace argand::executor
