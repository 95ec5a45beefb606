// Runs a program as one pass, or step by step when the tape must see it.
#include "ops/fused.h"

#include "autograd/replay.h"
#include "autograd/tape.h"
#include "core/fail.h"
#include "executor/execute.h"
#include "generated/composites.h"

namespace argand::ops {

namespace {

bool is_recorded(const plan::Program& program) {
  return is_grad_enabled() && std::ranges::any_of(program.inputs(), &Tensor::requires_grad);
}

Tensor replay(plan::Program& program, const plan::Term& term, DType dtype) {
  program.finish(term, dtype);
  return autograd::replay(program, program.device());
}

}  // namespace

Tensor evaluate(plan::Program& program, const plan::Term& term, DType dtype) {
  return is_recorded(program) ? replay(program, term, dtype) : run(program, term, dtype);
}

Tensor evaluate_sum(plan::Program& program, const plan::Term& term, meta::AxisSet axes,
                    const Shape& shape, DType dtype) {
  const Shape kept = meta::reduced_shape(program.shape(), axes, false);
  if (detail::element_count(kept) != detail::element_count(shape))
    detail::fail<ValueError>("totals of shape ", kept, " do not fill ", shape);
  if (!is_recorded(program))
    return run_reduction(program, term, {plan::Reducer::sum, axes}, shape, dtype);
  const DType computed = detail::compute_dtype(term.dtype());
  const Tensor totals = sum(replay(program, term, computed), meta::listed_axes(axes),
                            plan::accumulator_dtype(plan::Reducer::sum, computed));
  return astype(_reshape(totals, shape), dtype, false);
}

}  // namespace argand::ops
