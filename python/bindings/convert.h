// Conversions between Python objects and operators' arguments.
#pragma once

#include "module.h"

namespace argand::python {

// The Python class of DType; each dtype has one instance.
struct DTypeObject {
  DType value;
};

// Set once, when the module is imported.
struct Classes {
  PyTypeObject* tensor = nullptr;
  nb::handle dtypes[detail::dtype_count];
  // Turns a NumPy array or a nested list into a tensor.
  nb::handle array_converter;
};
Classes& classes();

// Null if the object is no tensor.
const Tensor* as_tensor(nb::handle object);
// A Python or NumPy number.
std::optional<Scalar> as_number(nb::handle object);
// Nothing unless the object is a NumPy number.
std::optional<DType> numpy_scalar_dtype(nb::handle object);
// A tensor, a number or a NumPy array; None if it is none of them. An array goes to `device`, or
// else to the default one.
Value as_operand(nb::handle object, std::optional<Device> device = std::nullopt);

// These throw TypeError, naming the parameter.
Value to_value(nb::handle object, const detail::Parameter& parameter);
DType to_dtype(nb::handle object);
// Lists and NumPy arrays in the key become tensors on `device`.
Index to_index(nb::handle key, Device device = {});
// A number, or nested lists and tuples of numbers, tensors and arrays. With no device given, the
// result is where those tensors are, or else on the default device.
Tensor from_nested(nb::handle data, std::optional<DType> dtype, std::optional<Device> device);
// Anything that asarray takes.
Tensor convert_array(nb::handle object, Device device);

// An undefined tensor becomes None.
nb::object wrap(Tensor tensor);
nb::object wrap(const Scalar& number);
nb::object wrap(DType dtype);

const char* class_of(nb::handle object);

}  // namespace argand::python
