// Compiles kernel source with NVRTC.
#pragma once

#include <vector>

#include "gpu/driver.h"

namespace argand::gpu::cuda {

class Compiler {
 public:
  // Loads the newest NVRTC that has a target for the device, or throws RuntimeError. `releases` are
  // the major versions that the driver runs, and `capability` is such as 90.
  Compiler(const std::vector<int>& releases, int capability);

  const std::string& identity() const { return identity_; }
  std::string compile(const std::string& source, std::span<const SourceFile> headers) const;

 private:
  struct Api;

  // Gives the newest target that the device runs, or 0.
  int load(const std::vector<int>& releases, int capability);

  std::shared_ptr<const Api> api_;
  int major_ = 0, minor_ = 0;
  // A device that is newer than NVRTC gets PTX, which its driver translates.
  bool makes_ptx_ = false;
  std::vector<std::string> options_;
  std::string identity_;
};

}  // namespace argand::gpu::cuda
