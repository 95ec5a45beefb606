// The parts of the extension module, and what they share.
#pragma once

#include <nanobind/nanobind.h>

#include "binding_table.h"
#include "core/fail.h"

namespace argand::python {

namespace nb = nanobind;
using detail::fail;
using detail::Value;

void bind_errors(nb::module_& module);
void bind_dtypes(nb::module_& module);
nb::class_<Tensor> bind_tensor(nb::module_& module);
void bind_paddle(nb::module_& module);
void bind_functions(nb::module_& module, nb::handle tensor_class);
// Adds one operator to a module, and to the class if it is a method.
void bind_operator(nb::handle owner, nb::handle tensor_class, const Binding& binding);
void bind_extensions(nb::module_& module);
void bind_autograd(nb::module_& module, nb::class_<Tensor>& tensor_class);
void bind_compiling(nb::module_& module);
void bind_transforms(nb::module_& module);
void bind_graph_files(nb::module_& module);
void bind_sizes(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_distributions(nb::module_& module);
void bind_training(nb::module_& module);
void bind_profiler(nb::module_& module);
void bind_exchange(nb::module_& module);
void bind_files(nb::module_& module);
void bind_nested(nb::module_& module, nb::class_<Tensor>& tensor_class);
// The slots behind +, ==, x[key] and the like.
const PyType_Slot* tensor_slots();

// Sets the Python error for the exception being handled.
void raise_current() noexcept;

// For the bodies of type slots, which nanobind does not wrap.
template <class Body> PyObject* guarded(const Body& body) noexcept {
  try {
    return nb::object(body()).release().ptr();
  } catch (...) {
    raise_current();
    return nullptr;
  }
}

// Lets kernels give up the GIL, and prepares for Ctrl-C and fork.
void join_interpreter();

// A Python object that any thread may drop.
std::shared_ptr<nb::object> share(nb::object object);

}  // namespace argand::python
