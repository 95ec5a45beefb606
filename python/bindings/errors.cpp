// Argand's exceptions, as Python's.
#include <filesystem>

#include "module.h"

namespace argand::python {
namespace {

PyObject* axis_error = nullptr;
PyObject* linalg_error = nullptr;

PyObject* python_class(const Error& error) {
  if (dynamic_cast<const AxisError*>(&error)) return axis_error;
  if (dynamic_cast<const linalg::LinAlgError*>(&error)) return linalg_error;
  if (dynamic_cast<const ValueError*>(&error)) return PyExc_ValueError;
  if (dynamic_cast<const TypeError*>(&error)) return PyExc_TypeError;
  if (dynamic_cast<const IndexError*>(&error)) return PyExc_IndexError;
  if (dynamic_cast<const MemoryError*>(&error)) return PyExc_MemoryError;
  return PyExc_RuntimeError;
}

}  // namespace

void raise_current() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    // It may quote a file's name or contents, which need not be UTF-8.
    const char* text = error.what();
    const nb::object message =
        nb::steal(PyUnicode_DecodeUTF8(text, std::strlen(text), "backslashreplace"));
    if (message.is_valid()) PyErr_SetObject(python_class(error), message.ptr());
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::filesystem::filesystem_error& error) {
    errno = error.code().value();
    PyErr_SetFromErrnoWithFilename(PyExc_OSError, error.path1().c_str());
  } catch (const std::bad_alloc&) {
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    PyErr_SetString(PyExc_RuntimeError, error.what());
  }
}

void bind_errors(nb::module_& module) {
  const nb::tuple bases =
      nb::make_tuple(nb::handle(PyExc_ValueError), nb::handle(PyExc_IndexError));
  axis_error = PyErr_NewExceptionWithDoc("argand.AxisError", "An axis is out of range.",
                                         bases.ptr(), nullptr);
  module.attr("AxisError") = nb::handle(axis_error);
  linalg_error = PyErr_NewExceptionWithDoc(
      "argand.linalg.LinAlgError", "A matrix is singular or indefinite, or did not converge.",
      PyExc_ValueError, nullptr);
  module.attr("LinAlgError") = nb::handle(linalg_error);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error&) {
      raise_current();
    } catch (const std::filesystem::filesystem_error&) {
      raise_current();
    }
  });
}

}  // namespace argand::python
