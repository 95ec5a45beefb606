#include "convert.h"

#include "argand/autograd.h"
#include "argand/settings.h"

#include <limits>

namespace argand::python {

using detail::ParameterType;

namespace {

// NumPy is imported only when it is needed, so an object cannot be one of its own before that.
bool is_numpy(nb::handle object, const char* class_name) {
  const nb::handle numpy = PyDict_GetItemString(PyImport_GetModuleDict(), "numpy");
  return numpy.is_valid() && nb::isinstance(object, numpy.attr(class_name));
}

bool is_list(nb::handle object) {
  return PyTuple_Check(object.ptr()) || PyList_Check(object.ptr());
}

nb::object index_of(nb::handle object) {
  PyObject* integer = PyNumber_Index(object.ptr());
  if (!integer) throw nb::python_error();
  return nb::steal(integer);
}

// Nothing if it is no integer. One beyond int64 becomes the nearest limit, and `overflow` is set.
std::optional<int64_t> clamped_integer(nb::handle object, int& overflow) {
  if (!PyIndex_Check(object.ptr())) return std::nullopt;
  const int64_t value = PyLong_AsLongLongAndOverflow(index_of(object).ptr(), &overflow);
  return overflow == 0 ? value : overflow * std::numeric_limits<int64_t>::max();
}

std::optional<int64_t> as_integer(nb::handle object) {
  if (PyBool_Check(object.ptr())) return std::nullopt;
  int overflow = 0;
  const auto value = clamped_integer(object, overflow);
  if (overflow != 0) fail<ValueError>("an integer argument does not fit int64");
  return value;
}

std::optional<Shape> as_integers(nb::handle object) {
  const Tensor* tensor = as_tensor(object);
  if (!is_list(object) && !(tensor && tensor->ndim() == 1) &&
      !(is_numpy(object, "ndarray") && nb::cast<int>(object.attr("ndim")) == 1)) {
    const auto single = as_integer(object);
    return single ? std::optional(Shape{*single}) : std::nullopt;
  }
  // A broadcast takes no memory, so it can be too long to walk.
  constexpr size_t longest_array = size_t{1} << 24;
  if (!is_list(object) && nb::len(object) > longest_array)
    fail<ValueError>(nb::len(object), " integers are too many for an argument");
  Shape values;
  for (const nb::handle item : object) {
    const auto value = as_integer(item);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

// Two equally long lists of axes, one after the other.
std::optional<Shape> as_axis_pairs(nb::handle object) {
  if (!is_list(object) || nb::len(object) != 2) return std::nullopt;
  auto axes = as_integers(object[0]);
  const auto others = as_integers(object[1]);
  if (!axes || !others) return std::nullopt;
  if (axes->size() != others->size())
    fail<ValueError>("the axes ", *axes, " and ", *others, " differ in number");
  for (const int64_t axis : *others) axes->push_back(axis);
  return axes;
}

std::optional<std::vector<Tensor>> as_tensors(nb::handle object) {
  if (!is_list(object)) return std::nullopt;
  std::vector<Tensor> tensors;
  for (const nb::handle item : object) {
    const Tensor* tensor = as_tensor(item);
    if (!tensor) return std::nullopt;
    tensors.push_back(*tensor);
  }
  return tensors;
}

std::optional<std::string> as_text(nb::handle object) {
  if (!PyUnicode_Check(object.ptr())) return std::nullopt;
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
  if (!text) throw nb::python_error();
  return std::string(text, size);
}

std::optional<int64_t> slice_bound(nb::handle bound) {
  if (bound.is_none()) return std::nullopt;
  int overflow = 0;
  const auto value = clamped_integer(bound, overflow);
  if (!value) fail<TypeError>("a slice holds integers or None, not ", class_of(bound));
  return value;
}

IndexItem to_index_item(nb::handle item, Device device) {
  if (item.is_none()) return NewAxis();
  if (item.is(Py_Ellipsis)) return Ellipsis();
  if (PySlice_Check(item.ptr())) {
    const auto* slice = reinterpret_cast<const PySliceObject*>(item.ptr());
    return Slice{slice_bound(slice->start), slice_bound(slice->stop),
                 slice_bound(slice->step).value_or(1)};
  }
  if (const Tensor* tensor = as_tensor(item)) return *tensor;
  if (!PyLong_CheckExact(item.ptr())) {
    if (is_list(item) || PyBool_Check(item.ptr()) || is_numpy(item, "ndarray") ||
        is_numpy(item, "bool_")) {
      const Tensor array =
          is_list(item) ? from_nested(item, std::nullopt, device) : convert_array(item, device);
      // An empty list has no integers to give it an integer dtype.
      return array.size() == 0 && is_list(item)
                 ? detail::new_tensor(array.shape(), DType::int64, device)
                 : array;
    }
  }
  int overflow = 0;
  if (const auto position = clamped_integer(item, overflow)) return *position;
  fail<IndexError>("an index holds integers, slices, None, an ellipsis or tensors, not ",
                   class_of(item));
}

// None if the object is not of the type.
Value try_convert(nb::handle object, ParameterType type) {
  switch (type) {
    case ParameterType::tensor:
    case ParameterType::condition:
    case ParameterType::indices: return as_tensor(object) ? Value(*as_tensor(object)) : Value();
    case ParameterType::operand:
    case ParameterType::counts: return as_operand(object);
    case ParameterType::tensor_list: return detail::box(as_tensors(object));
    case ParameterType::scalar:
      if (const Tensor* tensor = as_tensor(object); tensor && tensor->ndim() == 0)
        return tensor->item();
      return detail::box(as_number(object));
    case ParameterType::integer: return detail::box(as_integer(object));
    case ParameterType::offset: {
      int overflow = 0;
      return PyBool_Check(object.ptr()) ? Value() : detail::box(clamped_integer(object, overflow));
    }
    case ParameterType::order:
      if (const auto text = as_text(object)) return detail::box(text);
      [[fallthrough]];
    case ParameterType::real: {
      const auto number = as_number(object);
      return number && !is_complex(number->dtype()) ? Value(number->real()) : Value();
    }
    case ParameterType::flag: {
      const auto number = as_number(object);
      return number && number->dtype() == DType::boolean ? Value(number->to<bool>()) : Value();
    }
    case ParameterType::padding:
      if (const auto text = as_text(object)) return detail::box(text);
      [[fallthrough]];
    case ParameterType::integer_list: return detail::box(as_integers(object));
    case ParameterType::sections:
      return is_list(object) ? detail::box(as_integers(object)) : detail::box(as_integer(object));
    case ParameterType::axis_pairs:
      return is_list(object) ? detail::box(as_axis_pairs(object)) : detail::box(as_integer(object));
    case ParameterType::dtype: return to_dtype(object);
    case ParameterType::device:
      if (const auto text = as_text(object)) return parse_device(*text);
      return nb::isinstance<Device>(object) ? Value(nb::cast<Device>(object)) : Value();
    case ParameterType::text: return detail::box(as_text(object));
    case ParameterType::index: return to_index(object);
  }
  return {};
}

const char* describe(ParameterType type) {
  switch (type) {
    case ParameterType::operand: return "a tensor or a number";
    case ParameterType::tensor_list: return "a list of tensors";
    case ParameterType::scalar: return "a number";
    case ParameterType::integer:
    case ParameterType::offset: return "an integer";
    case ParameterType::real: return "a real number";
    case ParameterType::order: return "a real number or a name";
    case ParameterType::padding: return "an integer, a list of integers or a name";
    case ParameterType::flag: return "True or False";
    case ParameterType::counts: return "an integer or a tensor";
    case ParameterType::integer_list:
    case ParameterType::sections: return "an integer or a list of integers";
    case ParameterType::axis_pairs: return "an integer or two lists of axes";
    case ParameterType::device: return "a device";
    case ParameterType::text: return "a string";
    default: return "a tensor";
  }
}

void check_loses_no_gradient(nb::handle object, std::string_view name) {
  const Tensor* tensor = as_tensor(object);
  if (!tensor || !is_grad_enabled() || !tensor->requires_grad()) return;
  fail<TypeError>(
      name, " is a plain number, so the gradient of the ", tensor->dtype(),
      " tensor given for it would be lost; compute with the tensor, as in s * ones(shape), "
      "or pass s.detach()");
}

}  // namespace

Classes& classes() {
  static constinit Classes instance;
  return instance;
}

const char* class_of(nb::handle object) { return Py_TYPE(object.ptr())->tp_name; }

const Tensor* as_tensor(nb::handle object) {
  if (!PyObject_TypeCheck(object.ptr(), classes().tensor) || !nb::inst_ready(object))
    return nullptr;
  return nb::inst_ptr<Tensor>(object);
}

std::optional<Scalar> as_number(nb::handle object) {
  PyObject* raw = object.ptr();
  if (PyFloat_Check(raw)) return PyFloat_AS_DOUBLE(raw);
  if (PyBool_Check(raw)) return raw == Py_True;
  if (PyLong_Check(raw)) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(raw, &overflow);
    if (overflow == 0) return value;
    const uint64_t large = PyLong_AsUnsignedLongLong(raw);
    if (!PyErr_Occurred()) return large;
    PyErr_Clear();
    const double nearest = PyLong_AsDouble(raw);
    if (PyErr_Occurred()) throw nb::python_error();
    return Scalar::huge_integer(nearest);
  }
  if (PyComplex_Check(raw))
    return complex128{PyComplex_RealAsDouble(raw), PyComplex_ImagAsDouble(raw)};
  if (!is_numpy(object, "generic")) return std::nullopt;
  // This refuses dates, text and long doubles, which would be misread as numbers.
  to_dtype(object.attr("dtype"));
  return as_number(object.attr("item")());
}

std::optional<DType> numpy_scalar_dtype(nb::handle object) {
  const bool plain = PyFloat_CheckExact(object.ptr()) || PyLong_CheckExact(object.ptr());
  if (plain || !is_numpy(object, "generic")) return std::nullopt;
  return to_dtype(object.attr("dtype"));
}

Tensor convert_array(nb::handle object, Device device) {
  return nb::cast<Tensor>(classes().array_converter(object, nb::arg("device") = device));
}

Value as_operand(nb::handle object, std::optional<Device> device) {
  if (const Tensor* tensor = as_tensor(object)) return *tensor;
  if (const auto number = as_number(object)) return *number;
  return is_numpy(object, "ndarray") ? Value(convert_array(object, device.value_or(get_device())))
                                     : Value();
}

Value to_value(nb::handle object, const detail::Parameter& parameter) {
  if (object.is_none() && parameter.optional) return {};
  if (parameter.type == ParameterType::scalar) check_loses_no_gradient(object, parameter.name);
  Value value = try_convert(object, parameter.type);
  if (std::holds_alternative<std::monostate>(value)) {
    fail<TypeError>(parameter.name, " must be ", describe(parameter.type), ", not ",
                    class_of(object));
  }
  return value;
}

DType to_dtype(nb::handle object) {
  if (nb::isinstance<DTypeObject>(object)) return nb::cast<DTypeObject&>(object).value;
  if (const auto name = as_text(object)) return parse_dtype(*name);
  if (!PyType_Check(object.ptr()) && !is_numpy(object, "dtype")) {
    fail<TypeError>("a dtype is Argand's, NumPy's or a name, not ", class_of(object));
  }
  return to_dtype(nb::module_::import_("numpy").attr("dtype")(object).attr("name"));
}

Index to_index(nb::handle key, Device device) {
  if (!PyTuple_Check(key.ptr())) return {to_index_item(key, device)};
  Index index;
  index.reserve(nb::len(key));
  for (const nb::handle item : nb::borrow<nb::tuple>(key))
    index.push_back(to_index_item(item, device));
  return index;
}

nb::object wrap(Tensor tensor) {
  if (!tensor.defined()) return nb::none();
  PyTypeObject* type = PaddleResults::are_wanted() ? classes().paddle_tensor : classes().tensor;
  nb::object object = nb::inst_alloc(reinterpret_cast<PyObject*>(type));
  new (nb::inst_ptr<Tensor>(object)) Tensor(std::move(tensor));
  nb::inst_mark_ready(object);
  return object;
}

nb::object wrap(const Scalar& number) {
  switch (number.dtype()) {
    case DType::boolean: return nb::bool_(number.real() != 0);
    case DType::int64: return nb::int_(number.to<int64_t>());
    case DType::uint64: return nb::int_(number.to<uint64_t>());
    case DType::float64: return nb::float_(number.real());
    default: return nb::steal(PyComplex_FromDoubles(number.real(), number.imag()));
  }
}

nb::object wrap(DType dtype) { return nb::borrow(classes().dtypes[static_cast<int>(dtype)]); }

}  // namespace argand::python
