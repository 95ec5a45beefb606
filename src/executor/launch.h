// Where every pass over memory starts. The thread's recorder, if it has one, may put a launch off.
#pragma once

#include "core/recorder.h"
#include "plan/reduction.h"

namespace argand::executor {

using detail::Launch;

// Calls visit(tensor) on each tensor that the launch reads, and visit_result on each that it
// writes.
template <class Visit, class VisitResult>
void for_each_access(const Launch& launch, const Visit& visit, const VisitResult& visit_result) {
  if (launch.program) std::ranges::for_each(launch.program->inputs(), visit);
  detail::for_each_operand(launch.arguments, visit);
  std::ranges::for_each(launch.results, visit_result);
}

void run_now(const Launch& launch);

inline void launch(const Launch& launch) {
  detail::recorder ? detail::recorder->launch(launch) : run_now(launch);
}

// A contiguous tensor for a launch to fill. Unless it `may_wait`, that launch cannot be put off.
inline Tensor new_result(const Shape& shape, DType dtype, Device device, bool may_wait = true) {
  return detail::recorder ? detail::recorder->new_result(shape, dtype, device, may_wait)
                          : detail::new_tensor(shape, dtype, device);
}

}  // namespace argand::executor
