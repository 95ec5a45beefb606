// The sixteen element types, and how they combine.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "argand/value_types.h"

namespace argand {

enum class DType : uint8_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex32,
  complex64,
  complex128,
};

namespace detail {

// In the order of DType.
using ElementTypes =
    std::tuple<bool, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
               float16, bfloat16, float, double, complex32, complex64, complex128>;
inline constexpr int dtype_count = std::tuple_size_v<ElementTypes>;

template <class T, int Index = 0> constexpr DType find_dtype() {
  if constexpr (std::is_same_v<T, std::tuple_element_t<Index, ElementTypes>>) {
    return static_cast<DType>(Index);
  } else {
    return find_dtype<T, Index + 1>();
  }
}

inline constexpr uint8_t item_sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 4, 8, 16};

}  // namespace detail

template <class T> inline constexpr DType dtype_of = detail::find_dtype<std::remove_cv_t<T>>();

constexpr int64_t itemsize(DType dtype) { return detail::item_sizes[static_cast<int>(dtype)]; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::int8 && dtype <= DType::uint64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::uint64; }
constexpr bool is_floating_point(DType dtype) {
  return dtype >= DType::float16 && dtype <= DType::float64;
}
constexpr bool is_complex(DType dtype) { return dtype >= DType::complex32; }
constexpr bool is_inexact(DType dtype) { return dtype >= DType::float16; }

ARGAND_API std::string_view to_string(DType dtype);
// Throws TypeError for an unknown name.
ARGAND_API DType parse_dtype(std::string_view name);
// Throws TypeError for uint64 with a signed integer, which no dtype holds.
ARGAND_API DType promote_types(DType a, DType b);

}  // namespace argand
