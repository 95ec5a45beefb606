#include "argand/jit.h"

#include "executor/deferral.h"
#include "graph/replay/pure_function.h"

namespace argand::jit {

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
  return [shared, cache = std::make_shared<graph::replay::PureFunction>()](
             const std::vector<Tensor>& arguments) {
    return cache->call(shared, 0, arguments, [] { return nullptr; }).tensors;
  };
}

}  // namespace argand::jit
