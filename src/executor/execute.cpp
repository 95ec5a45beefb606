#include "executor/execute.h"

#include "core/fail.h"
#include "cpu/backend.h"
#include "executor/batches.h"
#include "executor/deferral.h"
#include "meta/promotion.h"

namespace argand::ops {

using namespace detail;
using plan::Program;
using plan::Term;

namespace {

// A dtype that holds a plain number which `dtype` does not.
DType holding(const Scalar& number, DType dtype, ResultRule rule) {
  if (is_inexact(dtype)) return widest_dtype(dtype);
  // Only a comparison has a right answer for an integer outside the dtype.
  if (rule != ResultRule::boolean) meta::check_storable(number, dtype);
  if (dtype != DType::uint64 && meta::fits(number, DType::int64)) return DType::int64;
  return DType::float64;
}

// The result of a small call that needs no launch, or else an undefined tensor.
Tensor run_directly(const Operator& op, Arguments arguments, bool in_place) {
  if (recorder) {
    const auto& deferrals = executor::current_deferrals();
    if (!deferrals || deferrals->least_bytes < executor::Deferrals::usual_least_bytes) return {};
  }
  return cpu::apply_directly(op, arguments, in_place);
}

// A device argument places the result, and otherwise the tensors do.
Device device_of_call(Arguments arguments) {
  Device device = common_device(arguments).value_or(get_device());
  for (const Value& argument : arguments) {
    if (const auto* given = std::get_if<Device>(&argument)) device = *given;
  }
  return device;
}

void launch_kernel(const Operator& op, Arguments arguments, std::span<const Tensor> results) {
  if (std::ranges::any_of(results, [](const Tensor& out) { return out.size() > 0; }))
    executor::launch({.results = results, .op = &op, .arguments = arguments});
}

// The arguments that the kernel writes are the results of its launch. It gets a contiguous copy in
// place of a strided one, and that is copied back.
Tensor run_in_place(const Operator& op, Arguments arguments) {
  const Tensor* targets[max_results] = {};
  Tensor results[max_results];
  size_t count = 0;
  std::vector<Value> with_copies;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const auto* x = std::get_if<Tensor>(&arguments[i]);
    if (!x || (op.written_arguments >> i & 1) == 0) continue;
    if (!is_writable(*x))
      fail<ValueError>(op.parameters[i].name, ", of shape ", x->shape(), ", is read-only");
    targets[count] = x;
    results[count] = x->is_contiguous() ? *x : copy_as(*x, x->dtype());
    if (!x->is_contiguous()) {
      if (with_copies.empty()) with_copies.assign(arguments.begin(), arguments.end());
      with_copies[i] = results[count];
    }
    ++count;
  }
  launch_kernel(op, with_copies.empty() ? arguments : with_copies, {results, count});
  for (size_t i = 0; i < count; ++i) {
    if (!targets[i]->is_contiguous()) copy_into(*targets[i], results[i]);
    ++impl(*targets[i]).storage->version;
  }
  return *targets[0];
}

}  // namespace

double attribute_value(const Value& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return static_cast<double>(*integer);
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? 1 : 0;
  return std::get<double>(value);
}

PointwiseTypes pointwise_types(const Operator& op, Arguments arguments) {
  const DType common = meta::operand_dtype(op, arguments).value_or(DType::boolean);
  PointwiseTypes types{common, meta::result_dtype(op.result, common)};
  for (const Value& argument : arguments) {
    const auto* number = std::get_if<Scalar>(&argument);
    if (number && !meta::fits(*number, common))
      types.operands = holding(*number, common, op.result);
  }
  return types;
}

Term add_call(Program& program, const Operator& op, Arguments arguments, DType operand_dtype,
              const Term* given) {
  Term operands[plan::max_operands];
  double attributes[plan::max_attributes] = {};
  size_t count = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (op.parameters[i].type > ParameterType::condition) {
      attributes[i - count] = attribute_value(arguments[i]);
    } else {
      operands[count++] = given ? given[i] : program.input(arguments[i]);
    }
  }
  const bool rounded_correctly = op.costly && count == 1 && is_floating_point(operand_dtype) &&
                                 is_low_precision(operand_dtype);
  return program.apply(op, {operands, count}, attributes,
                       rounded_correctly ? DType::float64 : operand_dtype);
}

