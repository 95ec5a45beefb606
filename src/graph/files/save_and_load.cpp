// Saving and loading from C++.
#include "argand/jit.h"

#include "core/fail.h"
#include "graph/files/file.h"
#include "graph/files/interpreter.h"
#include "graph/files/tracer.h"

namespace argand::jit {

namespace files = graph::files;

void save(const Function& function, const std::filesystem::path& path,
          const std::vector<Tensor>& examples) {
  detail::as_operator("jit.save",
                      [&] { files::write_file(files::trace(function, examples), path); });
}

Function load(const std::filesystem::path& path) {
  return detail::as_operator("jit.load", [&] {
    return [graph = std::make_shared<files::Graph>(files::read_file(path))](
               const std::vector<Tensor>& arguments) { return files::run(*graph, arguments); };
  });
}

}  // namespace argand::jit
