// What checkpoints share with graph files.
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <atomic>

#include "convert.h"
#include "core/context.h"
#include "core/files.h"
#include "core/parallel.h"

namespace argand::python {
namespace {

// A CPU tensor of an open file's bytes, read straight into its memory. Mapping the file would be
// quicker, but whoever then wrote to the file would change the tensor, or crash its reader.
Tensor read_tensor(int file, int64_t offset, const std::vector<int64_t>& sizes, DTypeObject dtype) {
  constexpr int64_t piece = int64_t{2} << 20;
  constexpr int cut_short = -1;
  Tensor out = detail::new_tensor(Shape(sizes.begin(), sizes.end()), dtype.value, Device());
  auto* data = static_cast<std::byte*>(out.raw_data());
  const int64_t bytes = out.size() * itemsize(dtype.value);
  std::atomic<int> failure = 0;
  {
    const detail::DeviceContext context(Device(), bytes);
    // Threads share the page faults, which are most of the time.
    detail::parallel_for((bytes + piece - 1) / piece, 1, [&](int64_t begin, int64_t end) {
      const int64_t stop = std::min(bytes, end * piece);
      for (int64_t at = begin * piece; at < stop && failure == 0;) {
        const ssize_t count = pread(file, data + at, stop - at, offset + at);
        if (count > 0) {
          at += count;
        } else if (count == 0 || errno != EINTR) {
          failure = count == 0 ? cut_short : errno;
        }
      }
    });
  }
  if (failure == cut_short) fail<ValueError>("it was cut short while it was read");
  if (failure != 0) {
    errno = failure;
    PyErr_SetFromErrno(PyExc_OSError);
    throw nb::python_error();
  }
  return out;
}

}  // namespace

void bind_files(nb::module_& module) {
  module.def("read_tensor", read_tensor);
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
