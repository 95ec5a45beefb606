// An extension's operators as Python functions.
#include <nanobind/stl/filesystem.h>

#include <deque>

#include "extension/load.h"
#include "module.h"

namespace argand::python {
namespace {

nb::object load(const std::filesystem::path& path) {
  const detail::Extension& extension = extensions::open(path);
  // Pickling finds a function by this name.
  const std::string space = std::string("extensions.") + extension.name;
  const nb::str name(("argand." + space).c_str());
  const auto modules = nb::borrow<nb::dict>(PyImport_GetModuleDict());
  if (modules.contains(name)) return modules[name];

  const nb::object module = nb::steal(PyModule_NewObject(name.ptr()));
  if (!module.is_valid()) throw nb::python_error();
  module.attr("__all__") = nb::list();
  // The functions are never freed, so neither is what they point to.
  static auto& spaces = *new std::deque<std::string>;
  static auto& bindings = *new std::deque<Binding>;
  spaces.push_back(space);
  for (const detail::OutsideOperator& outside : extension.operators) {
    if (outside.name[0] == '_') continue;
    bindings.push_back({.op = outside.op,
                        .key = outside.name,
                        .name = outside.name,
                        .space = spaces.back().c_str(),
                        .signature = outside.signature,
                        .method_signature = nullptr,
                        .doc = outside.doc,
                        .positional_only = outside.positional_only,
                        .positional = outside.positional,
                        .variadic = false,
                        .in_place = outside.in_place,
                        .fields = "",
                        .domain = "",
                        .accuracy = ""});
    bind_operator(module, nb::handle(), bindings.back());
  }
  modules[name] = module;
  return module;
}

}  // namespace

void bind_extensions(nb::module_& module) { module.def("load_extension", load); }

}  // namespace argand::python
