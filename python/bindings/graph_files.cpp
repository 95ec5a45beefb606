// The graph of a file or of Paddle's static mode. argand.jit flattens nested arguments for it.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "argand/ops.h"
#include "convert.h"
#include "executor/without_data.h"
#include "graph/files/file.h"
#include "graph/files/interpreter.h"
#include "graph/files/tracer.h"

namespace argand::python {
namespace {

namespace files = graph::files;
using Integers = std::vector<int64_t>;

Shape shape_from(const Integers& sizes) { return {sizes.data(), sizes.data() + sizes.size()}; }

std::vector<Shape> shapes_from(const std::vector<Integers>& lists) {
  std::vector<Shape> shapes(lists.size());
  std::ranges::transform(lists, shapes.begin(), shape_from);
  return shapes;
}

files::StandIn stand_in_from(nb::handle function) {
  if (function.is_none()) return nullptr;
  return [function] { return nb::cast<int64_t>(function()); };
}

files::Graph trace_function(const nb::callable& function, const std::vector<Tensor>& examples,
                            const std::vector<Integers>& shapes, nb::handle stand_in) {
  const auto call = [&](const std::vector<Tensor>& arguments) {
    return nb::cast<std::vector<Tensor>>(function(arguments));
  };
  return files::trace(call, examples, {shapes_from(shapes), stand_in_from(stand_in)});
}

nb::object infer_graph_shapes(const files::Graph& graph, const std::vector<Integers>& shapes,
                              nb::handle stand_in) {
  std::optional<std::vector<Shape>> found;
  try {
    found = files::infer_shapes(graph, shapes_from(shapes), stand_in_from(stand_in));
  } catch (const files::FrozenSize& frozen) {
    fail<ValueError>(frozen.what());
  }
  if (!found) return nb::none();
  nb::list lists;
  for (const Shape& shape : *found) lists.append(Integers(shape.begin(), shape.end()));
  return lists;
}

}  // namespace

void bind_graph_files(nb::module_& module) {
  using files::Graph;
  nb::class_<Graph>(module, "Graph")
      .def(nb::init<>())
      .def("copy", [](const Graph& graph) { return graph; })
      .def_static("trace", trace_function, nb::arg("function"), nb::arg("examples"),
                  nb::arg("shapes"), nb::arg("stand_in").none())
      .def_static("read",
                  [](const std::filesystem::path& path) {
                    return detail::as_operator("jit.load", [&] { return files::read_file(path); });
                  })
      .def("write", files::write_file)
      .def_prop_rw(
          "arrangement",
          [](const Graph& graph) {
            return nb::bytes(graph.arrangement.data(), graph.arrangement.size());
          },
          [](Graph& graph, const nb::bytes& text) {
            graph.arrangement.assign(text.c_str(), text.size());
          })
      .def_ro("inputs", &Graph::inputs)
      .def_ro("outputs", &Graph::outputs)
      .def("run", files::run)
      .def("infer_shapes", infer_graph_shapes, nb::arg("shapes"), nb::arg("stand_in").none())
      .def("add_input",
           [](Graph& graph, const Integers& shape, nb::handle dtype, Device device) {
             return graph.inputs.emplace_back(
                 graph.add_value({false, to_dtype(dtype), device, shape_from(shape)}));
           })
      .def("splice",
           [](Graph& graph, const Graph& part, const Integers& operands,
              const std::vector<Integers>& shapes) {
             return files::splice(graph, part, operands, shapes_from(shapes));
           })
      .def("prune", files::prune)
      .def("describe", files::to_text);

  module.def("empty_without_data", [](const Integers& shape, nb::handle dtype) {
    const executor::WithoutData without_data;
    return wrap(empty(shape_from(shape), to_dtype(dtype)));
  });
}

}  // namespace argand::python
