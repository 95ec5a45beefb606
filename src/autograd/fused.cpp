// Runs a program as one pass, or step by step when the tape must see it.
#include "ops/fused.h"

#include "autograd/dispatch.h"
#include "autograd/tape.h"
#include "generated/composites.h"
#include "ops/execute.h"

namespace argand::ops {

using detail::Value;
using plan::Step;

namespace {

bool is_recorded(const plan::Program& program) {
  return is_grad_enabled() && std::ranges::any_of(program.inputs(), &Tensor::requires_grad);
}

Tensor replay_operator(const Step& step, const std::vector<Tensor>& values) {
  std::vector<Value> arguments;
  arguments.reserve(step.op->parameters.size());
  for (int k = 0; k < step.operand_count; ++k) arguments.emplace_back(values[step.operands[k]]);
  for (const double* attribute = step.payload; arguments.size() < step.op->parameters.size();
       ++attribute) {
    switch (step.op->parameters[arguments.size()].type) {
      case detail::ParameterType::integer:
        arguments.emplace_back(static_cast<int64_t>(*attribute));
        break;
      case detail::ParameterType::flag: arguments.emplace_back(*attribute != 0); break;
      default: arguments.emplace_back(*attribute);
    }
  }
  return std::get<Tensor>(autograd::call(*step.op, arguments));
}

Tensor replay(plan::Program& program, const plan::Term& term, DType dtype) {
  program.finish(term, dtype);
  std::vector<Tensor> values;
  for (const Step& step : program.steps()) {
    switch (step.kind) {
      case Step::load: values.push_back(program.inputs()[step.operands[0]]); break;
      case Step::constant:
        values.push_back(
            full({}, Scalar::read(step.dtype, step.payload), step.dtype, program.device()));
        break;
      case Step::cast: values.push_back(_cast(values[step.operands[0]], step.dtype)); break;
      case Step::apply: values.push_back(replay_operator(step, values)); break;
    }
  }
  const Tensor& result = values.back();
  return result.shape() == program.shape() ? result : clone(broadcast_to(result, program.shape()));
}

}  // namespace

Tensor evaluate(plan::Program& program, const plan::Term& term, DType dtype) {
  return is_recorded(program) ? replay(program, term, dtype) : run(program, term, dtype);
}

Tensor evaluate_sum(plan::Program& program, const plan::Term& term, meta::AxisSet axes,
                    const Shape& shape, DType dtype) {
  if (!is_recorded(program))
    return run_reduction(program, term, {plan::Reducer::sum, axes}, shape, dtype);
  Shape listed;
  for (int64_t axis = 0; axis < std::ssize(program.shape()); ++axis) {
    if (meta::contains(axes, axis)) listed.push_back(axis);
  }
  const DType computed = detail::compute_dtype(term.dtype());
  const Tensor totals = sum(replay(program, term, computed), listed,
                            plan::accumulator_dtype(plan::Reducer::sum, computed));
  return astype(_reshape(totals, shape), dtype, false);
}

}  // namespace argand::ops
