// Functions as compiled graphs, and graph files.
#pragma once

#include <filesystem>

#include "argand/tensor.h"

namespace argand::jit {

using Function = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

// The same function, differentiable too. It is traced once for each set of shapes and dtypes, and
// must not read or write tensors through their data pointers.
ARGAND_API Function to_static(Function function);

// Stores the function's graph for arguments like the examples, with the tensors that it captures.
ARGAND_API void save(const Function& function, const std::filesystem::path& path,
                     const std::vector<Tensor>& examples);
// Throws ValueError for a damaged or newer file, and filesystem_error for one that cannot be read.
ARGAND_API Function load(const std::filesystem::path& path);

}  // namespace argand::jit
