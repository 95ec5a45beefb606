// Compiles each kernel once: loaded kernels are kept in memory, and their images on disk.
#pragma once

#include <mutex>
#include <unordered_map>

#include "gpu/driver.h"

namespace argand::gpu {

class KernelCache {
 public:
  explicit KernelCache(DeviceDriver& driver)
      : driver_(driver), disk_(detail::default_cache_folder()) {}

  // The kernel called `name` in the source.
  void* find(const std::string& source, const std::string& name);

 private:
  void* load(const std::string& source, const std::string& name);

  DeviceDriver& driver_;
  detail::DiskCache disk_;
  std::mutex mutex_;
  std::unordered_map<std::string, void*> loaded_;
};

}  // namespace argand::gpu
