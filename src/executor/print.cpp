// A plan as text. %3 is a buffer, and v3 a value that lives only inside one fused pass.
#include "core/fail.h"
#include "cpu/compiled/regions.h"
#include "executor/places.h"
#include "executor/plan.h"

namespace argand::executor {

using namespace detail;
using plan::Step;

namespace {

template <class... Parts> std::string joined(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

std::string listed(std::span<const Tensor> views, bool with_types) {
  std::string text;
  for (const Tensor& view : views) {
    text += joined(text.empty() ? "%" : ", %", buffer_of(view).number);
    if (with_types) text += joined(": ", view.dtype(), view.shape());
    if (with_types && view.device() != Device()) text += joined("@", view.device());
  }
  return text;
}

std::string step_text(const plan::Program& program, const Step& step) {
  const auto input = [&](int16_t number) {
    return listed(program.inputs().subspan(number, 1), true);
  };
  switch (step.kind) {
    case Step::load: return "load " + input(step.operands[0]);
    case Step::constant: return joined(Scalar::read(step.dtype, step.payload));
    case Step::cast: return joined(step.dtype, "(v", step.operands[0], ")");
    case Step::store: return joined("store v", step.operands[0], " to ", input(step.operands[1]));
    case Step::apply: break;
  }
  std::string text(step.op->name);
  for (size_t k = 0; k < step.op->parameters.size(); ++k) {
    text += k == 0 ? "(" : ", ";
    text += k < step.operand_count ? joined("v", step.operands[k])
                                   : joined(step.payload[k - step.operand_count]);
  }
  return text + ")";
}

std::string program_text(const Plan::Task& task) {
  std::string text = listed({&task.out, 1}, true) + " = fused {\n";
  const std::span<const Step> steps = task.program->steps();
  for (size_t i = 0; i < steps.size(); ++i) {
    text += steps[i].kind == Step::store ? "  " : joined("  v", i, " = ");
    text += step_text(*task.program, steps[i]) + "\n";
  }
  if (task.last->kind == Instruction::reduction) {
    constexpr std::array<std::string_view, 4> reducers{"sum", "product", "maximum", "minimum"};
    const plan::Reduction& along = task.last->along;
    text += joined("  ", reducers.at(static_cast<size_t>(along.reducer)), " of v", steps.size() - 1,
                   " along ", meta::listed_axes(along.axes), "\n");
  }
  const std::string loops = task.out.device() == Device() ? cpu::describe_loops(*task.program) : "";
  return text + (loops.empty() ? "}\n" : "}  # " + loops.substr(0, loops.find('\n')) + "\n");
}

}  // namespace

std::string to_text(const Plan& plan) {
  std::string text;
  for (const Plan::Task& task : plan.tasks()) {
    if (!task.last) continue;
    const Instruction& last = *task.last;
    if (task.program) {
      text += program_text(task);
    } else if (last.kind == Instruction::guard) {
      text += joined("guard ", listed(last.inputs, false), " == ", last.expected, "\n");
    } else {
      text += joined(listed(last.outputs, true), " = ", last.op->name, "(",
                     listed(last.inputs, false), ")\n");
      if (last.routine)
        text += joined("# each step\n", last.routine->describe(), "# end of the step\n");
    }
  }
  return text;
}

}  // namespace argand::executor
