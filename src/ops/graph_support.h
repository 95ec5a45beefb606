// What the operators in ops/graph.yaml share with the graphs that use them.
#pragma once

#include "argand/error.h"
#include "core/tensor_impl.h"
#include "plan/reducer.h"

namespace argand::ops {

// The values take a graph off the path on which it was traced.
struct Mismatch : RuntimeError {
  using RuntimeError::RuntimeError;
};

std::string_view name_of(plan::Reducer reducer);
plan::Reducer reducer_named(std::string_view name);

// Whether two numbers are the same, down to a zero's sign. NaN is the same as NaN.
bool is_same_number(const Scalar& a, const Scalar& b);

// A tensor of the shape, dtype and device of x with these strides: uninitialised, or a copy.
Tensor new_with_strides(const Tensor& x, const Shape& strides);
Tensor copy_with_strides(const Tensor& x, const Shape& strides);

}  // namespace argand::ops
