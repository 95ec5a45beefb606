// The two ways in which jit.to_static runs a function.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "convert.h"
#include "cpu/compiled/regions.h"
#include "cycles.h"
#include "executor/deferral.h"
#include "graph/replay/pure_function.h"

namespace argand::python {
namespace {

struct Deferred {
  std::shared_ptr<executor::Deferrals> deferrals;
};

}  // namespace

std::vector<Tensor> Callback::operator()(const std::vector<Tensor>& arguments) const {
  return nb::cast<std::vector<Tensor>>((*function)(arguments));
}

void bind_compiling(nb::module_& module) {
  module.def("compile_loops", [](const std::string& when) {
    constexpr const char* names[] = {"hot", "always", "never"};
    return names[static_cast<int>(
        jit::compile_loops(cpu::parse_compile_loops(when, "compile_loops: when")))];
  });
  module.def("wait_for_loops", jit::wait_for_loops);
  module.def("describe_loop_compiler", cpu::describe_loop_compiler);

  nb::class_<Deferred>(module, "Deferrals")
      .def(
          "__init__",
          [](Deferred* self, int64_t least_bytes) {
            new (self) Deferred{std::make_shared<executor::Deferrals>(least_bytes)};
          },
          nb::arg("least_bytes") = executor::Deferrals::usual_least_bytes)
      .def("call",
           [](const Deferred& self, nb::handle function, const nb::tuple& args,
              const nb::dict& kwargs) {
             self.deferrals->forget();
             const executor::Deferral deferral(self.deferrals);
             nb::object result = nb::steal(PyObject_Call(function.ptr(), args.ptr(), kwargs.ptr()));
             if (!result.is_valid()) throw nb::python_error();
             detail::as_operator("to_static", [&] { deferral.finish(); });
             return result;
           })
      .def("describe", [](const Deferred& self) { return self.deferrals->describe(); });

  nb::class_<graph::replay::PureFunction>(module, "PureFunction")
      .def(nb::init<bool>(), nb::arg("fuses") = true)
      // The function takes a list of tensors and gives one, and leaves the rest in its `note`.
      .def("call",
           [](graph::replay::PureFunction& self, const nb::object& function, int64_t key,
              const std::vector<Tensor>& arguments) {
             graph::replay::PureFunction::Results results = self.call(
                 Callback(function), key, arguments, [&] { return share(function.attr("note")); });
             return nb::make_tuple(std::move(results.tensors),
                                   *static_cast<const nb::object*>(results.note.get()));
           })
      .def("describe", &graph::replay::PureFunction::describe);
}

}  // namespace argand::python
