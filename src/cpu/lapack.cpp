#include "cpu/lapack.h"

#include <dlfcn.h>

#include <filesystem>

#include "core/dtype_traits.h"
#include "core/fail.h"

namespace argand::cpu {

using detail::fail;

namespace {

constexpr const char* missing =
    "LAPACK is not installed; install OpenBLAS (libopenblas0 on Debian) or another liblapack.so.3";

struct Library {
  void* handle = nullptr;
  std::string file;
  std::string prefix;
};

Library open_library() {
  if (Dl_info own; dladdr(reinterpret_cast<void*>(open_library), &own) != 0) {
    const auto bundled =
        std::filesystem::path(own.dli_fname).replace_filename("libargand_openblas.so");
    if (void* handle = dlopen(bundled.c_str(), RTLD_NOW | RTLD_LOCAL)) {
      // Its threads would change the order of sums. Argand's own share out the batch instead.
      if (void* set_threads = dlsym(handle, "scipy_openblas_set_num_threads"))
        reinterpret_cast<void (*)(int)>(set_threads)(1);
      return {handle, bundled, "scipy_"};
    }
  }
  for (const char* file : {"libopenblas.so.0", "liblapack.so.3"}) {
    if (void* handle = dlopen(file, RTLD_NOW | RTLD_LOCAL)) return {handle, file, ""};
  }
  return {};
}

const Library& library() {
  static const Library opened = open_library();
  return opened;
}

}  // namespace

std::string describe_lapack() { return library().handle ? library().file : missing; }

LapackRoutine::LapackRoutine(DType dtype, std::string_view real_name,
                             std::string_view complex_name) {
  if (!library().handle) fail<RuntimeError>(missing);
  const bool single = detail::real_dtype(dtype) == DType::float32;
  name_ = (is_complex(dtype) ? "zc" : "ds")[single];
  name_ += is_complex(dtype) && !complex_name.empty() ? complex_name : real_name;
  function_ = dlsym(library().handle, (library().prefix + name_ + '_').c_str());
  if (!function_) fail<RuntimeError>(library().file, " lacks ", name_);
}

int LapackRoutine::narrowed(int64_t size) {
  if (size > INT32_MAX)
    fail<ValueError>("it needs ", size,
                     " elements of working memory, beyond LAPACK's 32-bit sizes");
  return static_cast<int>(size);
}

int LapackRoutine::checked(int info) const {
  if (info < 0) fail<RuntimeError>("LAPACK's ", name_, " refused argument ", -info);
  return info;
}

}  // namespace argand::cpu
