#include "core/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <random>

#include "core/fail.h"

namespace argand::detail {

namespace fs = std::filesystem;

namespace {

[[noreturn]] void throw_errno(const fs::path& path, int number = errno) {
  throw fs::filesystem_error("argand", path, std::error_code(number, std::generic_category()));
}

bool write_all(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    bytes.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

}  // namespace

std::string read_bytes(const fs::path& path, size_t offset, size_t count) {
  // This also refuses a folder, and a pipe that would block.
  const uintmax_t size = fs::file_size(path);
  count = std::min<uintmax_t>(count, size - std::min<uintmax_t>(size, offset));
  std::string bytes;
  try {
    bytes.resize(count);
  } catch (const std::bad_alloc&) {
    fail<MemoryError>(path.string(), " has ", size, " bytes, which do not fit in memory");
  }
  errno = EIO;
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes)))
    throw_errno(path);
  return bytes;
}

void replace_file(const fs::path& path, std::initializer_list<std::string_view> parts,
                  unsigned mode) {
  const fs::path partial = path.string() + "." + std::to_string(std::random_device()()) + ".part";
  const int file = ::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (file < 0) throw_errno(path);
  const auto write_part = [&](std::string_view part) { return write_all(file, part); };
  int error = std::ranges::all_of(parts, write_part) && ::fsync(file) == 0 ? 0 : errno;
  if (::close(file) != 0 && error == 0) error = errno;
  if (error == 0 && ::rename(partial.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return;
  ::unlink(partial.c_str());
  throw_errno(path, error);
}

uint32_t crc32(std::string_view bytes) {
  // Row k holds the remainders of a byte followed by k zero bytes, so that eight go in one step.
  static constexpr auto tables = [] {
    std::array<std::array<uint32_t, 256>, 8> rows{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t remainder = byte;
      for (auto& row : rows) {
        for (int bit = 0; bit < 8; ++bit) remainder = remainder >> 1 ^ (remainder & 1) * 0xedb88320;
        row[byte] = remainder;
      }
    }
    return rows;
  }();
  uint32_t crc = ~uint32_t{0};
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    uint64_t word = 0;
    std::memcpy(&word, bytes.data(), sizeof word);
    word ^= std::exchange(crc, 0);
    for (int k = 0; k < 8; ++k) crc ^= tables[7 - k][word >> 8 * k & 255];
  }
  for (const char byte : bytes)
    crc = crc >> 8 ^ tables[0][(crc ^ static_cast<uint8_t>(byte)) & 255];
  return ~crc;
}

}  // namespace argand::detail
