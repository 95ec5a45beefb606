#include "core/files.h"

#include <array>
#include <fstream>

#include "core/fail.h"

namespace argand::detail {

namespace fs = std::filesystem;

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
    throw fs::filesystem_error("argand", path, std::error_code(errno, std::generic_category()));
  return bytes;
}

std::string_view advice_on_format(std::string_view start) {
  const auto holds = [&](std::string_view part) { return start.find(part) != start.npos; };
  const bool zip = start.starts_with("PK\3\4") || start.starts_with("PK\5\6");
  // Before its zip files, PyTorch wrote pickles, of which the first is this number.
  const bool old_torch =
      start.starts_with('\x80') &&
      start.substr(0, 32).find("\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19") != start.npos;
  if (old_torch || (zip && holds("data.pkl"))) {
    return zip ? "it is a zip file from torch.save; in PyTorch, write its state dict with "
                 "safetensors.torch.save_file and load that"
               : "it is a pickle from torch.save; in PyTorch, write its state dict with "
                 "safetensors.torch.save_file and load that";
  }
  if (zip && holds(".npy")) {
    return "it is an .npz zip file from numpy.savez; use {name: argand.asarray(array) for name, "
           "array in numpy.load(path).items()}";
  }
  if (zip) {
    return "it is a zip file; read an .npz with numpy.load, and write a state dict from torch.save "
           "again with safetensors.torch.save_file";
  }
  if (start.starts_with("\x93NUMPY"))
    return "it is an .npy file from numpy.save; use argand.asarray(numpy.load(path))";
  if (start.starts_with("\211ARGRAPH")) return "it is a graph file; use argand.jit.load";
  if (start.starts_with("\x89HDF")) return "it is an HDF5 file; read its arrays with h5py";
  if (start.starts_with("\x1f\x8b\x08")) return "it is compressed with gzip; unpack it first";
  if (start.starts_with("version https://git-lfs"))
    return "it is a Git LFS pointer; fetch the file with git lfs pull";
  if (start.size() > 9 && start.substr(8).starts_with("{\""))
    return "it is a safetensors file; use argand.load";
  return {};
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