void run_into(Program& program, const Term& term, const Tensor& out) {
  if (!program.inputs().empty() && program.device() != out.device())
    check_same_device(out.device(), program.device());
  program.finish(term, out.dtype());
  if (levels.innermost) return executor::run_batched_into(program, out);
  if (out.size() > 0) executor::launch({.results = {&out, 1}, .program = &program});
}

Tensor run(Program& program, const Term& term, DType dtype) {
  if (levels.innermost) {
    program.finish(term, dtype);
    return executor::run_batched(program, nullptr, program.shape(), dtype);
  }
  Tensor out = executor::new_result(program.shape(), dtype, program.device());
  run_into(program, term, out);
  return out;
}

Tensor run_reduction(Program& program, const Term& term, const plan::Reduction& reduction,
                     const Shape& shape, DType dtype) {
  const DType computed = compute_dtype(term.dtype());
  const DType accumulator = plan::accumulator_dtype(reduction.reducer, computed);
  const int64_t count = element_count(program.shape());
  program.finish(term, computed);
  const bool is_batched = levels.innermost && count > 0;
  Tensor totals = is_batched ? executor::run_batched(program, &reduction, shape, accumulator)
                             : executor::new_result(shape, accumulator, program.device());
  if (count > 0) {
    if (!is_batched)
      executor::launch({.results = {&totals, 1}, .program = &program, .reduction = &reduction});
  } else {
    Program constant;
    run_into(constant, plan::identity(reduction.reducer, accumulator), totals);
  }
  return dtype == accumulator ? totals : copy_as(totals, dtype);
}

Tensor copy_as(const Tensor& x, DType dtype) {
  Program program;
  return run(program, program.input(x), dtype);
}

void copy_into(const Tensor& out, const Tensor& x) {
  Program program;
  run_into(program, program.input(x), out);
}

Tensor run_pointwise(const Operator& op, Arguments arguments) {
  if (Tensor out = run_directly(op, arguments, false); out.defined()) return out;
  Program program;
  const PointwiseTypes types = pointwise_types(op, arguments);
  const Term term = add_call(program, op, arguments, types.operands);
  Tensor out = executor::new_result(program.shape(), types.result, program.device());
  if (const auto strides = plan::inherited_strides(program))
    set_layout(impl(out), program.shape(), *strides);
  run_into(program, term, out);
  return out;
}

bool try_small_update(const Operator& op, Arguments arguments) {
  return run_directly(op, arguments, true).defined();
}

Value run_kernel(const Operator& op, Arguments arguments) {
  const Device device = device_of_call(arguments);
  const Value specs = op.infer_meta(arguments);
  if (op.writes) return run_in_place(op, arguments);
  // A kernel fuses with nothing, so it waits only so as not to cut short the work before it.
  bool waits = false;
  if (recorder && op.deferrable)
    for_each_operand(arguments, [&](const Tensor& x) { waits |= is_claimed(x); });
  const auto allocate = [&](const TensorSpec& spec) {
    return executor::new_result(spec.shape, spec.dtype, device, waits);
  };
  if (const auto* spec = std::get_if<TensorSpec>(&specs)) {
    Tensor out = allocate(*spec);
    launch_kernel(op, arguments, {&out, 1});
    return out;
  }
  const auto& several = std::get<std::vector<TensorSpec>>(specs);
  std::vector<Tensor> results(several.size());
  std::ranges::transform(several, results.begin(), allocate);
  launch_kernel(op, arguments, results);
  return results;
}

bool kernel_accepts(const Operator& op, Arguments arguments) {
  const auto accepts = backend_for(device_of_call(arguments)).kernels[op.id].accepts;
  bool has_float8 = false;
  for_each_operand(arguments, [&](const Tensor& x) { has_float8 |= is_float8(x.dtype()); });
  return accepts && uses_kernels_of_composites && (op.keeps_float8 || !has_float8) &&
         accepts(arguments);
}

}  // namespace argand::ops
