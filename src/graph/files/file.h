// Graph files. docs/graph-files.md describes the format.
#pragma once

#include <filesystem>

#include "graph/files/graph.h"

namespace argand::graph::files {

// The old file stays whole unless the new one is complete. These two throw filesystem_error.
void write_file(const Graph& graph, const std::filesystem::path& path);
// Throws ValueError for a file that is no graph, is damaged, or is of a newer format.
Graph read_file(const std::filesystem::path& path);

}  // namespace argand::graph::files
