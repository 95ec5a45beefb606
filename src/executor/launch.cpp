#include "executor/launch.h"

#include "core/registry.h"
#include "executor/profiling.h"

namespace argand::executor {

using namespace detail;

void run_now(const Launch& launch) {
  int64_t work = launch.reduction ? element_count(launch.program->shape()) : 0;
  // Here and not in the kernel, whose threads could not wait for one that needs the interpreter.
  const auto wait_for = [&](const Tensor& x) {
    if (is_claimed(x)) settle(*x.header().memory);
    work = std::max(work, x.size());
  };
  for_each_access(launch, wait_for, wait_for);
  // For a launch that belongs to no operator, such as a distribution's formula.
  ProfiledSpan span;
  if (is_profiling()) [[unlikely]]
    begin_span(span, launch, Phase::forward);
  if (launch.routine) return (*launch.routine)->run(launch.arguments, launch.results);
  const Tensor& out = launch.results[0];
  const DeviceContext context(out.device(), work);
  if (launch.op)
    return kernel_for(*launch.op, out.device()).run(context, launch.arguments, launch.results);
  const BackendKernels& backend = backend_for(out.device());
  if (launch.reduction)
    return backend.run_reduction(context, *launch.program, *launch.reduction, out);
  backend.run_program(context, *launch.program, out);
}

}  // namespace argand::executor
