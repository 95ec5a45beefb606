// What the layers, optimisers, mixed precision and data parallelism need from the core.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "amp/rules.h"
#include "autograd/tape.h"
#include "convert.h"
#include "core/observer.h"

namespace argand::python {
namespace {

// Null stands for none.
struct Rules {
  const detail::CastRules* held;
};

}  // namespace

void bind_training(nb::module_& module) {
  nb::class_<Rules>(module, "CastRules")
      .def("__init__",
           [](Rules* self, uint8_t level, nb::handle dtype, std::vector<std::string> narrow,
              std::vector<std::string> wide) {
             new (self) Rules{amp::rules_for(
                 {amp::Level{level}, to_dtype(dtype), std::move(narrow), std::move(wide)})};
           })
      .def("install",
           [](Rules rules) { return Rules{std::exchange(amp::active_rules, rules.held)}; });

  module.def("refuse_while_tracing", [](const std::string& what, const std::string& advice) {
    detail::refuse_while_tracing(what, advice);
  });
  module.def(
      "overlaps_any", [](const std::vector<Tensor>& tensors, const std::vector<Tensor>& others) {
        std::vector<bool> found;
        found.reserve(tensors.size());
        for (const Tensor& x : tensors) {
          found.push_back(std::ranges::any_of(
              others, [&](const Tensor& other) { return detail::may_share_memory(x, other); }));
        }
        return found;
      });
  module.def("replace_data", autograd::replace_data);
  module.def("after_backward", [](nb::callable function) {
    autograd::after_backward([function = share(std::move(function))] { (*function)(); });
  });
}

}  // namespace argand::python
