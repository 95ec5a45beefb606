// Free sizes in Python, while a function is traced. argand/jit/_sizes.py has their class.
#pragma once

#include "convert.h"
#include "core/observer.h"
#include "graph/files/graph.h"

namespace argand::python {

// Finds the free sizes among the arguments of one call. Unless a function is being traced, there
// are none, and it does nothing.
class SizeArguments {
 public:
  // The object with a plain number in place of each size, for the argument with that index.
  nb::object resolve(nb::handle object, detail::ParameterType type, size_t argument) {
    return detail::tracer() ? resolve_traced(object, type, argument) : nb::borrow(object);
  }
  // Call it just before the call itself, since converting an array may make calls of its own.
  void announce() {
    if (!uses_.empty()) announce_uses();
  }

 private:
  nb::object resolve_traced(nb::handle object, detail::ParameterType type, size_t argument);
  void announce_uses();

  std::vector<graph::files::NumberUse> uses_;
};

// Whether a function is being traced, and x may hold other elements when its graph runs.
bool is_traced_value(const Tensor& x);
bool is_free_size(nb::handle object);
// The sizes of x while a function is traced: integers, and objects for those that are free.
nb::tuple traced_sizes(const Tensor& x);
// Notes that `use` has taken this size, which may be free, as a plain number.
int64_t freeze_size(nb::handle size, const char* use);

}  // namespace argand::python
