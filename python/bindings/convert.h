// Conversions between Python objects and operators' arguments.
#pragma once

#include "module.h"

namespace argand::python {

// The Python class of DType; each dtype has one instance.
struct DTypeObject {
  DType value;
};

// The class of argand.paddle's tensors. The package gives it Paddle's methods.
struct PaddleTensor : Tensor {};

// While this is set, the tensors that go to Python are of that class.
class PaddleResults {
 public:
  explicit PaddleResults(bool is_wanted) : previous_(in_thread_) { in_thread_ |= is_wanted; }
  ~PaddleResults() { in_thread_ = previous_; }
  PaddleResults(const PaddleResults&) = delete;
  PaddleResults& operator=(const PaddleResults&) = delete;

  static bool are_wanted() { return in_thread_ || in_process; }
  static inline bool in_process = false;

 private:
  static inline constinit thread_local bool in_thread_ = false;
  const bool previous_;
};

// Set once, when the module is imported.
struct Classes {
  PyTypeObject* tensor = nullptr;
  PyTypeObject* paddle_tensor = nullptr;
  nb::handle dtypes[detail::dtype_count];
  // Turns a NumPy array or a nested list into a tensor.
  nb::handle array_converter;
};
Classes& classes();

// Null if the object is no tensor.
const Tensor* as_tensor(nb::handle object);
inline bool is_paddle_tensor(PyObject* object) {
  return Py_TYPE(object) != classes().tensor && PyObject_TypeCheck(object, classes().paddle_tensor);
}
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

template <> struct nanobind::detail::type_hook<argand::Tensor> {
  static const std::type_info* get(const argand::Tensor* /*x*/) {
    using argand::python::PaddleResults, argand::python::PaddleTensor;
    return PaddleResults::are_wanted() ? &typeid(PaddleTensor) : &typeid(argand::Tensor);
  }
};
