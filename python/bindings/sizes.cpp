#include "sizes.h"

#include <nanobind/stl/string_view.h>

#include "core/recorder.h"
#include "graph/files/tracer.h"

namespace argand::python {
namespace {

using graph::files::Tracer;

// Set once, when argand.jit is imported.
struct SizeHooks {
  nb::handle size_class;
  // Gives the object without sizes, and a (position, value) for each that it held.
  nb::handle split;
};
constinit SizeHooks size_hooks;

nb::object wrap_size(const Tracer& tracer, const Scalar& number, int64_t value) {
  return size_hooks.size_class(wrap(number), value, tracer.serial());
}

// One of the calls on numbers. Gives a size, or None.
nb::object call_traced(std::string_view name, const nb::args& given) {
  Tracer* tracer = Tracer::current();
  const auto instruction = graph::files::find_instruction(name);
  if (!tracer || !instruction || instruction->parameters.size() != given.size())
    fail<RuntimeError>(name, ": it needs a function that is being traced, and all its arguments");
  SizeArguments sizes;
  std::vector<Value> arguments;
  for (const detail::Parameter& parameter : instruction->parameters) {
    const size_t i = arguments.size();
    arguments.push_back(to_value(sizes.resolve(given[i], parameter.type, i), parameter));
  }
  sizes.announce();
  const Value result = tracer->call(name, std::move(arguments));
  const auto* number = std::get_if<Scalar>(&result);
  return number ? wrap_size(*tracer, *number, tracer->latest_results()[0]) : nb::none();
}

}  // namespace

nb::object SizeArguments::resolve_traced(nb::handle object, detail::ParameterType type,
                                         size_t argument) {
  using enum detail::ParameterType;
  const bool takes_tensor = type <= counts;
  if ((takes_tensor && !is_free_size(object)) || type == flag || type == dtype || type == device ||
      type == text)
    return nb::borrow(object);
  // The conversion refuses such a tensor as a number, since its gradient would be lost.
  if (const Tensor* x = as_tensor(object); x && is_grad_enabled() && x->requires_grad())
    return nb::borrow(object);
  const nb::object parts = size_hooks.split(object, type == index);
  for (const nb::handle use : parts[1])
    uses_.push_back({argument, nb::cast<int64_t>(use[0]), nb::cast<int64_t>(use[1])});
  return parts[0];
}

void SizeArguments::announce_uses() { Tracer::current()->announce(std::move(uses_)); }

bool is_traced_value(const Tensor& x) {
  Tracer* tracer = Tracer::current();
  return tracer && !tracer->is_constant(x);
}

bool is_free_size(nb::handle object) { return object.type().is(size_hooks.size_class); }

nb::tuple traced_sizes(const Tensor& x) {
  Tracer& tracer = *Tracer::current();
  const Shape declared = tracer.declared_shape(x);
  std::vector<int64_t> values;
  if (std::ranges::count(declared, graph::files::free_size) > 0) {
    tracer.call("shape", {x});
    values = tracer.latest_results();
  }
  nb::list sizes;
  for (size_t axis = 0; axis < declared.size(); ++axis) {
    const bool is_free = declared[axis] == graph::files::free_size;
    sizes.append(is_free ? wrap_size(tracer, x.shape()[axis], values[axis]) : wrap(declared[axis]));
  }
  return nb::tuple(sizes);
}

int64_t freeze_size(nb::handle size, const char* use) {
  return nb::cast<int64_t>(is_free_size(size) ? size.attr("_freeze")(use) : nb::borrow(size));
}

void bind_sizes(nb::module_& module) {
  module.def("set_size_hooks", [](nb::object size_class, nb::object split) {
    size_hooks = {size_class.release(), split.release()};
  });
  module.def("call_traced", call_traced);
  module.def("trace_serial", [] {
    const Tracer* tracer = Tracer::current();
    return tracer ? tracer->serial() : 0;
  });
  // A body is recorded apart, so to it a size from around it is a plain number.
  module.def("in_enclosing_trace", [](uint32_t serial, const nb::callable& function) {
    for (Tracer* tracer = Tracer::current(); tracer; tracer = tracer->enclosing()) {
      const detail::Observing observing(tracer);
      if (tracer->serial() == serial) function();
    }
  });
  module.def("is_traced_value", is_traced_value);
  module.def("untraced", [](const nb::callable& function) {
    const detail::Observing unseen(nullptr);
    const detail::Recording direct(detail::is_capturing() ? nullptr : detail::recorder);
    return function();
  });
}

}  // namespace argand::python
