#include "amp/rules.h"

#include <list>
#include <mutex>

#include "core/fail.h"
#include "generated/composites.h"
#include "ops/lookup.h"

namespace argand::amp {

using namespace detail;

namespace {

void override_policy(CastRules& rules, const std::string& name, CastPolicy policy) {
  const std::vector<const Operator*> found = ops::operators_called(name);
  if (found.empty()) fail<ValueError>("auto_cast: there is no operator '", name, "'");
  for (const Operator* op : found) rules.overrides[op] = policy;
}

// 64-bit dtypes are never cast.
DType narrowed(DType dtype, DType narrow) {
  if (compute_dtype(real_dtype(dtype)) != DType::float32) return dtype;
  return is_complex(dtype) ? complex_dtype(narrow) : narrow;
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

void cast_operands(const CastRules& rules, const Operator& op, std::span<Value> arguments) {
  const auto listed = rules.overrides.find(&op);
  CastPolicy policy = listed == rules.overrides.end() ? op.cast_policy : listed->second;
  // A cast copy would take the write, or stand in for the viewed memory.
  if (op.writes || op.view) return;
  if (policy == CastPolicy::none &&
      !(rules.level == Level::O2 && op.pointwise && op.result != ResultRule::boolean))
    return;
  bool any_narrow = false, stays = false;
  for_each_operand(arguments, [&](const Tensor& x) {
    any_narrow |= real_dtype(x.dtype()) == rules.dtype;
    // Beside such an operand, the others would be rounded only to be widened again.
    stays |= is_inexact(x.dtype()) && !is_half_precision(narrowed(x.dtype(), rules.dtype));
  });
  if (policy == CastPolicy::none && any_narrow) policy = CastPolicy::narrow;
  if (policy == CastPolicy::none || (policy == CastPolicy::narrow && stays)) return;
  for_each_operand(arguments, [&](Tensor& x) {
    if (!is_inexact(x.dtype())) return;
    const DType dtype =
        policy == CastPolicy::wide ? compute_dtype(x.dtype()) : narrowed(x.dtype(), rules.dtype);
    if (dtype != x.dtype()) x = _cast(x, dtype);
  });
}

}  // namespace argand::amp
