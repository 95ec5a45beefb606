// What the layers, optimisers, mixed precision and data parallelism need from the core.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <bit>

#include "amp/rules.h"
#include "autograd/tape.h"
#include "convert.h"
#include "ops/descent.h"

namespace argand::python {
namespace {

using Optional = std::optional<Tensor>;
using Rule = math::DescentRule<double>;

// Null stands for none.
struct Rules {
  const detail::CastRules* held;
};

}  // namespace

void bind_training(nb::module_& module) {
  nb::enum_<math::Method>(module, "Method")
      .value("plain", math::Method::plain)
      .value("momentum", math::Method::momentum)
      .value("nesterov", math::Method::nesterov)
      .value("adam", math::Method::adam);
  module.def(
      "descend", [](math::Method method, std::array<double, sizeof(Rule) / sizeof(double)> rule,
                    const Tensor& parameter, const Tensor& gradient, const Optional& master,
                    const Optional& first, const Optional& second) {
        detail::as_operator("step", [&] {
          ops::descend(
              method, std::bit_cast<Rule>(rule), parameter, gradient,
              {master.value_or(Tensor()), first.value_or(Tensor()), second.value_or(Tensor())});
        });
      });

  nb::class_<Rules>(module, "CastRules")
      .def("__init__",
           [](Rules* self, uint8_t level, nb::handle dtype, std::vector<std::string> narrow,
              std::vector<std::string> wide) {
             new (self) Rules{amp::rules_for(
                 {amp::Level{level}, to_dtype(dtype), std::move(narrow), std::move(wide)})};
           })
      .def("install",
           [](Rules rules) { return Rules{std::exchange(amp::active_rules, rules.held)}; });

  module.def("replace_data", autograd::replace_data);
  module.def("after_backward", [](nb::callable function) {
    autograd::after_backward([function = share(std::move(function))] { (*function)(); });
  });
}

}  // namespace argand::python
