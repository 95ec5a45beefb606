#include "argand/value_types.h"

#include "math/half.h"

namespace argand {

float16::float16(double value)
    : bits(static_cast<uint16_t>(math::to_float16(math::narrow_to_odd(value)))) {}
float16::operator float() const { return math::from_float16(uint32_t{bits}); }

bfloat16::bfloat16(double value)
    : bits(static_cast<uint16_t>(math::to_bfloat16(math::narrow_to_odd(value)))) {}
bfloat16::operator float() const { return math::from_bfloat16(uint32_t{bits}); }

template <int Digits> Float8<Digits>::Float8(double value)
    : bits(static_cast<uint8_t>(math::to_float8<Digits>(math::narrow_to_odd(value)))) {}
template <int Digits> Float8<Digits>::operator float() const {
  return math::from_float8<Digits>(uint32_t{bits});
}
template struct Float8<4>;
template struct Float8<3>;

}  // namespace argand
