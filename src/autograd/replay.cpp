#include "autograd/replay.h"

#include "autograd/dispatch.h"
#include "generated/composites.h"

namespace argand::autograd {

using detail::Value;
using plan::Step;

namespace {

Tensor as_tensor(const Value& value, DType dtype, Device device) {
  const auto* number = std::get_if<Scalar>(&value);
  return number ? full({}, *number, dtype, device) : std::get<Tensor>(value);
}

// A constant stays a plain number where it can, which saves a launch and keeps a power simple.
Tensor replay_operator(const Step& step, const std::vector<Value>& values, Device device) {
  std::vector<Value> arguments;
  arguments.reserve(step.op->parameters.size());
  bool has_dtype = false;
  for (int k = 0; k < step.operand_count; ++k) {
    has_dtype |= step.op->parameters[k].is_promoted() &&
                 std::holds_alternative<Tensor>(values[step.operands[k]]);
  }
  for (int k = 0; k < step.operand_count; ++k) {
    const Value& value = values[step.operands[k]];
    const detail::Parameter& parameter = step.op->parameters[k];
    const DType dtype = parameter.is_promoted() ? step.operand_dtype : DType::boolean;
    const bool takes_number = has_dtype && parameter.type == detail::ParameterType::operand;
    arguments.push_back(takes_number ? value : as_tensor(value, dtype, device));
  }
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
  std::vector<Value> values;
  const auto tensor_at = [&](size_t place) {
    return as_tensor(values[place], program.steps()[place].dtype, device);
  };
  for (const Step& step : program.steps()) {
    switch (step.kind) {
      case Step::load: values.emplace_back(program.inputs()[step.operands[0]]); break;
      case Step::constant: values.emplace_back(Scalar::read(step.dtype, step.payload)); break;
      case Step::cast: values.emplace_back(_cast(tensor_at(step.operands[0]), step.dtype)); break;
      case Step::apply: values.emplace_back(replay_operator(step, values, device)); break;
      // Only fusion makes one, and that comes after the tape.
      case Step::store: std::abort();
    }
  }
  const Tensor result = tensor_at(values.size() - 1);
  return result.shape() == program.shape() ? result : clone(broadcast_to(result, program.shape()));
}

}  // namespace argand::autograd
