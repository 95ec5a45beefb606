#include "amp/rules.h"

#include <cmath>
#include <list>
#include <mutex>

#include "argand/autograd.h"
#include "core/fail.h"
#include "generated/composites.h"
#include "generated/operators.h"
#include "meta/shapes.h"
#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/lookup.h"

namespace argand::amp {

using namespace detail;

namespace {

void override_policy(CastRules& rules, const std::string& name, CastPolicy policy) {
  const std::vector<const Operator*> found = ops::operators_called(name);
  if (found.empty()) fail<ValueError>("auto_cast: there is no operator '", name, "'");
  for (const Operator* op : found) rules.overrides[op] = policy;
}

// 64-bit dtypes are never cast, and products read float8 as it is.
DType narrowed(DType dtype, DType narrow) {
  const DType part = real_dtype(dtype);
  if (compute_dtype(part) != DType::float32 || part == narrow || is_float8(part)) return dtype;
  return is_complex(dtype) ? complex_dtype(narrow) : narrow;
}

// The operators with which a mask such as -1e9 is put on scores.
bool applies_masks(const Operator& op) {
  return &op == &op::add || &op == &op::subtract || &op == &op::where || &op == &op::minimum ||
         &op == &op::masked_fill || &op == &op::addmm;
}

// Half of the dtype's range, so that a sum with an ordinary score still fits.
double safe_magnitude(DType narrow) {
  return std::ldexp(1.0, detail::properties(narrow).max_exponent);
}

bool is_too_large(const Scalar& number, DType narrow) {
  const double size = std::max(std::abs(number.real()), std::abs(number.imag()));
  return size > safe_magnitude(narrow) && std::isfinite(size);
}

bool has_too_large(const Tensor& x, DType narrow) {
  if (compute_dtype(x.dtype()) != DType::float32 || x.dtype() == narrow || x.size() == 0)
    return false;
  namespace terms = plan::terms;
  plan::Program program;
  const NoGrad no_grad;
  const plan::Term size = terms::abs(program.convert(program.input(x), DType::float32));
  const plan::Term large =
      terms::logical_and(terms::greater(size, safe_magnitude(narrow)), terms::isfinite(size));
  const Tensor count = ops::evaluate_sum(program, program.convert(large, DType::float32),
                                         meta::broadcast_axes({}, x.shape()), {}, DType::float32);
  return ops::rarely(greater(count, 0));
}

// Whether a finite operand could become infinite. Plain numbers cost nothing to check, but a tensor
// takes a pass, so only those that may be masks and are about to be narrowed get one.
bool would_overflow(const Operator& op, Arguments arguments, DType narrow, bool narrows) {
  const bool masks = applies_masks(op);
  if (!masks && !(op.pointwise && op.result != ResultRule::boolean)) return false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!op.parameters[i].is_promoted()) continue;
    const auto* number = std::get_if<Scalar>(&arguments[i]);
    if (number && is_too_large(*number, narrow)) return true;
    const auto* x = std::get_if<Tensor>(&arguments[i]);
    // The factors of addmm are no masks.
    if (x && masks && narrows && !(&op == &op::addmm && i > 0) && has_too_large(*x, narrow))
      return true;
  }
  return false;
}

// A CPU multiplies in float32 anyway. A narrow copy of a weight would only cost time, and memory on
// the tape.
bool reads_wide_weight(const Operator& op, Arguments arguments) {
  if (&op != &op::linear && &op != &op::matmul) return false;
  bool all_real = true;
  for_each_operand(arguments, [&](const Tensor& x) { all_real &= is_floating_point(x.dtype()); });
  const auto& weight = std::get<Tensor>(arguments[1]);
  return all_real && weight.ndim() == 2 && weight.dtype() == DType::float32 &&
         weight.device() == Device();
}

}  // namespace

const CastRules* rules_for(const Options& options) {
  if (options.dtype != DType::float16 && options.dtype != DType::bfloat16)
    fail<ValueError>("auto_cast: the dtype is float16 or bfloat16, not ", options.dtype);
  CastRules rules{options.level, options.dtype, {}};
  for (const std::string& name : options.narrow) override_policy(rules, name, CastPolicy::narrow);
  for (const std::string& name : options.wide) {
    if (std::ranges::count(options.narrow, name) > 0)
      fail<ValueError>("auto_cast: '", name, "' is on both lists");
    override_policy(rules, name, CastPolicy::wide);
  }
  if (options.level == Level::O0) return nullptr;
  static std::mutex mutex;
  static auto& known = *new std::list<CastRules>;
  const std::lock_guard lock(mutex);
  const auto found = std::ranges::find(known, rules);
  return found != known.end() ? &*found : &known.emplace_back(std::move(rules));
}

AutoCast::AutoCast(const Options& options)
    : previous_(std::exchange(active_rules, rules_for(options))) {}
AutoCast::~AutoCast() { active_rules = previous_; }

std::optional<DType> cast_operands(const CastRules& rules, const Operator& op,
                                   std::span<Value> arguments) {
  const auto listed = rules.overrides.find(&op);
  CastPolicy policy = listed == rules.overrides.end() ? op.cast_policy : listed->second;
  // A cast copy would take the write, or stand in for the viewed memory.
  if (op.writes || op.view) return std::nullopt;
  if (policy == CastPolicy::none && !op.pointwise && !applies_masks(op)) return std::nullopt;
  bool any_narrow = false, stays = false;
  for_each_operand(arguments, [&](const Tensor& x) {
    any_narrow |= real_dtype(x.dtype()) == rules.dtype;
    // Beside such an operand, the others would be rounded only to be widened again.
    stays |= is_inexact(x.dtype()) && !is_low_precision(narrowed(x.dtype(), rules.dtype));
  });
  if (policy == CastPolicy::none && any_narrow && rules.level == Level::O2 && op.pointwise &&
      op.result != ResultRule::boolean)
    policy = CastPolicy::narrow;
  if (policy == CastPolicy::narrow && stays) return std::nullopt;
  // masked_fill casts its value to the dtype of x.
  const bool narrows = policy == CastPolicy::narrow || (any_narrow && &op == &op::masked_fill);
  if (policy != CastPolicy::wide && (narrows || any_narrow) &&
      would_overflow(op, arguments, rules.dtype, narrows))
    policy = CastPolicy::wide;
  if (policy == CastPolicy::none) return std::nullopt;
  const bool keeps_weight = policy == CastPolicy::narrow && reads_wide_weight(op, arguments);
  for (size_t i = 0; i < (keeps_weight ? 1 : arguments.size()); ++i) {
    // Attention adds its mask to wide scores.
    if (op.parameters[i].name == "attn_mask") continue;
    std::span<Value> argument = arguments.subspan(i, 1);
    for_each_operand(argument, [&](Tensor& x) {
      if (!is_inexact(x.dtype())) return;
      const DType dtype =
          policy == CastPolicy::wide ? compute_dtype(x.dtype()) : narrowed(x.dtype(), rules.dtype);
      if (dtype != x.dtype()) x = _cast(x, dtype);
    });
  }
  return keeps_weight ? std::optional(rules.dtype) : std::nullopt;
}

}  // namespace argand::amp
