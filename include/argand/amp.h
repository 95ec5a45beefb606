// Mixed precision.
#pragma once

#include <string>

#include "argand/tensor.h"

namespace argand::detail {
struct CastRules;
}

namespace argand::amp {

// O1 follows each operator's policy. O2 also narrows a pointwise operator that has a narrow
// operand.
enum class Level : uint8_t { O0, O1, O2 };

struct Options {
  Level level = Level::O1;
  // float16 or bfloat16.
  DType dtype = DType::float16;
  // Operators, by name, that go narrow or stay wide whatever their policy.
  std::vector<std::string> narrow = {};
  std::vector<std::string> wide = {};
};

// Casts this thread's operands for a scope. Throws ValueError for an unknown name.
class ARGAND_API AutoCast {
 public:
  explicit AutoCast(const Options& options = {});
  ~AutoCast();
  AutoCast(const AutoCast&) = delete;
  AutoCast& operator=(const AutoCast&) = delete;

 private:
  const detail::CastRules* previous_;
};

}  // namespace argand::amp
