// Prints a Program as the device struct that kernels::Pointwise and kernels::Reduction run.
#pragma once

#include "gpu/launch.h"

namespace argand::gpu {

struct PrintedProgram {
  // Defines kernels::Program. It holds no values, so `x * 2` and `x * 3` share a kernel.
  std::string text;
  // The constants and attributes, which are the kernel's last field.
  Fields constants;
  // Those that the constants point to. They must live until the kernel is queued.
  std::vector<std::shared_ptr<void>> tables;
};

// `width` is how many elements a thread computes at a time.
PrintedProgram print(const plan::Program& program, int width);

}  // namespace argand::gpu
