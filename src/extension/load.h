// Opens an extension's library and makes its operators known.
#pragma once

#include <filesystem>

#include "core/extension.h"

namespace argand::extensions {

// The same file gives the same record. Throws as load() does.
const detail::Extension& open(const std::filesystem::path& path);

}  // namespace argand::extensions
