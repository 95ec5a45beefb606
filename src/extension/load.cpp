#include "extension/load.h"

#include <dlfcn.h>
#include <link.h>

#include <cfenv>
#include <mutex>

#include "core/fail.h"
#include "core/files.h"
#include "generated/identity.h"
#include "generated/operators.h"
#include "plan/program.h"

namespace argand::extensions {

using namespace detail;

namespace {

using Library = std::unique_ptr<void, int (*)(void*)>;

// dlopen would map the missing part of a half-copied library, and die reading it. The table of
// sections comes last in the file.
void check_whole(const std::filesystem::path& file) {
  ElfW(Ehdr) header;
  const std::string start = read_bytes(file, 0, sizeof header);
  if (start.size() < sizeof header || !start.starts_with(ELFMAG)) return;
  std::memcpy(&header, start.data(), sizeof header);
  const uintmax_t size = std::filesystem::file_size(file);
  if (header.e_shoff > size) fail<ValueError>(file.string(), " is cut short, at ", size, " bytes");
}

Library open_library(const std::filesystem::path& file) {
  check_whole(file);
  // One that was linked with fast maths turns this thread's subnormal numbers off as it loads.
  std::fenv_t environment;
  std::fegetenv(&environment);
  Library library(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL), dlclose);
  std::fesetenv(&environment);
  if (!library) fail<ValueError>("it cannot be opened: ", dlerror());
  return library;
}

// The identity is plain text, so that any version can read it before it trusts the rest.
const Extension& record_in(const Library& library, const std::string& path) {
  constexpr std::string_view wanted = ARGAND_IDENTITY ", " ARGAND_STANDARD_LIBRARY;
  const auto* identity = static_cast<const char*>(dlsym(library.get(), "argand_built_for"));
  if (identity && identity != wanted) {
    fail<ValueError>(path, " was built for Argand ", identity, ", but this is Argand ", wanted,
                     "; build it again");
  }
  const auto* record = static_cast<const Extension*>(dlsym(library.get(), "argand_extension"));
  if (!identity || !record)
    fail<ValueError>(path, " is a library, but argand_add_extension did not build it");
  return *record;
}

}  // namespace

const Extension& open(const std::filesystem::path& path) {
  // A whole path keeps dlopen from searching.
  const std::filesystem::path file = std::filesystem::canonical(path);
  return as_operator("extensions.load", [&]() -> const Extension& {
    Library library = open_library(file);
    const Extension& extension = record_in(library, path.string());

    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    for (const OutsideOperator* known : outside_operators()) {
      if (known->extension == &extension) return extension;
      if (std::string_view(known->extension->name) == extension.name) {
        fail<ValueError>(path.string(), " is the extension '", extension.name,
                         "', but another file of that name is loaded; start a new process");
      }
    }
    *extension.host = {op::every_operator(), plan::apply};
    add_outside_operators(extension);
    // Tapes and graphs point into it, so it stays open.
    [[maybe_unused]] const void* kept = library.release();
    return extension;
  });
}

}  // namespace argand::extensions
