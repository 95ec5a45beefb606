#include "argand/jit.h"

#include "core/fail.h"
#include "graph/cache.h"
#include "graph/stored.h"

namespace argand::jit {

using detail::as_operator;

namespace {

graph::Source as_source(Function function) {
  // Shared, since every call that the tape records keeps a copy.
  return [shared = std::make_shared<Function>(std::move(function))](const auto& arguments) {
    return graph::Results{(*shared)(arguments)};
  };
}

}  // namespace

Function to_static(Function function) {
  return [source = as_source(std::move(function)),
          cache = std::make_shared<graph::Cache>()](const std::vector<Tensor>& arguments) {
    return cache->call(source, 0, arguments).tensors;
  };
}

void save(const Function& function, const std::filesystem::path& path,
          const std::vector<Tensor>& examples) {
  as_operator("jit.save",
              [&] { graph::write_file(graph::store(as_source(function), examples), path); });
}

Function load(const std::filesystem::path& path) {
  return to_static([stored = as_operator("jit.load", [&] { return graph::read_file(path); })](
                       const std::vector<Tensor>& arguments) {
    return graph::call_stored(stored, arguments).tensors;
  });
}

}  // namespace argand::jit
