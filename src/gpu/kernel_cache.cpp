#include "gpu/kernel_cache.h"

#include "argand/error.h"

namespace argand::gpu {

void* KernelCache::find(const std::string& source, const std::string& name) {
  std::unique_lock lock(mutex_);
  if (const auto found = loaded_.find(source); found != loaded_.end()) return found->second;
  // Other threads go on launching while this one compiles.
  lock.unlock();
  void* kernel = load(source, name);
  lock.lock();
  return loaded_.try_emplace(source, kernel).first->second;
}

void* KernelCache::load(const std::string& source, const std::string& name) {
  static const std::string& headers = *new std::string(detail::digest(detail::kernel_headers()));
  const std::string key = driver_.compiler_identity() + " " + headers + "\n" + source;
  if (const std::optional<std::string> image = disk_.read(key)) {
    try {
      return driver_.load(*image, name);
    } catch (const RuntimeError&) {  // NOLINT(bugprone-empty-catch): a fresh image replaces it
    }
  }
  const std::string image = driver_.compile(source, detail::kernel_headers());
  disk_.write(key, image);
  return driver_.load(image, name);
}

}  // namespace argand::gpu
