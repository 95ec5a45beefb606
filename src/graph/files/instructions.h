// What a node of a graph can do: call a public operator, or one of the short list of other calls in
// instructions.cpp. docs/graph-files.md documents that list, and stored files rely on it.
#pragma once

#include "argand/error.h"
#include "core/operator.h"

namespace argand::graph::files {

using detail::Operator;
using detail::Parameter;
using detail::Value;

// The arguments take a graph off the path on which it was recorded.
struct Mismatch : RuntimeError {
  using RuntimeError::RuntimeError;
};
// The cause is a size that the function needed as a plain number, such as the length of a loop.
struct FrozenSize : Mismatch {
  using Mismatch::Mismatch;
};

struct Graph;
using Bodies = std::vector<std::shared_ptr<const Graph>>;

struct Instruction {
  enum Kind : uint8_t {
    plain,
    // It hands the tape a function: a hook, or a custom backward.
    registers_callback,
    // These two enclose the nodes of one call of such a function.
    begins_callback,
    ends_callback,
  };

  std::string name;
  std::vector<Parameter> parameters;
  // Gives a tensor, a list of them, a number, a list of sizes, or nothing. The interpreter itself
  // runs the kinds other than `plain`.
  std::function<Value(std::span<Value>)> run = nullptr;
  Kind kind = plain;
  // Its lists are of gradients, any of which may be missing.
  bool allows_gaps = false;
  // `run` holds a user's function, so no file can.
  bool holds_function = false;
  // For control flow and transforms. As it is found by name it has null bodies, and no `run`.
  Bodies bodies = {};
  Value (*run_bodies)(std::span<Value>, const Bodies&) = nullptr;
};

inline Parameter required(std::string_view name, detail::ParameterType type) {
  return {name, type, false, nullptr};
}
inline Parameter nullable(std::string_view name, detail::ParameterType type) {
  return {name, type, true, [] { return Value(); }};
}

// The in-place form of an operator has an underscore after its name.
std::shared_ptr<const Instruction> instruction_for(const Operator& op, bool in_place = false);
// By its name in a file of the present format. Null if there is none.
std::shared_ptr<const Instruction> find_instruction(std::string_view name);

// The instruction for one node, which has these bodies.
std::shared_ptr<const Instruction> with_bodies(std::shared_ptr<const Instruction> instruction,
                                               Bodies bodies);

// Throws Mismatch unless the only element of x is this number. Without data, it does nothing.
void check_value(const Tensor& x, const Scalar& expected);

}  // namespace argand::graph::files
