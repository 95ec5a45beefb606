// The class of argand.paddle's tensors, and the ways to ask for results of that class.
#include "convert.h"
#include "cycles.h"

namespace argand::python {
namespace {

int traverse_with_attributes(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(*_PyObject_GetDictPtr(self));
  return traverse_tensor(self, visit, arg);
}

}  // namespace

void bind_paddle(nb::module_& module) {
  static const PyType_Slot slots[] = {
      {Py_tp_traverse, reinterpret_cast<void*>(traverse_with_attributes)}, {}};
  nb::class_<PaddleTensor, Tensor> type(module, "PaddleTensor", "A tensor with Paddle's methods.",
                                        nb::type_slots(slots), nb::dynamic_attr());
  classes().paddle_tensor = reinterpret_cast<PyTypeObject*>(type.ptr());
  type.def("__init__", [](PaddleTensor* self, const nb::args& data, const nb::kwargs& options) {
    const nb::object made = nb::type<PaddleTensor>().attr("_from_data")(*data, **options);
    new (self) PaddleTensor{nb::cast<Tensor>(made)};
  });
  module.def("call_for_paddle", [](nb::handle function, nb::handle args, nb::handle kwargs) {
    const PaddleResults wanted(true);
    return function(*args, **kwargs);
  });
  module.def("give_only_paddle_tensors", [] { PaddleResults::in_process = true; });
}

}  // namespace argand::python
