// The element types, and how they combine.
#pragma once

#include <array>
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
  bcomplex32,
  float8_e4m3fn,
  float8_e5m2,
};

namespace detail {

// In the order of promotion. Each is one bit, so that they form sets.
enum Kind : uint8_t { boolean_kind = 1, integer_kind = 2, floating_kind = 4, complex_kind = 8 };

struct DTypeProperties {
  DType dtype;
  std::string_view name;
  Kind kind;
  bool is_signed;
  // The binary digits of an integer without its sign, or of a significand, and the exponent of the
  // largest power of two. A complex dtype has those of its parts. All limits follow from the two.
  uint8_t digits;
  int16_t max_exponent;
  // The dtype of a complex number's parts, the complex dtype that a real one becomes beside a
  // complex number, and the dtype to which kernels widen the elements.
  DType real, complex, compute;
  // A floating format without infinities has numbers in their place, and one pattern for NaN.
  bool lacks_infinity = false;
  // Filled in from the element type.
  uint8_t size = 0;
};

template <class T> struct DTypeRow : DTypeProperties {
  using Element = T;
  constexpr explicit DTypeRow(DTypeProperties row) : DTypeProperties(row) { size = sizeof(T); }
};

// The one table of dtypes, with a row for each member of DType. Python reads it too.
// clang-format off
inline constexpr std::tuple dtype_rows{
  //       element         dtype                 name             kind           signed digits exponent  real                  complex            compute
  DTypeRow<bool>(         {DType::boolean,       "bool",          boolean_kind,  false, 1,     0,        DType::boolean,       DType::complex64,  DType::boolean}),
  DTypeRow<int8_t>(       {DType::int8,          "int8",          integer_kind,  true,  7,     0,        DType::int8,          DType::complex64,  DType::int32}),
  DTypeRow<int16_t>(      {DType::int16,         "int16",         integer_kind,  true,  15,    0,        DType::int16,         DType::complex64,  DType::int32}),
  DTypeRow<int32_t>(      {DType::int32,         "int32",         integer_kind,  true,  31,    0,        DType::int32,         DType::complex64,  DType::int32}),
  DTypeRow<int64_t>(      {DType::int64,         "int64",         integer_kind,  true,  63,    0,        DType::int64,         DType::complex64,  DType::int64}),
  DTypeRow<uint8_t>(      {DType::uint8,         "uint8",         integer_kind,  false, 8,     0,        DType::uint8,         DType::complex64,  DType::int32}),
  DTypeRow<uint16_t>(     {DType::uint16,        "uint16",        integer_kind,  false, 16,    0,        DType::uint16,        DType::complex64,  DType::int32}),
  DTypeRow<uint32_t>(     {DType::uint32,        "uint32",        integer_kind,  false, 32,    0,        DType::uint32,        DType::complex64,  DType::uint32}),
  DTypeRow<uint64_t>(     {DType::uint64,        "uint64",        integer_kind,  false, 64,    0,        DType::uint64,        DType::complex64,  DType::uint64}),
  DTypeRow<float16>(      {DType::float16,       "float16",       floating_kind, true,  11,    15,       DType::float16,       DType::complex32,  DType::float32}),
  DTypeRow<bfloat16>(     {DType::bfloat16,      "bfloat16",      floating_kind, true,  8,     127,      DType::bfloat16,      DType::complex64,  DType::float32}),
  DTypeRow<float>(        {DType::float32,       "float32",       floating_kind, true,  24,    127,      DType::float32,       DType::complex64,  DType::float32}),
  DTypeRow<double>(       {DType::float64,       "float64",       floating_kind, true,  53,    1023,     DType::float64,       DType::complex128, DType::float64}),
  DTypeRow<complex32>(    {DType::complex32,     "complex32",     complex_kind,  true,  11,    15,       DType::float16,       DType::complex32,  DType::complex64}),
  DTypeRow<complex64>(    {DType::complex64,     "complex64",     complex_kind,  true,  24,    127,      DType::float32,       DType::complex64,  DType::complex64}),
  DTypeRow<complex128>(   {DType::complex128,    "complex128",    complex_kind,  true,  53,    1023,     DType::float64,       DType::complex128, DType::complex128}),
  DTypeRow<bcomplex32>(   {DType::bcomplex32,    "bcomplex32",    complex_kind,  true,  8,     127,      DType::bfloat16,      DType::bcomplex32, DType::complex64}),
  DTypeRow<float8_e4m3fn>({DType::float8_e4m3fn, "float8_e4m3fn", floating_kind, true,  4,     8,        DType::float8_e4m3fn, DType::complex32,  DType::float32, true}),
  DTypeRow<float8_e5m2>(  {DType::float8_e5m2,   "float8_e5m2",   floating_kind, true,  3,     15,       DType::float8_e5m2,   DType::complex32,  DType::float32}),
};
// clang-format on

inline constexpr int dtype_count = std::tuple_size_v<decltype(dtype_rows)>;
template <int Row> using RowElement =
    typename std::tuple_element_t<Row, decltype(dtype_rows)>::Element;

// The rows, indexed by DType.
inline constexpr auto dtype_table = std::apply(
    [](const auto&... rows) {
      std::array<DTypeProperties, dtype_count> table{rows...};
      ((table[static_cast<size_t>(rows.dtype)] = rows), ...);
      return table;
    },
    dtype_rows);

constexpr const DTypeProperties& properties(DType dtype) {
  return dtype_table[static_cast<size_t>(dtype)];
}

template <class T, int Row = 0> constexpr DType find_dtype() {
  if constexpr (std::is_same_v<T, RowElement<Row>>) {
    return std::get<Row>(dtype_rows).dtype;
  } else {
    return find_dtype<T, Row + 1>();
  }
}

}  // namespace detail

template <class T> inline constexpr DType dtype_of = detail::find_dtype<std::remove_cv_t<T>>();

constexpr int64_t itemsize(DType dtype) { return detail::properties(dtype).size; }
constexpr bool is_integer(DType dtype) {
  return detail::properties(dtype).kind == detail::integer_kind;
}
constexpr bool is_unsigned(DType dtype) {
  return is_integer(dtype) && !detail::properties(dtype).is_signed;
}
constexpr bool is_floating_point(DType dtype) {
  return detail::properties(dtype).kind == detail::floating_kind;
}
constexpr bool is_complex(DType dtype) {
  return detail::properties(dtype).kind == detail::complex_kind;
}
constexpr bool is_inexact(DType dtype) { return is_floating_point(dtype) || is_complex(dtype); }

ARGAND_API std::string_view to_string(DType dtype);
// Throws TypeError for an unknown name.
ARGAND_API DType parse_dtype(std::string_view name);
// Throws TypeError for uint64 with a signed integer, which no dtype holds.
ARGAND_API DType promote_types(DType a, DType b);

}  // namespace argand
