#include "graph/executable.h"

#include "argand/autograd.h"
#include "autograd/dispatch.h"
#include "core/fail.h"
#include "generated/operators.h"
#include "graph/programs.h"
#include "ops/graph_support.h"

namespace argand::graph {

using namespace detail;

Executable::Executable(const Graph& graph)
    : graph_(graph),
      plan_(plan_buffers(graph)),
      block_(new_tensor({plan_.block_bytes}, DType::uint8, plan_.block_device)),
      memory_(plan_.buffers.size()) {
  // Each node's instructions are those from its mark to the next node's.
  std::vector<size_t> marks;
  for (const Node& node : graph.nodes) {
    marks.push_back(instructions_.size());
    add_instructions(node);
  }
  marks.push_back(instructions_.size());
  for (size_t i = 0; i < plan_.buffers.size(); ++i) {
    const Buffer& buffer = plan_.buffers[i];
    memory_[i].owner = buffer.owner;
    if (buffer.kind == Buffer::kept) {
      const Tensor& owner = buffer.owner;
      bind(i, alias(block_, {owner.shape(), owner.strides(), buffer.block_offset, owner.dtype()}));
      continue;
    }
    transient_.push_back(i);
    if (i < graph.inputs.size()) continue;
    if (buffer.kind == Buffer::fresh) instructions_[marks[buffer.first]].begins.push_back(i);
    if (buffer.last < graph.nodes.size())
      instructions_[marks[buffer.last + 1] - 1].ends.push_back(i);
  }
  for (const Tensor& output : graph.outputs)
    output_places_.push_back(plan_.places.at(id_of(output)));
}

Tensor Executable::add_tenant(const Tensor& tenant, const Place& place) {
  memory_[place.buffer].tenants.push_back({&tenant.header(), place.offset});
  return stand_ins_[id_of(tenant)] = tenant;
}

Tensor Executable::stand_in(const Tensor& value) {
  if (const auto found = stand_ins_.find(id_of(value)); found != stand_ins_.end())
    return found->second;
  const Tensor tenant = add_tenant(new_value_like(value), plan_.places.at(id_of(value)));
  return stand_ins_[id_of(value)] = tenant;
}

// The node's own program, or else a copy.
void Executable::add_program(const Node& node, const Tensor& out, const Tensor* copied) {
  Instruction instruction{Instruction::program,
                          &node,
                          out,
                          out.size(),
                          &backend_for(out.device()),
                          std::make_unique<plan::Program>()};
  plan::Program& program = *instruction.steps;
  if (copied) {
    program.finish(program.input(stand_in(*copied)), out.dtype());
  } else if (const auto along =
                 build_program(program, node, [&](auto& x) { return stand_in(x); })) {
    instruction.kind = Instruction::reduction;
    instruction.along = *along;
    instruction.work = element_count(program.shape());
  }
  instructions_.push_back(std::move(instruction));
}

void Executable::add_instructions(const Node& node) {
  if (node.op && node.op->view) return;
  if (runs_as_program(node)) return add_program(node, stand_in(node.results[0]), nullptr);
  if (node.op == &op::_overwritten) {
    const Tensor& x = unbox<Tensor>(node.arguments[0]);
    const Tensor& value = unbox<Tensor>(node.arguments[1]);
    Place place = plan_.places.at(id_of(node.results[0]));
    if (place.buffer != plan_.places.at(id_of(x)).buffer)
      add_program(node, stand_in(node.results[0]), &x);
    place.offset += unbox<int64_t>(node.arguments[4]);
    const Tensor window = new_value(unbox<Shape>(node.arguments[2]),
                                    unbox<Shape>(node.arguments[3]), value.dtype(), x.device());
    return add_program(node, add_tenant(window, place), &value);
  }
  Instruction instruction{node.op == &op::_guard ? Instruction::guard : Instruction::call, &node};
  if (node.op->infer_meta || node.op == &op::empty) {
    instruction.kind = Instruction::kernel;
    instruction.out = stand_in(node.results[0]);
    instruction.work = instruction.out.size();
    instruction.arguments = node.arguments;
    for_each_operand(instruction.arguments, [&](Tensor& operand) {
      operand = stand_in(operand);
      instruction.work = std::max(instruction.work, operand.size());
    });
    // With no work it only allocates.
    if (node.op == &op::empty || instruction.out.size() == 0) instruction.work = 0;
  }
  instructions_.push_back(std::move(instruction));
}

void Executable::bind(size_t buffer, Tensor memory) {
  for (const auto& [tenant, offset] : memory_[buffer].tenants)
    tenant->data = memory.header().data + offset;
  memory_[buffer].held = std::move(memory);
}

// A tensor that owns its memory, unlike a stand-in.
Tensor Executable::materialise(const Tensor& value) const {
  const Place& place = plan_.places.at(id_of(value));
  return alias(memory_[place.buffer].held,
               {value.shape(), value.strides(), place.offset, value.dtype()});
}

void Executable::call_whole(const Node& node) {
  std::vector<Value> arguments = node.arguments;
  for_each_operand(arguments, [&](Tensor& operand) { operand = materialise(operand); });
  const Tensor* value = node.results.data();
  for_each_tensor(autograd::call(*node.op, arguments), [&](const Tensor& result) {
    if (!has_type_of(result, *value))
      fail<ops::Mismatch>("it gave the shape ", result.shape(), " instead of ", value->shape());
    bind(
        plan_.places.at(id_of(*value)).buffer,
        has_strides_of(result, *value) ? result : ops::copy_with_strides(result, value->strides()));
    ++value;
  });
}

bool Executable::execute(const Instruction& instruction) {
  const Node& node = *instruction.node;
  const Tensor& out = instruction.out;
  switch (instruction.kind) {
    case Instruction::program:
      instruction.backend->run_program(DeviceContext(out.device(), instruction.work),
                                       *instruction.steps, out);
      break;
    case Instruction::reduction:
      instruction.backend->run_reduction(DeviceContext(out.device(), instruction.work),
                                         *instruction.steps, instruction.along, out);
      break;
    case Instruction::kernel:
      if (instruction.work == 0) break;
      as_operator(node.op->name, [&] {
        kernel_for(*node.op, out.device())(DeviceContext(out.device(), instruction.work),
                                           instruction.arguments, out);
      });
      break;
    case Instruction::guard:
      return ops::is_same_number(materialise(unbox<Tensor>(node.arguments[0])).item(),
                                 unbox<Scalar>(node.arguments[1]));
    case Instruction::call: call_whole(node);
  }
  return true;
}

bool Executable::run(std::span<const Tensor> inputs, std::vector<Tensor>& outputs) {
  struct LetGo {
    Executable& self;
    ~LetGo() {
      for (const size_t buffer : self.transient_) self.memory_[buffer].held = {};
    }
  } const let_go{*this};
  const NoGrad no_grad;

  for (size_t i = 0; i < inputs.size(); ++i) bind(i, inputs[i]);
  for (const Instruction& instruction : instructions_) {
    constexpr int64_t long_work = 1 << 16;
    if (instruction.work >= long_work) check_interrupt();
    for (const size_t buffer : instruction.begins)
      bind(buffer, ops::new_with_strides(memory_[buffer].owner, memory_[buffer].owner.strides()));
    if (!execute(instruction)) return false;
    for (const size_t buffer : instruction.ends) memory_[buffer].held = {};
  }
  outputs.reserve(output_places_.size());
  for (size_t i = 0; i < output_places_.size(); ++i) {
    const Tensor& value = graph_.outputs[i];
    const auto [buffer, offset] = output_places_[i];
    const Tensor& held = memory_[buffer].held;
    const bool whole = buffer >= inputs.size() && is_same_tensor(value, memory_[buffer].owner);
    outputs.push_back(whole ? held
                            : alias(held, {value.shape(), value.strides(), offset, value.dtype()}));
  }
  return true;
}

}  // namespace argand::graph
