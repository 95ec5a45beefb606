#include "gpu/kernel_cache.h"

#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "argand/error.h"
#include "core/files.h"

namespace argand::gpu {
namespace {

constexpr size_t digest_length = 16;

// The length and the checksum, in hexadecimal.
std::string digest(std::string_view text) {
  char digits[digest_length + 1];
  std::snprintf(digits, sizeof digits, "%08x%08x", static_cast<uint32_t>(text.size()),
                detail::crc32(text));
  return digits;
}

const std::string& headers_digest() {
  static const std::string& value = *new std::string([] {
    std::string all;
    for (const SourceFile& header : kernel_headers()) all.append(header.name).append(header.text);
    return digest(all);
  }());
  return value;
}

// The images are code that will run, so the folders are the user's alone.
void make_folders(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0700);
  }
}

}  // namespace

std::string default_cache_folder() {
  if (const char* given = std::getenv("ARGAND_KERNEL_CACHE")) return given;
  if (const char* caches = std::getenv("XDG_CACHE_HOME"); caches && *caches)
    return std::string(caches) + "/argand/kernels";
  const char* home = std::getenv("HOME");
  return home && *home ? std::string(home) + "/.cache/argand/kernels" : "";
}

std::string DiskCache::path_of(const std::string& key) const {
  return folder_ + "/" + digest(key) + ".kernel";
}

// A file is the digest of the image, the key, a null, and the image.
std::optional<std::string> DiskCache::read(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  std::string text;
  try {
    text = detail::read_bytes(path_of(key), 0, SIZE_MAX);
  } catch (const std::filesystem::filesystem_error&) {
    return std::nullopt;
  }
  const size_t start = digest_length + key.size() + 1;
  if (text.size() <= start || text.compare(digest_length, key.size() + 1, key + '\0') != 0)
    return std::nullopt;
  std::string image = text.substr(start);
  if (!text.starts_with(digest(image))) return std::nullopt;
  return image;
}

void DiskCache::write(const std::string& key, const std::string& image) const {
  if (folder_.empty()) return;
  make_folders(folder_);
  try {
    detail::replace_file(path_of(key), {digest(image), key + '\0', image}, 0600);
  } catch (const std::filesystem::filesystem_error&) {  // NOLINT(bugprone-empty-catch)
    // The kernel will be compiled again next time.
  }
}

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
  const std::string key = driver_.compiler_identity() + " " + headers_digest() + "\n" + source;
  if (const std::optional<std::string> image = disk_.read(key)) {
    try {
      return driver_.load(*image, name);
    } catch (const RuntimeError&) {  // NOLINT(bugprone-empty-catch): a fresh image replaces it
    }
  }
  const std::string image = driver_.compile(source, kernel_headers());
  disk_.write(key, image);
  return driver_.load(image, name);
}

}  // namespace argand::gpu
