#include "autograd/dispatch.h"

#include <cmath>

#include "amp/rules.h"
#include "autograd/batching/batching.h"
#include "autograd/tape.h"
#include "core/fail.h"
#include "core/observer.h"
#include "core/profiler.h"
#include "executor/execute.h"
#include "generated/composites.h"
#include "meta/promotion.h"

namespace argand::autograd {

using namespace detail;

namespace {

// Gives every promoted argument this dtype. The casts are recorded like any other operator.
void promote(const Operator& op, std::span<Value> arguments, DType dtype,
             std::optional<Device> device) {
  const auto cast = [&](Tensor& tensor) {
    if (tensor.dtype() != dtype) tensor = _cast(tensor, dtype);
  };
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!op.parameters[i].is_promoted()) continue;
    if (auto* tensor = std::get_if<Tensor>(&arguments[i])) {
      cast(*tensor);
    } else if (auto* list = std::get_if<std::vector<Tensor>>(&arguments[i])) {
      std::ranges::for_each(*list, cast);
    } else if (const auto* number = std::get_if<Scalar>(&arguments[i])) {
      // As a direction or a limit, an infinity means the end of the range.
      const bool is_end = is_float8(dtype) && std::isinf(number->real());
      arguments[i] =
          full({}, is_end ? std::copysign(meta::greatest_value(dtype), number->real()) : *number,
               dtype, device);
    }
  }
}

Tensor make_view(const Operator& op, Arguments arguments) {
  const auto& x = std::get<Tensor>(arguments[0]);
  if (const std::optional<Layout> layout = op.view(arguments)) {
    Tensor out = alias(x, *layout);
    TensorImpl& view = impl(out);
    view.base = base_of(x);
    view.epoch = impl(view.base).epoch;
    view.off_tape = impl(x).off_tape || (!is_grad_enabled() && x.requires_grad());
    return out;
  }
  std::vector<Value> copied(arguments.begin(), arguments.end());
  // The samples of a batched copy need their own place on the tape.
  copied[0] = batch_of(x) ? clone(x) : ops::copy_as(x, x.dtype());
  return alias(std::get<Tensor>(copied[0]), op.view(copied).value());
}

// Without formulas, a composite gets its gradient from its parts. Its kernel would hide those.
bool takes_kernel(const Operator& op, Arguments arguments) {
  if (!op.composite) return true;
  if (!ops::kernel_accepts(op, arguments)) return false;
  if (!op.derivatives.empty() || !is_recorded(arguments)) return true;
  const Value specs = op.infer_meta(arguments);
  const auto* only = std::get_if<TensorSpec>(&specs);
  return only && !is_inexact(only->dtype);
}

std::span<Tensor> tensors_in(Value& result) {
  if (auto* only = std::get_if<Tensor>(&result)) return {only, 1};
  return std::get<std::vector<Tensor>>(result);
}

Value run_unrecorded(const Operator& op, Arguments arguments) {
  if (op.pointwise) return ops::run_pointwise(op, arguments);
  if (op.view) return make_view(op, arguments);
  const NoGrad no_grad;
  Value result = op.composite(arguments);
  // A result may be a view of a temporary, which the tape knows nothing of.
  for (Tensor& out : tensors_in(result)) {
    if (impl(out).base.defined() || impl(out).references > 1) out = alias(out);
  }
  return result;
}

Value run_and_record(const Operator& op, Arguments arguments) {
  std::optional<Value> result;
  bool has_kernel = op.infer_meta != nullptr;
  if (levels.innermost) [[unlikely]] {
    result = batching::run_rule(op, arguments);
    has_kernel &= !result && !batching_level(arguments);
  }
  if (!result) {
    has_kernel = has_kernel && takes_kernel(op, arguments);
    if (op.composite && !has_kernel && op.derivatives.empty()) return op.composite(arguments);
    result = has_kernel ? ops::run_kernel(op, arguments) : run_unrecorded(op, arguments);
  }
  if (!op.derivatives.empty() && is_recorded(arguments)) record(op, arguments, tensors_in(*result));
  return std::move(*result);
}

Value promote_and_run(const Operator& op, std::span<Value> arguments) {
  if (op.identity_on_real) {
    if (const auto* x = std::get_if<Tensor>(arguments.data()); x && !is_complex(x->dtype()))
      return *x;
  }
  if (op.pointwise || op.view) return run_and_record(op, arguments);
  const std::optional<Device> device = common_device(arguments);
  const std::optional<DType> common = meta::operand_dtype(op, arguments);
  if (!common || op.promotion < Promotion::common) return run_and_record(op, arguments);
  DType working = *common;
  const bool widens = op.promotion == Promotion::wide || (is_float8(working) && !op.keeps_float8);
  if (is_inexact(working) && widens) working = compute_dtype(working);
  if (is_inexact(working) && op.promotion == Promotion::widest) working = widest_dtype(working);
  promote(op, arguments, working, device);
  Value result = run_and_record(op, arguments);
  if (working == *common) return result;
  for (Tensor& out : tensors_in(result)) {
    if (is_inexact(out.dtype()))
      out = _cast(out, is_complex(out.dtype()) ? complex_dtype(*common) : real_dtype(*common));
  }
  return result;
}

}  // namespace

bool is_recorded(Arguments arguments) {
  bool found = false;
  for (const Value& argument : arguments) {
    for_each_tensor(argument, [&](const Tensor& tensor) {
      found |= (impl(tensor).edge || impl(tensor).base.defined()) && is_grad_enabled() &&
               edge_of(tensor);
    });
  }
  return found;
}

Value call(const Operator& op, std::span<Value> arguments) {
  if (observer) [[unlikely]] {
    if (auto* tracing = tracer()) return tracing->call(op, arguments, false);
    observer->untraced_call();
  }
  const ProfiledSpan span(op.name, arguments);
  return as_operator(op.name, [&] {
    const CastRules* rules = amp::active_rules;
    if (!rules) return promote_and_run(op, arguments);
    const amp::AutocastState inside(nullptr);
    const std::optional<DType> narrow = amp::cast_operands(*rules, op, arguments);
    Value result = promote_and_run(op, arguments);
    if (narrow) result = _cast(std::get<Tensor>(result), *narrow);
    return result;
  });
}

}  // namespace argand::autograd
