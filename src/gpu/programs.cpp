// Programs as single kernels, and the copies that are made of them.
#include "generated/gpu.h"
#include "gpu/backend.h"
#include "gpu/printer.h"
#include "plan/transfer.h"

namespace argand::gpu {
namespace {

void run(const plan::Program& program, const Tensor& out) {
  if (out.size() == 0) return;
  const std::span<const plan::Step> steps = program.steps();
  if (steps.size() == 1 && steps[0].kind == plan::Step::load &&
      try_transposing(out, program.inputs()[steps[0].operands[0]]))
    return;
  const Packets packets = plan_pointwise(program.inputs(), out);
  PrintedProgram printed = print(program, packets.walk.width);
  launch(out.device(),
         {"pointwise", instance("Pointwise", {"Program", type_name(packets)}),
          std::move(printed.text)},
         blocks_for(packets.walk.steps()), fields_of(packets, printed.constants));
}

}  // namespace

void run_program(const DeviceContext& /*context*/, const plan::Program& program,
                 const Tensor& out) {
  run(program, out);
}

void run_reduction(const DeviceContext& context, const plan::Program& program,
                   const plan::Reduction& reduction, const Tensor& out) {
  ReductionPlan plan =
      plan_reduction(program.inputs(), program.shape(), reduction.axes, itemsize(out.dtype()));
  const Tensor totals = plan.segments == 1 ? out
                                           : detail::new_tensor({plan.segments, out.size()},
                                                                out.dtype(), out.device());
  plan.packets.data[program.inputs().size()] = totals.raw_data();
  PrintedProgram printed = print(program, plan.packets.walk.width);
  const std::string type =
      instance("Reduction", {"Program", type_name(reduction.reducer), type_name(out.dtype()),
                             type_name(plan.results), type_name(plan.packets)});
  launch(out.device(), {"reduction", type, std::move(printed.text)}, plan.blocks(),
         fields_of(plan.results, plan.packets, plan.teams, plan.segments, plan.segment_packets,
                   printed.constants));
  if (plan.segments == 1) return;
  plan::Program partial;
  partial.finish(partial.input(totals), out.dtype());
  run_reduction(context, partial, {reduction.reducer, 1}, out);
}

void copy_into(const Tensor& out, const Tensor& x) {
  plan::Program program;
  program.finish(program.input(x), out.dtype());
  run(program, out);
}

void fill(const Tensor& out, const Scalar& value) {
  plan::Program program;
  program.finish(value, out.dtype());
  run(program, out);
}

Tensor dense(const Tensor& x, DType dtype) {
  if (x.is_contiguous() && x.dtype() == dtype) return x;
  Tensor out = detail::new_tensor(x.shape(), dtype, x.device());
  copy_into(out, x);
  return out;
}

Tensor view_of(const Tensor& x, const Shape& shape, const Shape& strides, int64_t offset) {
  return detail::alias(x, {shape, strides, offset, x.dtype()});
}

void transfer_kernel(const DeviceContext& /*context*/, const Tensor& x, const Tensor& out) {
  plan::transfer(x, out);
}

}  // namespace argand::gpu
