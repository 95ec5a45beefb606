#include "executor/profiling.h"

#include "plan/reduction.h"

namespace argand::executor {

using namespace detail;

void begin_span(ProfiledSpan& span, const Launch& launch, Phase phase) {
  if (launch.op) return span.begin(launch.op->name, phase, launch.arguments);
  std::vector<std::string_view> names;
  for (const plan::Step& step : launch.program->steps()) {
    if (step.kind == plan::Step::apply && std::ranges::find(names, step.op->name) == names.end())
      names.push_back(step.op->name);
  }
  if (launch.reduction) {
    constexpr std::array<std::string_view, 4> reducers{"sum", "prod", "max", "min"};
    names.push_back(reducers.at(static_cast<size_t>(launch.reduction->reducer)));
  }
  std::string text;
  for (const std::string_view name : names) text.append(text.empty() ? "" : ", ").append(name);
  // A region may have dozens of operands, so the shape that it runs over describes it.
  const Tensor& out = launch.results[0];
  const Value extent = box(TensorSpec{launch.program->shape(), out.dtype(), out.device()});
  span.begin(names.empty() ? "copy" : "fused(" + text + ")", phase, {&extent, 1});
}

}  // namespace argand::executor
