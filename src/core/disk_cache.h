// What compiling at run time needs on any device: the headers, and a place to keep the results.
#pragma once

#include <optional>
#include <span>
#include <string>

namespace argand::detail {

// A header that generated source may include. Both texts end in a null.
struct SourceFile {
  const char* name;
  const char* text;
};

// The build embeds these: src/math with what a GPU's kernels include, or with what a CPU's loops
// do.
std::span<const SourceFile> kernel_headers();
std::span<const SourceFile> loop_headers();

// The length and the checksum, in hexadecimal.
std::string digest(std::string_view text);
std::string digest(std::span<const SourceFile> headers);

// Machine code in a folder that any number of the user's processes may share. A file holds its
// whole key and a checksum, and appears by renaming, so a damaged, foreign or unfinished one is
// only a miss. So is all that another user could have written.
class DiskCache {
 public:
  // With an empty name nothing is stored.
  explicit DiskCache(std::string folder, size_t most_bytes = size_t{256} << 20)
      : folder_(std::move(folder)), most_bytes_(most_bytes) {}

  std::optional<std::string> read(const std::string& key) const;
  // Drops the oldest files to make room. Does nothing if the folder cannot be written.
  void write(const std::string& key, const std::string& image) const;

 private:
  std::string path_of(const std::string& key) const;
  void prune() const;

  std::string folder_;
  size_t most_bytes_;
};

// ARGAND_KERNEL_CACHE, or else argand/kernels in the user's cache folder.
std::string default_cache_folder();

}  // namespace argand::detail
