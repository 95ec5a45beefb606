// Batched tensors below the tape. A view of one is an ordinary view of its storage, and a program
// runs once, with an axis for the samples in front. So neither needs a rule of its own.
#pragma once

#include "core/levels.h"
#include "plan/reduction.h"

namespace argand::executor {

// The shape with one more size in front.
Shape with_leading(int64_t size, const Shape& shape);

// Whether the first axis is the outermost in memory, and there are no gaps.
bool suits_a_batch(const Tensor& samples);
// The tensor that stands for each of the samples, which must suit a batch. It is off the tape.
Tensor as_batched(const Tensor& samples, const std::shared_ptr<detail::Level>& level);

// Where a batched tensor lies in its batch's samples.
detail::Layout layout_in_samples(const Tensor& x);
// Its values for all samples, off the tape.
Tensor sample_data(const Tensor& x);
// The same through every level, so the result is not batched. Any other tensor gives itself.
Tensor every_sample(const Tensor& x);

// Before a write of batched values to x: gives its storage, and so all its views, a copy for each
// sample. Throws if x comes from outside the level.
void give_batch(const Tensor& x, const detail::ActiveLevel& active, bool keeps_values);

// These run a finished program that reads or writes a batched tensor.
void run_batched_into(const plan::Program& program, const Tensor& out);
Tensor run_batched(const plan::Program& program, const plan::Reduction* reduction,
                   const Shape& shape, DType dtype);

}  // namespace argand::executor
