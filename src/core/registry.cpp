#include "core/registry.h"

#include "core/fail.h"

namespace argand::detail {

const BackendKernels& backend_for(Device device) {
  const BackendKernels* backend = find_backend(device.backend);
  if (!backend) fail<RuntimeError>(device, " is not available: Argand has no backend for it");
  return *backend;
}

const Kernel& kernel_for(const Operator& op, Device device) {
  const Kernel& kernel = backend_for(device).kernels[op.id];
  if (!kernel.run) fail<RuntimeError>("there is no kernel for ", device);
  return kernel;
}

void copy_between(Device to_device, void* to, Device from_device, const void* from, size_t bytes) {
  const Device gpu = to_device.backend == Backend::cpu ? from_device : to_device;
  const DeviceContext waiting(gpu, DeviceContext::waits);
  backend_for(gpu).copy(to_device, to, from_device, from, bytes);
}

}  // namespace argand::detail
