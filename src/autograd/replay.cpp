#include "autograd/replay.h"

#include "autograd/dispatch.h"
#include "generated/composites.h"

namespace argand::autograd {

using detail::Value;
using plan::Step;

namespace {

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
  return std::get<Tensor>(call(*step.op, arguments));
}

}  // namespace

Tensor replay(const plan::Program& program, Device device) {
  std::vector<Tensor> values;
  for (const Step& step : program.steps()) {
    switch (step.kind) {
      case Step::load: values.push_back(program.inputs()[step.operands[0]]); break;
      case Step::constant:
        values.push_back(full({}, Scalar::read(step.dtype, step.payload), step.dtype, device));
        break;
      case Step::cast: values.push_back(_cast(values[step.operands[0]], step.dtype)); break;
      case Step::apply: values.push_back(replay_operator(step, values)); break;
      // Only fusion makes one, and that comes after the tape.
      case Step::store: std::abort();
    }
  }
  const Tensor& result = values.back();
  return result.shape() == program.shape() ? result : clone(broadcast_to(result, program.shape()));
}

}  // namespace argand::autograd
