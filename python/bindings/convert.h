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
// A tensor, a number or a NumPy array; None if it is none of them.
Value as_operand(nb::handle object);

// These throw TypeError, naming the parameter.
Value to_value(nb::handle object, const detail::Parameter& parameter);
DType to_dtype(nb::handle object);
Index to_index(nb::handle key);
// A number, or nested lists and tuples of numbers, tensors and arrays.
Tensor from_nested(nb::handle data, std::optional<DType> dtype);
// Anything that asarray takes.
Tensor convert_array(nb::handle object);

// An undefined tensor becomes None.
nb::object wrap(Tensor tensor);
nb::object wrap(const Scalar& number);
nb::object wrap(DType dtype);

const char* class_of(nb::handle object);

}  // namespace argand::python
