// The one mechanism that turns a run-time dtype into a type, and the type that each computes in.
#pragma once

#include <utility>

#include "argand/dtype.h"

namespace argand::detail {

template <DType D> using ElementType = std::tuple_element_t<static_cast<int>(D), ElementTypes>;

// In the order of promotion. Each is one bit, so that they form sets.
enum Kind : uint8_t { boolean_kind = 1, integer_kind = 2, floating_kind = 4, complex_kind = 8 };

constexpr Kind kind_of(DType dtype) {
  if (is_inexact(dtype)) return is_complex(dtype) ? complex_kind : floating_kind;
  return is_integer(dtype) ? integer_kind : boolean_kind;
}

// The dtype of a complex number's parts; any other dtype itself.
constexpr DType real_dtype(DType dtype) {
  switch (dtype) {
    case DType::complex32: return DType::float16;
    case DType::complex64: return DType::float32;
    case DType::complex128: return DType::float64;
    default: return dtype;
  }
}

// The smallest complex dtype that holds a floating dtype.
constexpr DType complex_dtype(DType dtype) {
  switch (real_dtype(dtype)) {
    case DType::float16: return DType::complex32;
    case DType::float64: return DType::complex128;
    default: return DType::complex64;
  }
}

// Kernels exist for these few dtypes only; the others are widened to them a block at a time.
constexpr DType compute_dtype(DType dtype) {
  if (dtype == DType::complex32) return DType::complex64;
  if (dtype == DType::boolean || itemsize(dtype) >= 4) return dtype;
  return is_integer(dtype) ? DType::int32 : DType::float32;
}

constexpr bool is_half_precision(DType dtype) {
  return is_inexact(dtype) && compute_dtype(dtype) != dtype;
}

// float64 or complex128, whichever is of the same kind as an inexact dtype.
constexpr DType widest_dtype(DType dtype) {
  return is_complex(dtype) ? DType::complex128 : DType::float64;
}

// The same facts about element types.
template <class T> using ComputeType = ElementType<compute_dtype(dtype_of<T>)>;
template <class T> using RealType = ElementType<real_dtype(dtype_of<T>)>;
template <class T> inline constexpr bool is_complex_type = is_complex(dtype_of<T>);
template <class T> inline constexpr bool is_compute_type = std::is_same_v<T, ComputeType<T>>;

// Calls visitor.operator()<T>() with the element type of `dtype`.
template <int Index = 0, class Visitor> decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  if constexpr (Index + 1 < dtype_count) {
    if (static_cast<int>(dtype) != Index)
      return visit_dtype<Index + 1>(dtype, std::forward<Visitor>(visitor));
  }
  return visitor.template operator()<std::tuple_element_t<Index, ElementTypes>>();
}

}  // namespace argand::detail
