// Whole files. Errors are filesystem_error, with the path.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace argand::detail {

// Up to `count` bytes of a regular file.
std::string read_bytes(const std::filesystem::path& path, size_t offset, size_t count);
// Writes the parts to a new file and renames it over the old, so a reader sees one or the other
// whole. It follows links, and keeps the old file's permissions; `mode` is for a first one. A pipe
// or a device is written into.
void replace_file(const std::filesystem::path& path, const std::vector<std::string_view>& parts,
                  unsigned mode = 0666);

// What a file that starts with these bytes is and how to read it, or nothing if it is not known.
std::string_view advice_on_format(std::string_view start);
// As many bytes as that looks at.
constexpr size_t format_sample_bytes = 512;

// As in zlib and PNG.
uint32_t crc32(std::string_view bytes);

}  // namespace argand::detail
