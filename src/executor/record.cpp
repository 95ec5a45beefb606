#include "executor/record.h"

#include "core/indices.h"
namespace argand::executor {

using namespace detail;

Tensor view_in(Buffer& buffer, const Tensor& x) {
  Tensor view(new TensorImpl);
  TensorHeader& header = view.header();
  header.dtype = x.dtype();
  header.device = x.device();
  header.contiguous = x.is_contiguous();
  header.size = x.size();
  header.memory = &buffer;
  header.offset = x.header().offset;
  header.shape = x.shape();
  header.strides = x.strides();
  return view;
}

Buffer& Record::add_buffer(const Storage& storage, Device device) {
  Buffer& buffer = buffers.emplace_back();
  buffer.number = buffers.size() - 1;
  buffer.bytes = static_cast<int64_t>(storage.bytes());
  buffer.device = device;
  return buffer;
}

void Record::add(const Launch& launch, const std::function<Buffer&(const Tensor&)>& find) {
  Instruction instruction{Instruction::kernel};
  const auto read = [&](const Tensor& x) {
    Buffer& buffer = find(x);
    buffer.is_read = true;
    return instruction.inputs.emplace_back(view_in(buffer, x));
  };
  if (launch.op) {
    instruction.op = launch.op;
    instruction.trusts_indices = trusts_indices;
    if (launch.routine) instruction.routine = *launch.routine;
    instruction.arguments.assign(launch.arguments.begin(), launch.arguments.end());
    for_each_operand(instruction.arguments, [&](Tensor& x) { x = read(x); });
  } else {
    const plan::Program& program = *launch.program;
    instruction.kind = launch.reduction ? Instruction::reduction : Instruction::pointwise;
    instruction.shape = launch.reduction ? program.shape() : launch.results[0].shape();
    if (launch.reduction) instruction.along = *launch.reduction;
    instruction.steps.assign(program.steps().begin(), program.steps().end());
    instruction.inputs.reserve(program.inputs().size());
    // An input that no step loads has only given the program its shape, and is left out.
    for (plan::Step& step : instruction.steps) {
      if (step.kind != plan::Step::load) continue;
      read(program.inputs()[step.operands[0]]);
      step.operands[0] = static_cast<int16_t>(instruction.inputs.size() - 1);
    }
  }
  for (const Tensor& result : launch.results) {
    Buffer& buffer = find(result);
    buffer.is_written = true;
    instruction.outputs.push_back(view_in(buffer, result));
    // A kernel knows by the handle that it works in place.
    for (size_t i = 0; i < launch.arguments.size(); ++i) {
      const auto* x = std::get_if<Tensor>(&launch.arguments[i]);
      if (x && is_same_tensor(*x, result)) instruction.arguments[i] = instruction.outputs.back();
    }
  }
  instructions.push_back(std::move(instruction));
}

}  // namespace argand::executor
