// What the schema says about an operator. The generator writes one Operator for each entry.
#pragma once

#include "core/dtype_traits.h"
#include "core/value.h"

namespace argand::plan {
class Term;
}
namespace argand::batching {
struct Call;
}

namespace argand::detail {

inline constexpr int max_parameters = 13;
inline constexpr int max_results = 4;

enum class ParameterType : uint8_t {
  // These three are promoted to one dtype, and may have gradients.
  tensor,
  operand,
  tensor_list,
  // Tensors of bool and of integers.
  condition,
  indices,
  // An integer, or a tensor of them.
  counts,
  scalar,
  integer,
  real,
  flag,
  // An integer for which int64's limits stand in for anything beyond them.
  offset,
  integer_list,
  sections,
  axis_pairs,
  // A real number or a text.
  order,
  // Integers or a text.
  padding,
  dtype,
  device,
  text,
  index,
};

struct Parameter {
  std::string_view name;
  ParameterType type;
  bool optional;
  // Null if the argument is required.
  Value (*default_value)();

  bool is_promoted() const { return type <= ParameterType::tensor_list; }
};

// The family of dtypes on which an operator has meaning; codegen/domains.py defines them.
struct Domain {
  // Sets of Kind.
  uint8_t computed;
  // Kinds that are first converted: to the default floating dtype, or else to bool.
  uint8_t converted;
  // Follows the dtype's name in the error for any other kind.
  std::string_view refusal;
};

// A pointwise result's dtype, given that of the operands.
enum class ResultRule : uint8_t { same, real, complex, boolean };

// How a composite's operands are prepared. With `wide` and `widest` its result is rounded back.
// With `each` they need no common dtype.
enum class Promotion : uint8_t { none, each, common, wide, widest };

// What mixed precision does with an operator's operands.
enum class CastPolicy : uint8_t { none, narrow, wide };

// With `jointly`, the operator is linear in all its differentiable operands at once. With `each`,
// it is a product of the required ones, plus any optional one.
enum class Linearity : uint8_t { no, jointly, each };

// A pointwise derivative: gets t or grad, then out, then the operands.
using Formula = plan::Term (*)(const plan::Term* terms, const double* attributes);

struct Derivative {
  int parameter;
  // Bit i is set if it reads the data of argument i, and of result i.
  uint32_t reads;
  uint32_t reads_results;
  // For a pointwise operator. If `holomorphic`, the tape conjugates before and after it.
  Formula formula;
  bool holomorphic;
  // For any other. It gets each result's gradient, and the results that it reads.
  Value (*backward)(Arguments arguments, std::span<const Tensor> grads,
                    std::span<const Tensor> results);
  // The formula takes a tangent to the result's, and not a gradient to the operand's.
  bool is_forward = false;
};

// Of several results, one that the loss does not use has no gradient.
inline std::optional<Tensor> gradient_if_any(std::span<const Tensor> grads, size_t result) {
  if (result >= grads.size() || !grads[result].defined()) return std::nullopt;
  return grads[result];
}

struct Operator {
  // As errors show it, and as the schema and graph files have it, with any underscore or namespace.
  std::string_view name;
  std::string_view full_name;
  int id = 0;
  std::span<const Parameter> parameters;
  const Domain* domain = nullptr;
  Promotion promotion = Promotion::common;
  CastPolicy cast_policy = CastPolicy::none;
  // It changes an argument in place.
  bool writes = false;
  // Its result is a view, so its in-place form changes the tensor's shape and not its elements.
  bool gives_view = false;
  // If a kernel writes, bit i is set for each argument i that it writes.
  uint32_t written_arguments = 0;
  // Its kernel raises no error and draws no random numbers, so it may run later or not at all.
  bool deferrable = false;
  // It takes float8 as it is. Otherwise it gets float32, and its kernel of a composite is not used.
  bool keeps_float8 = true;
  std::span<const Derivative> derivatives = {};
  Linearity linearity = Linearity::no;
  // It takes random numbers from the generator.
  bool draws = false;
  // How it runs under vmap. Without one, it is pointwise, a view, or goes by its definition.
  Value (*batch_rule)(batching::Call&) = nullptr;

  // An operator is pointwise, or has one of the three functions. Only a composite may have a second
  // one: the shape rule of the kernel that some backend has for it.

  // Gives a TensorSpec, a list of them for several results, or nothing if the kernel writes in
  // place.
  Value (*infer_meta)(Arguments) = nullptr;
  bool pointwise = false;
  ResultRule result = ResultRule::same;
  // An elementary or special function. A unary one computes narrow input in float64.
  bool costly = false;
  bool identity_on_real = false;
  // For a pointwise operator that is made of others. It gets neither a seed nor a result.
  Formula definition = nullptr;
  // Gives nothing if the strides allow no view; it is then taken of a contiguous copy.
  std::optional<Layout> (*view)(Arguments) = nullptr;
  Value (*composite)(Arguments) = nullptr;
};

}  // namespace argand::detail
