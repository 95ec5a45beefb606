// Functions as compiled graphs, and graph files.
#pragma once

#include <filesystem>

#include "argand/tensor.h"

namespace argand::jit {

using Function = std::function<std::vector<Tensor>(const std::vector<Tensor>&)>;

// The same function, with its large pointwise work fused, in the backward pass too. The function
// runs in every call, and means what it means on its own.
ARGAND_API Function to_static(Function function);

// The promise that a function depends on its arguments and on the contents of its tensors alone.
struct Pure {};
// The function runs once for each set of shapes, dtypes and layouts, and later calls replay its
// work. It must not read or write tensors through their data pointers.
ARGAND_API Function to_static(Function function, Pure promise);

// Stores the function's graph for arguments like the examples, with the tensors that it captures.
ARGAND_API void save(const Function& function, const std::filesystem::path& path,
                     const std::vector<Tensor>& examples);
// Throws ValueError for a damaged or newer file, and filesystem_error for one that cannot be read.
ARGAND_API Function load(const std::filesystem::path& path);

}  // namespace argand::jit
