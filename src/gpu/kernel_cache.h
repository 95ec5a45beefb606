// Compiles each kernel once: loaded kernels are kept in memory, and their images on disk.
#pragma once

#include <mutex>
#include <optional>
#include <unordered_map>

#include "gpu/driver.h"

namespace argand::gpu {

// src/math, src/gpu/kernels and argand/pointwise.h, which the build embeds.
std::span<const SourceFile> kernel_headers();

// Images in a folder that any number of processes may share. A file holds its whole key and a
// checksum, and appears by renaming, so a damaged, foreign or unfinished one is only a miss.
class DiskCache {
 public:
  // With an empty name nothing is stored.
  explicit DiskCache(std::string folder) : folder_(std::move(folder)) {}

  std::optional<std::string> read(const std::string& key) const;
  // Does nothing if the folder cannot be written.
  void write(const std::string& key, const std::string& image) const;

 private:
  std::string path_of(const std::string& key) const;

  std::string folder_;
};

// ARGAND_KERNEL_CACHE, or else argand/kernels in the user's cache folder.
std::string default_cache_folder();

class KernelCache {
 public:
  explicit KernelCache(DeviceDriver& driver) : driver_(driver), disk_(default_cache_folder()) {}

  // The kernel called `name` in the source.
  void* find(const std::string& source, const std::string& name);

 private:
  void* load(const std::string& source, const std::string& name);

  DeviceDriver& driver_;
  DiskCache disk_;
  std::mutex mutex_;
  std::unordered_map<std::string, void*> loaded_;
};

}  // namespace argand::gpu
