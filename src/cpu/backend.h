// The two engines behind every pointwise operator and reduction on the CPU.
#pragma once

#include "core/registry.h"
#include "plan/reduction.h"

// Before a loop whose steps touch no common memory. Clang finds that out when the loop runs.
#ifdef __clang__
#define ARGAND_INDEPENDENT
#else
#define ARGAND_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace argand::cpu {

// Enough to fuse long chains, and few enough that a block of each stays in the L2 cache.
inline constexpr size_t most_operands = 96;
void prepare(plan::Program& program);
std::unique_ptr<detail::BoundProgram> bind_program(const plan::Program& program, const Tensor& out);

// `out` may have any strides, and the program's shape broadcasts to its shape.
void run_program(const detail::DeviceContext& context, const plan::Program& program,
                 const Tensor& out);
// A pointwise operator's result, without the cost of a program, where the call is small and its
// operands are contiguous and alike. Otherwise an undefined tensor. With `in_place` the result is
// the first argument, which no other may partly overlap.
Tensor apply_directly(const detail::Operator& op, detail::Arguments arguments, bool in_place);
// The program ends in a compute dtype. `out` is contiguous and has the accumulator's dtype.
void run_reduction(const detail::DeviceContext& context, const plan::Program& program,
                   const plan::Reduction& reduction, const Tensor& out);

// For kernels that want a dense input: x itself if it is contiguous and of that dtype.
Tensor dense(const detail::DeviceContext& context, const Tensor& x, DType dtype);

}  // namespace argand::cpu
