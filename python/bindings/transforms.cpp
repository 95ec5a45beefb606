// Function transforms and control flow on lists of tensors. argand.func flattens the trees.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "argand/func.h"
#include "autograd/functional.h"
#include "convert.h"
#include "core/levels.h"
#include "core/observer.h"
#include "executor/without_data.h"
#include "graph/control/calls.h"

namespace argand::python {
namespace {

namespace control = graph::control;
using func::Tensors;

// It is called before the binding returns, so it need not own the object.
func::Function on_lists(nb::handle function) {
  return [function](const Tensors& given) { return nb::cast<Tensors>(function(given)); };
}

}  // namespace

void bind_transforms(nb::module_& module) {
  module.def("vmap", [](nb::handle function, const Tensors& arguments, bool draws_apart) {
    return detail::as_operator(
        "vmap", [&] { return control::map_leading(on_lists(function), arguments, draws_apart); });
  });
  module.def("jvp", [](nb::handle function, const Tensors& primals, const Tensors& tangents) {
    const func::Jvp found = func::jvp(on_lists(function), primals, tangents);
    return nb::make_tuple(found.outputs, found.tangents);
  });
  module.def(
      "scan",
      [](nb::handle body, const Tensors& init, const Tensors& xs, std::optional<int64_t> length,
         bool reverse) {
        const auto step = [body](const Tensors& carry, const Tensors& x) {
          const nb::object both = body(carry, x);
          return func::Scanned{nb::cast<Tensors>(both[0]), nb::cast<Tensors>(both[1])};
        };
        const func::Scanned found = func::scan(step, init, xs, {length, reverse});
        return nb::make_tuple(found.carry, found.ys);
      },
      nb::arg("body"), nb::arg("init"), nb::arg("xs"), nb::arg("length").none(),
      nb::arg("reverse"));
  module.def("while_loop", [](nb::handle condition, nb::handle body, const Tensors& init) {
    const auto test = [condition](const Tensors& carry) {
      return nb::cast<Tensor>(condition(carry));
    };
    return func::while_loop(test, on_lists(body), init);
  });
  module.def("cond", [](const Tensor& predicate, nb::handle on_true, nb::handle on_false,
                        const Tensors& operands) {
    return func::cond(predicate, on_lists(on_true), on_lists(on_false), operands);
  });
  module.def("checkpoint",
             [](nb::handle function) { return func::checkpoint(on_lists(function))({}); });

  module.def("watch", [](const Tensors& inputs) { return control::call("watch", {inputs}); });
  module.def("pull_back", [](std::string_view caller, const Tensors& outputs, const Tensors& inputs,
                             const Tensors& cotangents, bool retain_graph, bool is_mapped) {
    return detail::as_operator(caller, [&] {
      return control::call("pull_back", {outputs, inputs, cotangents, retain_graph, is_mapped});
    });
  });
  module.def("release", [](const Tensors& outputs, const Tensors& inputs) {
    return control::call("release", {outputs, inputs});
  });
  module.def("check_unbatched", [](const Tensor& x) { control::call("check_unbatched", {x}); });
  module.def(
      "check_holomorphic", [](const Tensor& gap, const Tensor& allowed, std::string_view caller) {
        detail::as_operator(caller, [&] { control::call("check_holomorphic", {gap, allowed}); });
      });

  // A trace cannot know which hooks a later run will have, nor follow a hook into vmap.
  module.def("calls_back", [](const Tensor& output, const Tensor& input) {
    return detail::tracer() != nullptr || autograd::calls_back(output, input);
  });
  module.def("is_in_body", [] { return detail::tracer() && detail::tracer()->is_in_body(); });
  module.def("has_values",
             [](const Tensor& x) { return !detail::batch_of(x) && !executor::lacks_data(x); });
}

}  // namespace argand::python
