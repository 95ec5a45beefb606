// Whole files. Errors are filesystem_error, with the path.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>

namespace argand::detail {

// Up to `count` bytes of a regular file.
std::string read_bytes(const std::filesystem::path& path, size_t offset, size_t count);
// Writes the parts beside the file and renames them over it, so a reader sees the old or the new.
void replace_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts,
                  unsigned mode = 0666);

// As in zlib and PNG.
uint32_t crc32(std::string_view bytes);

}  // namespace argand::detail
