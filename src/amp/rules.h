// Which dtype each operand takes under mixed precision.
#pragma once

#include <map>

#include "argand/amp.h"
#include "core/operator.h"

namespace argand::detail {

// Equal rules are one object, which is never freed, so a pointer stands for them.
struct CastRules {
  amp::Level level;
  DType dtype;
  // The operators that do not follow their own policy.
  std::map<const Operator*, CastPolicy> overrides;

  friend bool operator==(const CastRules&, const CastRules&) = default;
};

}  // namespace argand::detail

namespace argand::amp {

// Null while mixed precision is off.
inline constinit thread_local const detail::CastRules* active_rules = nullptr;

// Null for O0.
const detail::CastRules* rules_for(const Options& options);

// Sets the rules for a scope. An operator's parts, a backward pass and a graph run with none.
class AutocastState {
 public:
  explicit AutocastState(const detail::CastRules* rules)
      : previous_(std::exchange(active_rules, rules)) {}
  ~AutocastState() { active_rules = previous_; }
  AutocastState(const AutocastState&) = delete;
  AutocastState& operator=(const AutocastState&) = delete;

 private:
  const detail::CastRules* previous_;
};

// Casts the arguments as the rules say. The casts are operators, so gradients keep their dtypes.
// Gives the dtype that the result must then be rounded to, if an operand was left wide.
std::optional<DType> cast_operands(const detail::CastRules& rules, const detail::Operator& op,
                                   std::span<detail::Value> arguments);

}  // namespace argand::amp
