// The two engines behind every pointwise operator and reduction on a GPU, and what the other
// kernels share.
#pragma once

#include "core/registry.h"
#include "gpu/launch.h"

namespace argand::gpu {

// These two have the contracts of the CPU's.
void run_program(const detail::DeviceContext& context, const plan::Program& program,
                 const Tensor& out);
void run_reduction(const detail::DeviceContext& context, const plan::Program& program,
                   const plan::Reduction& reduction, const Tensor& out);

// These take any strides. x broadcasts to `out`, and is cast to its dtype.
void copy_into(const Tensor& out, const Tensor& x);
// Makes that copy, between tensors of one dtype, if they are dense along different long axes.
bool try_transposing(const Tensor& out, const Tensor& x);
void fill(const Tensor& out, const Scalar& value);
// x itself if it is contiguous and of that dtype.
Tensor dense(const Tensor& x, DType dtype);
// A view with these strides, `offset` bytes into x, that needs only x's header.
Tensor view_of(const Tensor& x, const Shape& shape, const Shape& strides, int64_t offset = 0);

// Running totals along one axis, into the contiguous `out`.
void scan(plan::Reducer reducer, const Tensor& x, int64_t axis, const Tensor& out);

}  // namespace argand::gpu
