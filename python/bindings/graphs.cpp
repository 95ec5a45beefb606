// Traced functions and graph files. argand.jit takes nested arguments apart for them.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "convert.h"
#include "core/observer.h"
#include "core/recorder.h"
#include "generated/operators.h"
#include "graph/stored.h"
#include "ops/lookup.h"

namespace argand::python {
namespace {

using Tensors = std::vector<Tensor>;

// The function takes a list of tensors, and gives another with a note on how they are arranged.
graph::Source as_source(nb::callable function) {
  return [function = share(std::move(function))](const Tensors& arguments) {
    const nb::object returned = (*function)(arguments);
    return graph::Results{nb::cast<Tensors>(returned[0]), share(returned[1])};
  };
}

}  // namespace

void bind_graphs(nb::module_& module) {
  nb::class_<graph::Stored>(module, "StoredGraph")
      .def_static("trace",
                  [](nb::callable function, const Tensors& examples, const Tensors& others) {
                    return detail::as_operator("jit.save", [&] {
                      return graph::store(as_source(std::move(function)), examples, others);
                    });
                  })
      .def_static("read",
                  [](const std::filesystem::path& path) {
                    return detail::as_operator("jit.load", [&] { return graph::read_file(path); });
                  })
      .def("write", graph::write_file)
      .def_prop_rw(
          "arrangement",
          [](const graph::Stored& stored) {
            return nb::bytes(stored.arrangement.data(), stored.arrangement.size());
          },
          [](graph::Stored& stored, const nb::bytes& text) {
            stored.arrangement.assign(text.c_str(), text.size());
          })
      .def_prop_ro("result_count",
                   [](const graph::Stored& stored) { return stored.graph.outputs.size(); })
      .def("call",
           [](const graph::Stored& stored, const Tensors& arguments) {
             return graph::call_stored(stored, arguments).tensors;
           })
      .def("describe", [](const graph::Stored& stored) { return graph::to_text(stored.graph); });

  module.def("untraced", [](const nb::callable& function) {
    const detail::Observing unseen(nullptr);
    const detail::Recording direct(detail::is_capturing() ? nullptr : detail::recorder);
    return function();
  });
  module.def("primitives", [] {
    std::vector<std::string_view> names;
    for (const graph::Operator* op : op::every_operator()) {
      if (graph::is_primitive(*op)) names.push_back(op->full_name);
    }
    return names;
  });
}

}  // namespace argand::python
