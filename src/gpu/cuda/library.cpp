#include "gpu/cuda/library.h"

#include <dlfcn.h>
#include <glob.h>

#include <algorithm>
#include <cstdlib>

#include "argand/error.h"

namespace argand::gpu::cuda {
namespace {

std::vector<std::string>& package_folders() {
  static auto& folders = *new std::vector<std::string>;
  return folders;
}

// Each ends in a slash, apart from the empty one, which stands for the loader's own search.
std::vector<std::string> folders_to_search(const std::string& wheel) {
  if (const char* only = std::getenv("ARGAND_CUDA_LIBRARIES"); only && *only)
    return {std::string(only) + "/"};
  std::vector<std::string> folders;
  for (const std::string& packages : package_folders()) {
    if (wheel.empty()) break;
    folders.push_back(packages + "/nvidia/cu13/lib/");
    folders.push_back(std::string(packages).append("/nvidia/").append(wheel).append("/lib/"));
  }
  if (const char* home = std::getenv("CUDA_HOME"); home && *home)
    folders.push_back(std::string(home) + "/lib64/");
  folders.emplace_back();
  folders.emplace_back("/usr/local/cuda/lib64/");
  return folders;
}

// NVRTC opens its builtins by name, which finds them outside the loader's path only once loaded.
void load_builtins(const std::string& prefix, int version) {
  const std::string pattern = prefix + "-builtins.so." + std::to_string(version) + ".*";
  glob_t found{};
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) dlopen(found.gl_pathv[0], RTLD_NOW);
  globfree(&found);
}

}  // namespace

void set_package_folders(std::vector<std::string> folders) {
  package_folders() = std::move(folders);
}

Library::Library(const std::string& title, const std::string& stem,
                 const std::vector<int>& versions, const std::string& wheel,
                 const std::string& remedy)
    : title_(title) {
  std::string names;
  std::string refusal;
  for (const int version : versions) {
    const std::string name = "lib" + stem + ".so." + std::to_string(version);
    names.append(names.empty() ? "" : " or ").append(name);
    for (const std::string& folder : folders_to_search(wheel)) {
      handle_ = dlopen((folder + name).c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_) {
        if (!folder.empty()) load_builtins(std::string(folder).append("lib").append(stem), version);
        return;
      }
      // A file that is there but does not load is the more useful thing to report.
      const std::string cause = dlerror();
      if (cause.find(name + ": cannot open") == std::string::npos) refusal = cause;
    }
  }
  throw RuntimeError(title + " (" + names + ") " +
                     (refusal.empty() ? "was not found" : "does not load: " + refusal) + "; " +
                     remedy);
}

bool Library::has(const char* name) const { return dlsym(handle_, name) != nullptr; }

void check_creation(int status, std::initializer_list<int> when_full, const std::string& call) {
  if (std::ranges::count(when_full, status) == 0) return;
  throw MemoryError(call + " failed with status " + std::to_string(status) +
                    ", as it does when the device's memory is full");
}

void* Library::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (!address) throw RuntimeError(title_ + " is too old: it lacks " + name);
  return address;
}

}  // namespace argand::gpu::cuda
