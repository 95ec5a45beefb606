// A function as a graph that stands on its own, for files.
#pragma once

#include <filesystem>

#include "graph/trace.h"

namespace argand::graph {

struct Stored {
  // Its last inputs are the constants.
  Graph graph;
  std::vector<Tensor> constants;
  // How Python arranges the arguments and results, as JSON. It may be empty.
  std::string arrangement;

  size_t argument_count() const { return graph.inputs.size() - constants.size(); }
};

// Traces the function, with no gradient. If there are `other_examples`, the axes on which the two
// sets differ are free; then it throws ValueError if the function depends on those sizes.
Stored store(const Source& source, const std::vector<Tensor>& examples,
             const std::vector<Tensor>& other_examples = {});

// The old file stays whole unless the new one is complete. These two throw filesystem_error.
void write_file(const Stored& stored, const std::filesystem::path& path);
// Throws ValueError for a file that is no graph, is damaged, or is of a newer format.
Stored read_file(const std::filesystem::path& path);

// Checks the arguments and interprets the graph. Under a Cache, that compiles it.
Results call_stored(const Stored& stored, const std::vector<Tensor>& arguments);

}  // namespace argand::graph
