// Runs operators and programs on their device. Nothing here touches the tape. It shares the
// namespace of the composites, which are written with it.
#pragma once

#include "plan/reduction.h"

namespace argand::ops {

using detail::Arguments;
using detail::Operator;

struct PointwiseTypes {
  // The operands' common dtype, or a wider one where a plain number needs it.
  DType operands;
  DType result;
};
PointwiseTypes pointwise_types(const Operator& op, Arguments arguments);
// A pointwise operator's int, float or bool argument, as its function gets it.
double attribute_value(const detail::Value& value);
// Adds a call of a pointwise operator to the program. Its operands become inputs, unless there are
// `given` terms for them.
plan::Term add_call(plan::Program& program, const Operator& op, Arguments arguments,
                    DType operand_dtype, const plan::Term* given = nullptr);

// Writes the term into `out`, to whose shape the program broadcasts.
void run_into(plan::Program& program, const plan::Term& term, const Tensor& out);
Tensor run(plan::Program& program, const plan::Term& term, DType dtype);
// Reduces the term's values, and gives the totals in `shape` and rounded once to `dtype`.
Tensor run_reduction(plan::Program& program, const plan::Term& term,
                     const plan::Reduction& reduction, const Shape& shape, DType dtype);
// A contiguous copy.
Tensor copy_as(const Tensor& x, DType dtype);
// Broadcasts and casts. The two must not overlap.
void copy_into(const Tensor& out, const Tensor& x);

Tensor run_pointwise(const Operator& op, Arguments arguments);
// Writes a pointwise result to the first argument, if the call is small enough to need no program.
bool try_small_update(const Operator& op, Arguments arguments);
// Gives a tensor, or a list for several results. A kernel that writes in place gives the first
// argument that it writes.
detail::Value run_kernel(const Operator& op, Arguments arguments);

// Whether the arguments' backend has a kernel for this composite, and that kernel takes them.
bool kernel_accepts(const Operator& op, Arguments arguments);
// Cleared, this thread runs every composite by its definition. Tests compare the two ways.
inline constinit thread_local bool uses_kernels_of_composites = true;

}  // namespace argand::ops
