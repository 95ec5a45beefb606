// Kernels, keyed by operator and backend. A kernel dispatches on the dtype itself.
#pragma once

#include "core/context.h"
#include "core/operator.h"

namespace argand::plan {
class Program;
struct Reduction;
}  // namespace argand::plan

namespace argand::detail {

struct Kernel {
  // The results are contiguous, not all empty, and have the shapes and dtypes that infer_meta gave.
  // For a kernel that writes in place, they are those arguments.
  void (*run)(const DeviceContext& context, Arguments arguments,
              std::span<const Tensor> results) = nullptr;
  // For a composite's kernel: whether it takes these arguments, by all but their elements.
  bool (*accepts)(Arguments arguments) = nullptr;
};

// A program with its output, for one run at a time. It finds their memory afresh in each.
class BoundProgram {
 public:
  virtual ~BoundProgram() = default;
  virtual void run() = 0;
};

struct BackendKernels {
  // Indexed by Operator::id. `run` is null where there is none.
  std::span<const Kernel> kernels;
  // Every pointwise operator, cast and copy goes through the first, every reduction the second.
  void (*run_program)(const DeviceContext&, const plan::Program&, const Tensor& out) = nullptr;
  void (*run_reduction)(const DeviceContext&, const plan::Program&, const plan::Reduction&,
                        const Tensor& out) = nullptr;
  // The most tensors that one program may load and store.
  size_t most_operands = 0;
  // Does once what each run of the program would otherwise do first. It may be null.
  void (*prepare)(plan::Program&) = nullptr;
  // A quicker way to run a prepared program, which with `out` must outlive it. Either may be null.
  std::unique_ptr<BoundProgram> (*bind)(const plan::Program&, const Tensor& out) = nullptr;

  // The rest are null for the CPU. This throws RuntimeError if the device is not there.
  std::shared_ptr<void> (*allocate)(Device, size_t bytes) = nullptr;
  // Between two different devices.
  void (*copy)(Device to_device, void* to, Device from_device, const void* from,
               size_t bytes) = nullptr;
  // Keeps `owner` alive for as long as queued work may use memory that another library shares.
  std::shared_ptr<void> (*share)(Device, std::shared_ptr<void> owner) = nullptr;
};

// Defined by the generated code, which alone knows every backend.
const BackendKernels* find_backend(Backend backend);

// These throw RuntimeError if there is none.
const BackendKernels& backend_for(Device device);
const Kernel& kernel_for(const Operator& op, Device device);

// The two devices must differ. The host's side is done with on return.
void copy_between(Device to_device, void* to, Device from_device, const void* from, size_t bytes);

}  // namespace argand::detail
