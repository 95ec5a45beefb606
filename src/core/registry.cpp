#include "core/registry.h"

#include "core/fail.h"

namespace argand::detail {

const BackendKernels& backend_for(Device device) {
  const BackendKernels* backend = find_backend(device.backend);
  if (!backend) fail<RuntimeError>(device, " is not available: Argand has no backend for it");
  return *backend;
}

Kernel kernel_for(const Operator& op, Device device) {
  const Kernel kernel = backend_for(device).kernels[op.id];
  if (!kernel) fail<RuntimeError>("there is no kernel for ", device);
  return kernel;
}

}  // namespace argand::detail
