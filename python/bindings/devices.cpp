// The default device, and the state of the GPUs.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "argand/cuda.h"
#include "argand/settings.h"
#include "core/registry.h"
#include "executor/execute.h"
#include "generated/operators.h"
#include "gpu/cuda/library.h"
#include "gpu/gathering.h"
#include "gpu/runtime.h"
#include "module.h"

namespace argand::python {

void bind_devices(nb::module_& module) {
  module.def("get_device", get_device, "The device of new tensors.");
  module.def("set_device", set_device);

  const auto device = nb::arg("device").none();
  module.def("cuda_set_package_folders", gpu::cuda::set_package_folders);
  module.def("cuda_unavailable_reason", gpu::unavailable_reason);
  module.def("cuda_device_count", cuda::device_count);
  module.def("cuda_device_name", cuda::get_device_name, device);
  module.def("cuda_synchronize", cuda::synchronize, device);
  module.def("cuda_memory_allocated", cuda::memory_allocated, device);
  module.def("cuda_memory_reserved", cuda::memory_reserved, device);
  module.def("cuda_empty_cache", cuda::empty_cache);
  module.def("cuda_stream", [](Device owner) {
    return detail::as_operator("from_dlpack", [&] { return gpu::gpu_of(owner).driver->stream(); });
  });
  module.def("cuda_hand_over", [](Device owner, uintptr_t stream) {
    detail::as_operator("__dlpack__", [&] {
      gpu::gpu_of(owner).call([&](auto& driver) { driver.hand_over(stream); });
    });
  });
  module.def("call_gathering_launches", [](const nb::callable& function) {
    gpu::Gathering launches;
    function();
    launches.finish();
  });

  // For the test that each kernel of a composite agrees with its definition.
  module.def("composites_with_kernels", [](Device device) {
    nb::list names;
    for (const detail::Operator* op : op::every_operator()) {
      if (detail::backend_for(device).kernels[op->id].accepts)
        names.append(nb::str(op->full_name.data(), op->full_name.size()));
    }
    return names;
  });
  module.def("use_kernels_of_composites",
             [](bool enabled) { return std::exchange(ops::uses_kernels_of_composites, enabled); });
}

}  // namespace argand::python
