// The points at which graph files watch this thread's calls: to trace a function, and to infer
// shapes. With no observer installed, each costs one test of a pointer.
#pragma once

#include "argand/autograd.h"
#include "core/operator.h"

namespace argand::detail {

// It is told of these events at any depth, before they happen.
class Observer {
 public:
  // An operator is called, and the call is not traced.
  virtual void untraced_call() {}
  // x.item(). A number that this gives stands in for the element.
  virtual std::optional<Scalar> read(const Tensor& x) = 0;
  virtual void write(const Tensor& /*x*/) {}

  // A CallObserver sets it while the function's own code runs, and clears it inside the calls that
  // the function makes. So a file holds only the outermost calls.
  bool is_tracing = false;

 protected:
  ~Observer() = default;
};

// It stands in for the outermost calls.
class CallObserver : public Observer {
 public:
  using Hook = std::function<Tensor(const Tensor&)>;

  virtual Value call(const Operator& op, std::span<Value> arguments, bool in_place) = 0;
  // For a call that is no operator. graph/files/instructions.cpp has the names and the parameters.
  virtual Value call(std::string_view name, std::vector<Value> arguments) = 0;
  virtual std::vector<Tensor> custom_gradient(std::vector<Value> arguments, CustomBackward backward,
                                              CustomJvp jvp) = 0;
  // Gives the hook to register in place of the user's.
  virtual Hook watch_hook(const Tensor& x, Hook hook) = 0;
  // The memory of x is about to be handed to the host. Throws if a file could not repeat that.
  virtual void expose(const Tensor& x, std::string_view how) = 0;
  // Whether it records the body of a transform. That may run on tensors which need gradients, even
  // if those that it sees do not.
  virtual bool is_in_body() const { return false; }

 protected:
  ~CallObserver() = default;
};

inline constinit thread_local Observer* observer = nullptr;

// The observer that traces a call made now, or null.
inline CallObserver* tracer() {
  return observer && observer->is_tracing ? static_cast<CallObserver*>(observer) : nullptr;
}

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

// For side effects that a graph file does not repeat. Throws RuntimeError while one is traced.
void refuse_while_tracing(std::string_view what, std::string_view advice);

}  // namespace argand::detail
