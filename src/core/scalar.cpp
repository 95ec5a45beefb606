#include "argand/scalar.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "core/dtype_traits.h"
#include "core/float_mode.h"
#include "math/convert.h"

namespace argand {

void Scalar::write(DType dtype, void* element) const {
  const detail::StandardFloatMode standard;
  const auto convert = [&]<class T>(double value) -> T {
    if (is_inexact(dtype_) || huge_) {
      if constexpr (std::is_integral_v<T>) {
        using Limits = std::numeric_limits<T>;
        if (std::isnan(value)) return 0;
        if (value <= double(Limits::min())) return Limits::min();
        if (value >= double(Limits::max())) return Limits::max();
      }
      return T(value);
    }
    const auto from_integer = [](auto integer) {
      if constexpr (std::is_arithmetic_v<T>) {
        return T(integer);
      } else {
        return T(math::integer_to_odd_double(integer));
      }
    };
    return is_unsigned(dtype_) ? from_integer(uint64_t(integer_)) : from_integer(integer_);
  };
  detail::visit_dtype(dtype, [&]<class T>() {
    T result;
    if constexpr (std::is_same_v<T, bool>) {
      result = value_.re != 0 || value_.im != 0;
    } else if constexpr (detail::is_complex_type<T>) {
      using Part = detail::RealType<T>;
      result = {convert.template operator()<Part>(value_.re), Part(value_.im)};
    } else {
      result = convert.template operator()<T>(value_.re);
    }
    std::memcpy(element, &result, sizeof result);
  });
}

Scalar Scalar::read(DType dtype, const void* element) {
  // Foreign memory may hold any non-zero byte for true.
  if (dtype == DType::boolean) return *static_cast<const uint8_t*>(element) != 0;
  const detail::StandardFloatMode standard;
  return detail::visit_dtype(dtype,
                             [&]<class T>() { return Scalar(*static_cast<const T*>(element)); });
}

}  // namespace argand
