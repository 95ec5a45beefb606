// The points at which a tracer watches this thread's operators. With none installed, each costs one
// test of a pointer.
#pragma once

#include "core/operator.h"

namespace argand::plan {
class Program;
struct Reduction;
}  // namespace argand::plan

namespace argand::detail {

class Observer {
 public:
  using Run = Value (*)(const Operator&, Arguments);

  // Stands in for run(op, arguments). The arguments are promoted.
  virtual Value call(const Operator& op, Arguments arguments, Run run) = 0;
  // Stands in for the reduction of a finished program, and gives the totals in `shape`.
  virtual Tensor reduce(const plan::Program& program, const plan::Reduction& reduction,
                        const Shape& shape) = 0;
  // Stands in for x.item().
  virtual Scalar read(const Tensor& x) = 0;

  // The others come before the event, and throw if a graph could not repeat it.
  virtual void write(const plan::Program& program, const Tensor& out) = 0;
  // The tensor is used by something other than an operator.
  virtual void touch(const Tensor& x) = 0;
  // grad() is asked for its gradient.
  virtual void differentiate(const Tensor& x) = 0;
  // Its memory is handed to the host.
  virtual void expose(const Tensor& x, std::string_view how) = 0;
  // A write to it goes on the tape.
  virtual void record_write(const Tensor& x) = 0;
  // Its own shape changes.
  virtual void reshape(const Tensor& x) = 0;

 protected:
  ~Observer() = default;
};

inline constinit thread_local Observer* observer = nullptr;

// Installs an observer, or with null removes it, for a scope.
class Observing {
 public:
  explicit Observing(Observer* installed) : previous_(std::exchange(observer, installed)) {}
  ~Observing() { observer = previous_; }
  Observing(const Observing&) = delete;
  Observing& operator=(const Observing&) = delete;

 private:
  Observer* previous_;
};

// For side effects that a graph does not repeat. Throws RuntimeError under an observer.
void refuse_while_tracing(std::string_view what, std::string_view advice);

}  // namespace argand::detail
