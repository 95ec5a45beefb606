// The events behind argand.profiler.
#include <nanobind/stl/string.h>

#include "argand/cuda.h"
#include "convert.h"
#include "core/profiler.h"

namespace argand::python {

void bind_profiler(nb::module_& module) {
  module.def("start_profiling",
             [] { detail::start_profiling([](Device device) { cuda::synchronize(device); }); });
  module.def("stop_profiling", [] {
    constexpr std::array phases{"forward", "backward", "compiled"};
    nb::list events;
    for (const detail::ProfiledEvent& event : detail::stop_profiling()) {
      nb::list shapes, dtypes;
      for (const detail::TensorSpec& operand : event.operands) {
        nb::list sizes;
        for (const int64_t size : operand.shape) sizes.append(size);
        shapes.append(nb::tuple(sizes));
        dtypes.append(wrap(operand.dtype));
      }
      events.append(nb::make_tuple(event.name, phases.at(static_cast<size_t>(event.phase)),
                                   nb::tuple(shapes), nb::tuple(dtypes), event.thread, event.start,
                                   event.duration, event.own_duration, event.own_bytes));
    }
    return events;
  });
}

}  // namespace argand::python
