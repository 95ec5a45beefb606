#include "core/disk_cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "core/files.h"

namespace argand::detail {
namespace {

constexpr size_t digest_length = 16;

// The images are code that will run, so the folders are the user's alone.
void make_folders(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), 0700);
  }
}

bool is_private(const struct stat& status) {
  return status.st_uid == geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

bool is_private_folder(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && is_private(status);
}

// The file that is checked is the one that is read, whatever happens to its name. Empty if it
// fails.
std::string read_private_file(const std::string& path, size_t most_bytes) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return {};
  std::string text;
  if (struct stat status{};
      fstat(file, &status) == 0 && S_ISREG(status.st_mode) && is_private(status)) {
    text.resize(std::min<size_t>(status.st_size, most_bytes));
    text.resize(std::max<ssize_t>(::read(file, text.data(), text.size()), 0));
  }
  close(file);
  return text;
}

}  // namespace

std::string digest(std::string_view text) {
  char digits[digest_length + 1];
  std::snprintf(digits, sizeof digits, "%08x%08x", static_cast<uint32_t>(text.size()), crc32(text));
  return digits;
}

std::string digest(std::span<const SourceFile> headers) {
  std::string all;
  for (const SourceFile& header : headers) all.append(header.name).append(header.text);
  return digest(all);
}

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
  if (!is_private_folder(folder_)) return std::nullopt;
  const std::string text = read_private_file(path_of(key), most_bytes_);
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
  if (!is_private_folder(folder_)) return;
  try {
    // What stands there could not be read, and must not pass on its permissions or its link.
    std::filesystem::remove(path_of(key));
    replace_file(path_of(key), {digest(image), key + '\0', image}, 0600);
    // Listing the folder takes a while, so it waits until a sixteenth of the room may have gone.
    static std::atomic<size_t> unpruned = SIZE_MAX / 2;
    unpruned += key.size() + image.size();
    if (unpruned > most_bytes_ / 16) unpruned = 0, prune();
  } catch (const std::filesystem::filesystem_error&) {  // NOLINT(bugprone-empty-catch)
    // It will be compiled again next time.
  }
}

void DiskCache::prune() const {
  std::vector<std::tuple<time_t, size_t, std::string>> files;
  size_t total = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    struct stat status{};
    if (entry.path().extension() != ".kernel" || lstat(entry.path().c_str(), &status) != 0)
      continue;
    files.emplace_back(status.st_mtime, status.st_size, entry.path());
    total += status.st_size;
  }
  std::ranges::sort(files);
  for (const auto& [time, size, path] : files) {
    if (total <= most_bytes_ - most_bytes_ / 16) break;
    unlink(path.c_str());
    total -= size;
  }
}

}  // namespace argand::detail
