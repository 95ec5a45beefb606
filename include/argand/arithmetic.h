// C++ operators on tensors.
#pragma once

#include "argand/ops.h"

namespace argand {

namespace detail {
// Keeps these operators away from sums of plain numbers, such as two float16 values.
template <class A, class B>
concept TensorOperands = (std::same_as<A, Tensor> || std::same_as<B, Tensor>) &&
                         std::convertible_to<A, Operand> && std::convertible_to<B, Operand>;
}  // namespace detail

template <class A, detail::TensorOperands<A> B> Tensor operator+(const A& a, const B& b) {
  return add(a, b);
}
template <class A, detail::TensorOperands<A> B> Tensor operator-(const A& a, const B& b) {
  return subtract(a, b);
}
template <class A, detail::TensorOperands<A> B> Tensor operator*(const A& a, const B& b) {
  return multiply(a, b);
}
template <class A, detail::TensorOperands<A> B> Tensor operator/(const A& a, const B& b) {
  return divide(a, b);
}
inline Tensor operator-(const Tensor& a) { return negative(a); }

}  // namespace argand
