// Gradients, hooks and custom backward functions.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "autograd/tape.h"
#include "convert.h"
#include "cycles.h"

namespace argand::python {
namespace {

struct HookHandle {
  HookRemover remove;
};

// None becomes an undefined tensor.
Tensor gradient_from(nb::handle object) {
  if (object.is_none()) return {};
  const Tensor* tensor = as_tensor(object);
  if (!tensor) fail<TypeError>("a gradient must be a tensor or None, not ", class_of(object));
  return *tensor;
}

std::vector<Tensor> gradients_from(nb::handle objects) {
  std::vector<Tensor> tensors;
  for (const nb::handle object : objects) tensors.push_back(gradient_from(object));
  return tensors;
}

}  // namespace

Tensor Callback::operator()(const Tensor& gradient) const {
  return gradient_from((*function)(wrap(gradient)));
}

std::vector<Tensor> Callback::operator()(const std::vector<Tensor>& gradients,
                                         const std::vector<Tensor>& saved) const {
  return gradients_from((*function)(gradients, saved));
}

void bind_autograd(nb::module_& module, nb::class_<Tensor>& tensor_class) {
  bind_cycles(module);
  nb::class_<HookHandle>(module, "HookHandle")
      .def("remove", [](const HookHandle& handle) { handle.remove(); }, "Removes the hook.");
  tensor_class.def_prop_rw("requires_grad", &Tensor::requires_grad, &Tensor::set_requires_grad)
      .def_prop_rw(
          "stop_gradient", [](const Tensor& x) { return !x.requires_grad(); },
          [](const Tensor& x, bool stop) { x.set_requires_grad(!stop); })
      .def_prop_ro("is_leaf", &Tensor::is_leaf)
      .def_prop_rw(
          "grad", [](const Tensor& x) { return wrap(x.grad()); },
          [](const Tensor& x, nb::handle gradient) { x.set_grad(gradient_from(gradient)); },
          nb::for_setter(nb::arg("gradient").none()))
      .def(
          "backward",
          [](const Tensor& x, nb::handle seed, bool retain_graph) {
            x.backward(gradient_from(seed), retain_graph);
          },
          nb::arg("grad_tensor") = nb::none(), nb::arg("retain_graph") = false,
          "Adds to each leaf's grad. With no grad_tensor, differentiates the sum of the real part.")
      .def("clear_grad", &Tensor::clear_grad, "Sets an existing gradient to zeros.")
      .def("detach", &Tensor::detach, "The same memory, off the tape.")
      .def(
          "register_hook",
          [](const Tensor& x, const nb::callable& hook) {
            return HookHandle{x.register_hook(Callback(hook))};
          },
          nb::arg("hook"),
          "Calls hook(gradient) in the backward pass. A tensor that it returns replaces the "
          "gradient.");

  module.def("is_grad_enabled", is_grad_enabled, "Whether this thread's operators are recorded.");
  module.def("set_grad_enabled", autograd::set_grad_enabled);
  module.def("grad", [](const std::vector<Tensor>& outputs, const std::vector<Tensor>& inputs,
                        nb::handle seeds, std::optional<bool> retain_graph, bool create_graph,
                        bool allow_unused) {
    nb::list found;
    for (const Tensor& gradient :
         grad(outputs, inputs, {gradients_from(seeds), retain_graph, create_graph, allow_unused})) {
      found.append(wrap(gradient));
    }
    return found;
  });
  module.def("custom_gradient",
             [](std::string name, const std::vector<Tensor>& inputs,
                const std::vector<Tensor>& outputs, const std::vector<Tensor>& saved,
                const nb::callable& backward, const std::optional<nb::callable>& jvp) {
               return custom_gradient(std::move(name), inputs, outputs, saved, Callback(backward),
                                      jvp ? CustomJvp(Callback(*jvp)) : nullptr);
             });
}

}  // namespace argand::python
