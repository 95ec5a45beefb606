// Runs of launches as CUDA graphs. A graph is kept, and where a replay's addresses or numbers
// differ from the last one's, only those nodes are changed.
#pragma once

#include <map>
#include <mutex>

#include "gpu/cuda/driver_api.h"
#include "gpu/driver.h"

namespace argand::gpu::cuda {

class Graphs {
 public:
  explicit Graphs(const DriverApi& api) : api_(api) {}

  // The device's context must be current.
  void launch(Handle stream, GraphKey key, std::span<const KernelLaunch> launches, int threads);

 private:
  struct Graph {
    // The nodes of the description name those of the executable, so both must live.
    std::shared_ptr<void> description, executable;
    std::vector<Handle> nodes;
    std::vector<KernelLaunch> launches;
  };

  Graph build(std::span<const KernelLaunch> launches, int threads) const;

  const DriverApi& api_;
  std::mutex mutex_;
  std::map<GraphKey, Graph> graphs_;
};

}  // namespace argand::gpu::cuda
