#include "argand/jit.h"

#include "core/fail.h"
#include "executor/deferral.h"
#include "graph/replay/pure_function.h"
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
  return [function = std::move(function), deferrals = std::make_shared<executor::Deferrals>()](
             const std::vector<Tensor>& arguments) {
    const executor::Deferral deferral(deferrals);
    std::vector<Tensor> results = function(arguments);
    deferral.finish();
    return results;
  };
}

Function to_static(Function function, Pure /*promise*/) {
  // Shared, since every call that the tape records keeps a copy.
  const Function shared = [held = std::make_shared<Function>(std::move(function))](
                              const auto& arguments) { return (*held)(arguments); };
  return [shared,
          cache = std::make_shared<graph::replay::PureFunction>()](const std::vector<Tensor>& arguments) {
    return cache->call(shared, 0, arguments, [] { return nullptr; }).tensors;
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
