#include "argand/dtype.h"

#include <algorithm>

#include "core/dtype_traits.h"
#include "core/fail.h"

namespace argand {
namespace {

constexpr std::string_view names[detail::dtype_count] = {
    "bool",   "int8",    "int16",    "int32",   "int64",   "uint8",     "uint16",    "uint32",
    "uint64", "float16", "bfloat16", "float32", "float64", "complex32", "complex64", "complex128"};

}  // namespace

std::string_view to_string(DType dtype) { return names[static_cast<int>(dtype)]; }

DType parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == std::end(names)) detail::fail<TypeError>("there is no dtype named '", name, "'");
  return static_cast<DType>(found - names);
}

DType promote_types(DType a, DType b) {
  if (a > b) std::swap(a, b);
  if (a == b || a == DType::boolean) return b;
  if (is_integer(a)) {
    if (is_inexact(b) || is_unsigned(a) == is_unsigned(b)) return b;
    if (b == DType::uint64) {
      detail::fail<TypeError>("no integer dtype holds both ", a,
                              " and uint64; cast one with astype");
    }
    constexpr int to_next_signed = int(DType::int16) - int(DType::uint8);
    return std::max(a, static_cast<DType>(int(b) + to_next_signed));
  }
  const DType low = std::min(detail::real_dtype(a), detail::real_dtype(b));
  DType real = std::max(detail::real_dtype(a), detail::real_dtype(b));
  if (low == DType::float16 && real == DType::bfloat16) real = DType::float32;
  return is_complex(b) ? detail::complex_dtype(real) : real;
}

}  // namespace argand
