// How the views of instructions that run over the same elements relate to one another.
#pragma once

#include "executor/record.h"

namespace argand::executor {

// Whether the view has one element for each of the `count` that are run over, in row-major order.
// Its shape then does not matter, so a reshape keeps no instructions apart.
inline bool is_flat(const Tensor& view, int64_t count) {
  return view.is_contiguous() && view.size() == count;
}

// Whether the two reach the same element at each step. What one writes, the other can then take
// straight from the step that computes it.
inline bool are_in_step(const Tensor& a, const Tensor& b, int64_t count) {
  if (&buffer_of(a) != &buffer_of(b) || a.header().offset != b.header().offset ||
      a.dtype() != b.dtype())
    return false;
  return (is_flat(a, count) && is_flat(b, count)) ||
         (a.shape() == b.shape() && a.strides() == b.strides());
}

enum class Part : uint8_t { none, real, imaginary };

// Which part of the complex numbers in `whole` the view reaches at each step, if either.
inline Part part_of(const Tensor& view, const Tensor& whole, int64_t count) {
  const DType dtype = whole.dtype();
  if (&buffer_of(view) != &buffer_of(whole) || !is_complex(dtype) ||
      view.dtype() != detail::real_dtype(dtype) || view.size() != count)
    return Part::none;
  const bool flat = is_flat(whole, count);
  if (!flat && view.shape() != whole.shape()) return Part::none;
  const Shape strides = flat ? detail::contiguous_strides(view.shape()) : whole.strides();
  for (int64_t axis = 0; axis < view.ndim(); ++axis) {
    if (view.shape()[axis] > 1 && view.strides()[axis] != 2 * strides[axis]) return Part::none;
  }
  const int64_t distance = view.header().offset - whole.header().offset;
  if (distance == 0) return Part::real;
  return distance == itemsize(view.dtype()) ? Part::imaginary : Part::none;
}

// Whether the view is all of its buffer, in row-major order.
inline bool is_whole_buffer(const Tensor& view) {
  return view.is_contiguous() && view.header().offset == 0 &&
         view.size() * itemsize(view.dtype()) == buffer_of(view).bytes;
}

// Below this size the allocator is cheap, and the memory that a buffer holds does not matter.
inline constexpr int64_t large_buffer_bytes = 32768;

}  // namespace argand::executor
