// A transpose is a view, which a product's kernel reads through its strides. A conjugate beside one
// would cost a pass over the matrix; here the kernel takes that on too.
#include "executor/fusion.h"
#include "generated/operators.h"

namespace argand::executor {

using namespace detail;

namespace {

// Whether it fills a buffer with the conjugates of elements that lie in the same order.
bool only_conjugates(const Instruction& instruction) {
  if (instruction.kind != Instruction::pointwise || instruction.inputs.size() != 1) return false;
  const Tensor &x = instruction.inputs[0], &out = instruction.outputs[0];
  const auto is_other = [&](const plan::Step& step) {
    return step.kind == plan::Step::apply ? step.op != &op::conj : !is_complex(step.dtype);
  };
  return std::ranges::count(instruction.steps, plan::Step::apply, &plan::Step::kind) == 1 &&
         std::ranges::none_of(instruction.steps, is_other) && x.dtype() == out.dtype() &&
         x.shape() == out.shape() && x.strides() == out.strides() &&
         &buffer_of(x) != &buffer_of(out) &&
         out.size() * itemsize(out.dtype()) == buffer_of(out).bytes;
}

}  // namespace

void fold_conjugates(Record& record) {
  // For each buffer, the number of the last instruction so far that wrote to it.
  std::vector<int64_t> last_writer(record.buffers.size(), -1);
  const auto writer_of = [&](const Tensor& x) { return last_writer[buffer_of(x).number]; };
  int64_t number = 0;
  for (Instruction& instruction : record.instructions) {
    for (size_t side = 0;
         side < 2 && (instruction.op == &op::bmm || instruction.op == &op::_matmul); ++side) {
      const Tensor operand = instruction.inputs[side];
      if (writer_of(operand) < 0) continue;
      const Instruction* writer = &record.instructions[writer_of(operand)];
      if (!only_conjugates(*writer) || operand.dtype() != writer->outputs[0].dtype()) continue;
      const Tensor& source = writer->inputs[0];
      if (writer_of(source) > writer_of(operand)) continue;
      Tensor plain = view_in(buffer_of(source), operand);
      plain.header().offset += source.header().offset - writer->outputs[0].header().offset;
      instruction.op = &op::_matmul;
      instruction.arguments.resize(4, false);
      instruction.arguments[side] = instruction.inputs[side] = plain;
      instruction.arguments[2 + side] = !std::get<bool>(instruction.arguments[2 + side]);
    }
    for (const Tensor& out : instruction.outputs) last_writer[buffer_of(out).number] = number;
    ++number;
  }
}

}  // namespace argand::executor
