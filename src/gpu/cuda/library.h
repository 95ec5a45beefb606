// Finds and loads NVIDIA's shared libraries.
#pragma once

#include <string>
#include <vector>

namespace argand::gpu::cuda {

// Folders whose `nvidia` subfolder may hold NVIDIA's wheels, such as Python's sys.path.
void set_package_folders(std::vector<std::string> folders);

// It stays loaded for the life of the process.
class Library {
 public:
  // Loads lib`stem`.so.N for the first N that can be found. `wheel` is the library's folder in the
  // CUDA 12 wheels. Throws RuntimeError, which names `title` and ends with the remedy.
  Library(const std::string& title, const std::string& stem, const std::vector<int>& versions,
          const std::string& wheel, const std::string& remedy);

  // Throws RuntimeError if the library lacks it.
  void* symbol(const char* name) const;
  bool has(const char* name) const;

 private:
  std::string title_;
  void* handle_ = nullptr;
};

// A library that finds no memory for a handle or a plan may report another cause. This throws
// MemoryError for those, so that the call is tried again with the cache freed.
void check_creation(int status, std::initializer_list<int> when_full, const std::string& call);

// The versions of cuFFT and cuSOLVER that these CUDA releases have.
inline std::vector<int> one_behind(std::vector<int> releases) {
  for (int& release : releases) --release;
  return releases;
}

inline constexpr const char* toolkit_remedy =
    "run pip install \"argand[cuda]\", or set CUDA_HOME to a toolkit that the driver supports";

// Declares a member for one of api.h's functions, in a struct whose first member is `library`.
#define ARGAND_LOADED_FUNCTION(name, ...) \
  int (*name)(__VA_ARGS__) = reinterpret_cast<int (*)(__VA_ARGS__)>(library.symbol(#name));

}  // namespace argand::gpu::cuda
