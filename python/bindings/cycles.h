// Python functions that the tape holds, in a form that Python's collector can find.
#pragma once

#include "module.h"

namespace argand::python {

// Serves as a hook, as a custom backward function, and as a pure function.
class Callback {
 public:
  explicit Callback(nb::object callable);

  Tensor operator()(const Tensor& gradient) const;
  std::vector<Tensor> operator()(const std::vector<Tensor>& gradients,
                                 const std::vector<Tensor>& saved) const;
  std::vector<Tensor> operator()(const std::vector<Tensor>& arguments) const;

  std::shared_ptr<nb::object> function;

 private:
  std::shared_ptr<int> counted_;
};

// Tensor's tp_traverse.
int traverse_tensor(PyObject* self, visitproc visit, void* arg);
void bind_cycles(nb::module_& module);

}  // namespace argand::python
