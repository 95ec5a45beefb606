// The ways in which a reduction or a scan combines elements.
#pragma once

#include "argand/dtype.h"

namespace argand::plan {

enum class Reducer : uint8_t { sum, product, maximum, minimum };

// Sums and products run in the widest dtype of their kind.
constexpr DType accumulator_dtype(Reducer reducer, DType computed) {
  if (reducer == Reducer::maximum || reducer == Reducer::minimum) return computed;
  if (is_inexact(computed)) return is_complex(computed) ? DType::complex128 : DType::float64;
  return is_unsigned(computed) ? DType::uint64 : DType::int64;
}

}  // namespace argand::plan
