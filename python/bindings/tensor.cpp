// The Tensor class: its properties, and its conversions to Python numbers.
#include "argand/ops.h"
#include "convert.h"
#include "core/observer.h"
#include "core/recorder.h"
#include "sizes.h"

namespace argand::python {
namespace {

PyObject* compare_shapes(PyObject* shape, PyObject* other, int relation) {
  const nb::object right =
      PyList_Check(other) ? nb::steal(PyList_AsTuple(other)) : nb::borrow(other);
  return right.is_valid() ? PyTuple_Type.tp_richcompare(shape, right.ptr(), relation) : nullptr;
}

// A tuple that also equals the same list, as Paddle's shapes do.
nb::object make_shape_class() {
  PyType_Slot slots[] = {{Py_tp_richcompare, reinterpret_cast<void*>(compare_shapes)},
                         {Py_tp_hash, reinterpret_cast<void*>(PyTuple_Type.tp_hash)},
                         {}};
  PyType_Spec spec{"argand._core.Shape", 0, 0, Py_TPFLAGS_DEFAULT, slots};
  PyObject* type = PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(&PyTuple_Type));
  if (!type) throw nb::python_error();
  return nb::steal(type);
}

PyObject* refuse_call(PyObject* /*count*/, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  return PyErr_Format(PyExc_TypeError,
                      "size: x.size is the number of elements; use x.shape or x.shape[axis]");
}

PyObject* reduce_count(PyObject* count, PyObject* /*unused*/) {
  return Py_BuildValue("O(L)", &PyLong_Type, PyLong_AsLongLong(count));
}

// An int that can tell those who call it, as in PyTorch, what to write. It is pickled as an int.
nb::object make_count_class() {
  static PyMethodDef methods[] = {{"__reduce__", reduce_count, METH_NOARGS, nullptr}, {}};
  PyType_Slot slots[] = {
      {Py_tp_call, reinterpret_cast<void*>(refuse_call)}, {Py_tp_methods, methods}, {}};
  PyType_Spec spec{"argand._core.Count", 0, 0, Py_TPFLAGS_DEFAULT, slots};
  PyObject* type = PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(&PyLong_Type));
  if (!type) throw nb::python_error();
  return nb::steal(type);
}

nb::tuple to_tuple(const Shape& values) {
  auto tuple = nb::steal<nb::tuple>(PyTuple_New(std::ssize(values)));
  for (int64_t i = 0; i < std::ssize(values); ++i)
    PyTuple_SET_ITEM(tuple.ptr(), i, PyLong_FromLongLong(values[i]));
  return tuple;
}

// A replay is guarded by the values that were read, and a float is hardly ever the same again.
Scalar item_of(const Tensor& x) {
  if (is_inexact(x.dtype())) detail::refuse_while_capturing("reading a floating-point value");
  return x.item();
}

nb::object only_element(const Tensor& x, const char* conversion, bool allowed = true) {
  return detail::as_operator(conversion, [&] {
    if (!allowed) fail<TypeError>("a ", x.dtype(), " tensor does not convert to it");
    return wrap(item_of(x));
  });
}

// What z.real and z.imag give. NumPy and PyTorch have them as attributes and Paddle as methods, so
// this is the tensor, and calling it gives the tensor too.
struct Part : Tensor {};

}  // namespace

nb::class_<Tensor> bind_tensor(nb::module_& module) {
  const nb::handle shape_class = make_shape_class().release();
  module.attr("Shape") = shape_class;
  const nb::handle count_class = make_count_class().release();
  nb::class_<Tensor> type(
      module, "Tensor", "An array of one dtype. Make one with asarray or to_tensor.",
      nb::type_slots(tensor_slots()), nb::pooled(), nb::is_weak_referenceable());
  classes().tensor = reinterpret_cast<PyTypeObject*>(type.ptr());
  type.def("__init__",
           [](Tensor* /*self*/, const nb::args& /*data*/, const nb::kwargs& /*options*/) {
             fail<TypeError>("Tensor: make one with asarray(data) or to_tensor(data)");
           });
  type.def_prop_ro("shape",
                   [shape_class](const Tensor& x) {
                     return shape_class(detail::tracer() ? traced_sizes(x) : to_tuple(x.shape()));
                   })
      .def_prop_ro("_strides", [](const Tensor& x) { return to_tuple(x.strides()); })
      .def_prop_ro("_is_writable", detail::is_writable)
      .def_prop_ro("ndim", &Tensor::ndim)
      .def_prop_ro("size",
                   [count_class](const Tensor& x) -> nb::object {
                     if (!detail::tracer()) return count_class(x.size());
                     return nb::module_::import_("math").attr("prod")(traced_sizes(x));
                   })
      .def_prop_ro("dtype", [](const Tensor& x) { return wrap(x.dtype()); })
      .def_prop_ro("device", &Tensor::device)
      .def_prop_ro(
          "mT", [](const Tensor& x) { return matrix_transpose(x); }, "The last two axes exchanged.")
      .def_prop_ro(
          "T",
          [](const Tensor& x) {
            if (x.ndim() > 2)
              fail<ValueError>("T: x is ", x.shape(), "; beyond 2 axes use mT or permute_dims");
            return x.ndim() == 2 ? matrix_transpose(x) : x;
          },
          "The transpose of a matrix.")
      .def("is_contiguous", &Tensor::is_contiguous,
           "Whether the elements lie in row-major order with no gaps.")
      .def(
          "item", [](const Tensor& x) { return wrap(item_of(x)); },
          "The only element, as a Python number.")
      .def("__len__",
           [](const Tensor& x) {
             if (x.ndim() == 0) fail<TypeError>("len: a 0-D tensor has no length");
             return detail::tracer() ? freeze_size(traced_sizes(x)[0], "len") : x.shape()[0];
           })
      .def("__bool__",
           [](const Tensor& x) {
             // A graph file checks the truth alone, not the value behind it.
             const Tensor value = is_traced_value(x) || detail::is_capturing()
                                      ? astype(x, DType::boolean, false)
                                      : x;
             // Python compares a float with zero, which must not flush a subnormal one.
             const detail::StandardFloatMode standard;
             return nb::bool_(only_element(value, "bool"));
           })
      .def("__int__",
           [](const Tensor& x) { return nb::int_(only_element(x, "int", !is_complex(x.dtype()))); })
      .def("__float__",
           [](const Tensor& x) {
             return nb::float_(only_element(x, "float", !is_complex(x.dtype())));
           })
      .def("__index__",
           [](const Tensor& x) {
             if (x.ndim() != 0)
               fail<TypeError>("index: only a 0-D tensor is an integer, but the shape is ",
                               x.shape());
             return only_element(x, "index", is_integer(x.dtype()));
           })
      .def("__complex__", [](const Tensor& x) {
        return detail::as_operator("complex", [&] { return wrap(item_of(x).to<complex128>()); });
      });
  nb::class_<Part, Tensor>(module, "Part").def("__call__", [](const Part& part) {
    return wrap(part);
  });
  module.def("as_part", [](const Tensor& x) { return Part{x}; });
  return type;
}

}  // namespace argand::python
