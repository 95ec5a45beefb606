// The one mechanism that turns a run-time dtype into a type, and the type that each computes in.
#pragma once

#include <utility>

#include "argand/dtype.h"

namespace argand::detail {

// The dtype in a row of the table.
template <int Row> inline constexpr DType row_dtype = std::get<Row>(dtype_rows).dtype;

template <int Row = 0> constexpr int row_of(DType dtype) {
  if constexpr (Row + 1 < dtype_count) {
    if (dtype != row_dtype<Row>) return row_of<Row + 1>(dtype);
  }
  return Row;
}
template <DType D> using ElementType = RowElement<row_of(D)>;

constexpr Kind kind_of(DType dtype) { return properties(dtype).kind; }

// The dtype of a complex number's parts; any other dtype itself.
constexpr DType real_dtype(DType dtype) { return properties(dtype).real; }

// The complex dtype that holds a floating dtype. bcomplex32 appears only where it was given.
constexpr DType complex_dtype(DType dtype) { return properties(dtype).complex; }

// Kernels exist for these few dtypes only; the others are widened to them a block at a time.
constexpr DType compute_dtype(DType dtype) { return properties(dtype).compute; }

// For an inexact dtype: the distance from 1 to the next larger number.
constexpr double epsilon_of(DType dtype) {
  return 1 / static_cast<double>(uint64_t{1} << (properties(dtype).digits - 1));
}

// For an inexact dtype: its largest finite number, or that of its parts.
constexpr double largest_of(DType dtype) {
  double largest = 2 - epsilon_of(dtype) * (properties(dtype).lacks_infinity ? 2 : 1);
  for (int i = 0; i < properties(dtype).max_exponent; ++i) largest *= 2;
  return largest;
}

// Whether it is inexact, with parts of 8 or 16 bits.
constexpr bool is_low_precision(DType dtype) {
  return is_inexact(dtype) && compute_dtype(dtype) != dtype;
}

constexpr bool is_float8(DType dtype) { return is_floating_point(dtype) && itemsize(dtype) == 1; }

// float64 or complex128, whichever is of the same kind as an inexact dtype.
constexpr DType widest_dtype(DType dtype) {
  return is_complex(dtype) ? DType::complex128 : DType::float64;
}

// The same facts about element types.
template <class T> using ComputeType = ElementType<compute_dtype(dtype_of<T>)>;
template <class T> using RealType = ElementType<real_dtype(dtype_of<T>)>;
template <class T> inline constexpr bool is_complex_type = is_complex(dtype_of<T>);
template <class T> inline constexpr bool is_compute_type = std::is_same_v<T, ComputeType<T>>;
template <class T> inline constexpr bool is_float8_type = is_float8(dtype_of<T>);

// Calls visitor.operator()<T>() with the element type of `dtype`.
template <int Row = 0, class Visitor> decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  if constexpr (Row + 1 < dtype_count) {
    if (dtype != row_dtype<Row>) return visit_dtype<Row + 1>(dtype, std::forward<Visitor>(visitor));
  }
  return visitor.template operator()<RowElement<Row>>();
}

}  // namespace argand::detail
