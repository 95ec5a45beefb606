// What checkpoints share with graph files.
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "core/files.h"
#include "module.h"

namespace argand::python {

void bind_files(nb::module_& module) {
  using Bytes = nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
  module.def("replace_file",
             [](const std::filesystem::path& path, const std::vector<Bytes>& parts) {
               std::vector<std::string_view> views;
               views.reserve(parts.size());
               for (const Bytes& part : parts)
                 views.emplace_back(reinterpret_cast<const char*>(part.data()), part.size());
               detail::replace_file(path, views);
             });
  module.def("advice_on_format", [](const nb::bytes& start) {
    return detail::advice_on_format({start.c_str(), start.size()});
  });
  module.attr("format_sample_bytes") = detail::format_sample_bytes;
}

}  // namespace argand::python
