#include "gpu/kernel_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "argand/error.h"

namespace argand::gpu {
namespace {

constexpr size_t digest_length = 16;

// The 64-bit FNV-1a hash, in hexadecimal.
std::string digest(std::string_view text) {
  unsigned long long hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  char digits[digest_length + 1];
  std::snprintf(digits, sizeof digits, "%016llx", hash);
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
  std::FILE* file = folder_.empty() ? nullptr : std::fopen(path_of(key).c_str(), "rbe");
  if (!file) return std::nullopt;
  std::string text;
  char piece[16384];
  while (const size_t size = std::fread(piece, 1, sizeof piece, file)) text.append(piece, size);
  std::fclose(file);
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
  const std::string path = path_of(key);
  std::string temporary = path + ".XXXXXX";
  const int file = mkstemp(temporary.data());
  if (file < 0) return;
  const std::string text = digest(image) + key + '\0' + image;
  const bool written = ::write(file, text.data(), text.size()) == std::ssize(text);
  if (close(file) != 0 || !written || std::rename(temporary.c_str(), path.c_str()) != 0)
    unlink(temporary.c_str());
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
