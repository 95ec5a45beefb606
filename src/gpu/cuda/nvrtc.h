// Compiles kernel source with NVRTC.
#pragma once

#include <vector>

#include "gpu/driver.h"

namespace argand::gpu::cuda {

class Compiler {
 public:
  struct Api;
  // Loads NVRTC, or throws RuntimeError. `releases` are the major versions that the driver runs.
  static const Api& require(const std::vector<int>& releases);

  // `capability` is such as 90. Throws RuntimeError if NVRTC has no target that the device runs.
  Compiler(const std::vector<int>& releases, int capability);

  const std::string& identity() const { return identity_; }
  std::string compile(const std::string& source, std::span<const SourceFile> headers) const;

 private:
  const Api* api_;
  // A device that is newer than NVRTC gets PTX, which its driver translates.
  bool makes_ptx_ = false;
  std::vector<std::string> options_;
  std::string identity_;
};

}  // namespace argand::gpu::cuda
