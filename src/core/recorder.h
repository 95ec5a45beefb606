// Every pass over memory is a launch. A recorder sees each launch of its thread, and decides when
// it runs. Without one, a launch runs at once, and costs one more test of a pointer.
#pragma once

#include "core/operator.h"

namespace argand::plan {
class Program;
struct Reduction;
}  // namespace argand::plan

namespace argand::detail {

// Work that is launched like a kernel, but is made of launches itself, such as a loop.
class Routine {
 public:
  virtual ~Routine() = default;
  virtual void run(Arguments arguments, std::span<const Tensor> results) = 0;
  // Its launches, for people to read.
  virtual std::string describe() const = 0;
};

// A finished program, perhaps reduced, or else an operator's kernel with its arguments.
struct Launch {
  // All that it writes. For a kernel that works in place, these are among its arguments too.
  std::span<const Tensor> results;
  const plan::Program* program = nullptr;
  const plan::Reduction* reduction = nullptr;
  const Operator* op = nullptr;
  Arguments arguments = {};
  // It runs in place of the kernel, and the operator only names it.
  const std::shared_ptr<Routine>* routine = nullptr;
};

class Recorder {
 public:
  enum class Purpose : uint8_t {
    // To run large launches later, fused.
    deferral,
    // To run them at once, and list them for a replay.
    capture,
    // To run none.
    inference,
  };
  const Purpose purpose;

  // A contiguous tensor for a launch to fill. Unless it `may_wait`, that launch cannot be put off.
  virtual Tensor new_result(const Shape& shape, DType dtype, Device device, bool may_wait) = 0;
  virtual void launch(const Launch& launch) = 0;
  // The caller has got this value from x.item(), and may branch on it.
  virtual void note_read(const Tensor& /*x*/, const Scalar& /*value*/) {}
  // Whether a replay would get the tensor from outside, and so could change only its elements.
  virtual bool is_outside(const Tensor& /*x*/) const { return false; }

 protected:
  explicit Recorder(Purpose given) : purpose(given) {}
  ~Recorder() = default;
};

inline constinit thread_local Recorder* recorder = nullptr;

// Installs a recorder, or with null removes it, for a scope.
class Recording {
 public:
  explicit Recording(Recorder* installed) : previous_(std::exchange(recorder, installed)) {}
  ~Recording() { recorder = previous_; }
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

 private:
  Recorder* previous_;
};

// Whether what this thread does now will be replayed without the code that does it.
inline bool is_capturing() { return recorder && recorder->purpose == Recorder::Purpose::capture; }
// For an effect that a replay would not have. Throws RuntimeError during a capture.
void refuse_while_capturing(std::string_view what);

}  // namespace argand::detail
