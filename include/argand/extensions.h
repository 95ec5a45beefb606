// Loading operators that were built outside Argand. To write one, see argand/pointwise.h.
#pragma once

#include <filesystem>
#include <map>

#include "argand/tensor.h"

namespace argand::extensions {

// Takes the operator's arguments in order. Those with defaults may be left off the end.
using Function = std::function<Tensor(const std::vector<Operand>&)>;

// The operators of a library that argand_add_extension built, by name. Loading runs its code.
// Throws ValueError if it is no such library or was built for another Argand, and
// filesystem_error if there is no such file.
ARGAND_API std::map<std::string, Function> load(const std::filesystem::path& path);

}  // namespace argand::extensions
