// The DType and Device classes.
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "argand/settings.h"
#include "convert.h"
#include "meta/promotion.h"

namespace argand::python {
namespace {

// As the Array API standard has it.
const char* kind_name(const detail::DTypeProperties& row) {
  switch (row.kind) {
    case detail::boolean_kind: return "bool";
    case detail::integer_kind: return row.is_signed ? "signed integer" : "unsigned integer";
    case detail::floating_kind: return "real floating";
    default: return "complex floating";
  }
}

}  // namespace

void bind_dtypes(nb::module_& module) {
  nb::class_<DTypeObject>(module, "DType", "An element type.")
      .def_prop_ro("name", [](DTypeObject dtype) { return to_string(dtype.value); })
      .def_prop_ro("itemsize", [](DTypeObject dtype) { return itemsize(dtype.value); })
      .def("__repr__",
           [](DTypeObject dtype) { return "argand." + std::string(to_string(dtype.value)); })
      // Pickling and copying find the one instance by its name.
      .def("__reduce__", [](DTypeObject dtype) { return to_string(dtype.value); })
      .attr("__module__") = "argand";
  nb::dict dtypes;
  for (const detail::DTypeProperties& row : detail::dtype_table) {
    classes().dtypes[static_cast<int>(row.dtype)] = nb::cast(DTypeObject{row.dtype}).release();
    dtypes[nb::cast(row.name)] = wrap(row.dtype);
  }
  module.attr("dtypes") = dtypes;
  // The fields of Properties in _precision.py.
  nb::dict table;
  for (const detail::DTypeProperties& row : detail::dtype_table) {
    table[wrap(row.dtype)] =
        nb::make_tuple(kind_name(row), row.digits, row.max_exponent, wrap(row.real),
                       wrap(row.complex), wrap(row.compute), row.lacks_infinity);
  }
  module.attr("dtype_table") = table;

  nb::class_<Device>(module, "Device", "Where a tensor's memory lives.")
      .def("__init__",
           [](Device* self, std::string_view name) { new (self) Device(parse_device(name)); })
      .def(
          "__eq__", [](Device a, Device b) { return a == b; }, nb::is_operator())
      .def(
          "__eq__", [](Device a, std::string_view b) { return to_string(a) == b; },
          nb::is_operator())
      .def("__hash__", [](Device device) { return nb::hash(nb::cast(to_string(device))); })
      .def("__str__", [](Device device) { return to_string(device); })
      .def("__repr__", [](Device device) { return "Device('" + to_string(device) + "')"; })
      .def("__reduce__", [](Device device) {
        return nb::make_tuple(nb::type<Device>(), nb::make_tuple(to_string(device)));
      });

  module.def(
      "to_dtype", [](nb::handle dtype) { return wrap(to_dtype(dtype)); }, nb::arg("dtype").none());
  module.def("promote_types",
             [](DTypeObject a, DTypeObject b) { return wrap(promote_types(a.value, b.value)); });
  module.def("result_type", [](const nb::list& types, const nb::list& numbers) {
    meta::CommonDType common;
    for (const nb::handle dtype : types) common.add(to_dtype(dtype));
    for (const nb::handle number : numbers) common.add(as_number(number).value());
    return wrap(common.result());
  });
  module.def(
      "get_default_dtype", [] { return wrap(get_default_dtype()); },
      "The floating dtype of Python numbers and new tensors.");
  module.def(
      "set_default_dtype", [](nb::handle dtype) { set_default_dtype(to_dtype(dtype)); },
      nb::arg("dtype"), "Sets the floating dtype of Python numbers and new tensors.");
}

}  // namespace argand::python
