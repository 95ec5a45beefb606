// Functions of two numbers for results of 16 bits or fewer. Those of src/math use float64 to be
// right to a float32's last bit. These are right to 16 bits in float32 alone, and leave unusual
// arguments to them.
#pragma once

#include "math/math.h"

namespace argand::gpu::kernels::narrow_math {

// It keeps the float64 code out of the caller.
template <class Function> ARGAND_RARE auto apart(Function function, float x, float y) {
  return function(x, y);
}
#define ARGAND_APART(name, x, y) apart([](float a, float b) { return math::name(a, b); }, x, y)

ARGAND_INLINE bool is_moderate(float x) { return math::within(x, 0x1p-100F, 0x1p100F); }

ARGAND_INLINE float pow(float x, float y) {
  if (!math::isfinite(x) || !math::isfinite(y)) [[unlikely]]
    return ARGAND_APART(pow, x, y);
  if (y == 0 || y == 1 || y == 2) return y == 0 ? 1 : y == 1 ? x : x * x;
  const float size = math::exp(y * math::log(math::abs(x)));
  if (math::round_even(y) != y) return x < 0 ? math::not_a_number<float>() : size;
  return math::round_even(y / 2) != y / 2 ? math::flip_sign(size, x) : size;
}

ARGAND_INLINE float pow_derivative(float x, float y) {
  const float power = pow(x, y - 1);
  if (x != 0 && !is_moderate(math::abs(power))) [[unlikely]]
    return ARGAND_APART(pow_derivative, x, y);
  return y == 0 ? 0 : y * power;
}

ARGAND_INLINE float xlogy(float x, float y) {
  return x == 0 && !math::isnan(y) ? 0 : x * math::log(y);
}

ARGAND_INLINE float logaddexp(float x, float y) {
  const float high = math::larger(x, y), term = math::exp(-math::abs(x - y)), sum = 1 + term;
  // The quotient makes up for the rounding of the sum.
  const float result = high + (sum == 1 ? term : math::log(sum) * (term / (sum - 1)));
  if (math::isfinite(result) && math::abs(result) * 64 >= -high) [[likely]]
    return result;
  return ARGAND_APART(logaddexp, x, y);
}

ARGAND_INLINE float hypot(float x, float y) {
  const float square = x * x + y * y;
  return is_moderate(square) || (x == 0 && y == 0) ? math::root(square) : ARGAND_APART(hypot, x, y);
}

ARGAND_INLINE float hypot_derivative(float x, float y) {
  const float square = x * x + y * y;
  return is_moderate(square) ? x / math::root(square) : ARGAND_APART(hypot_derivative, x, y);
}

ARGAND_INLINE float angle_derivative(float x, float y) {
  const float square = x * x + y * y;
  return is_moderate(square) ? x / square : ARGAND_APART(angle_derivative, x, y);
}

ARGAND_INLINE float atan2(float y, float x) {
  constexpr float pi = float(math::table::pi[0]);
  const float up = math::abs(y), across = math::abs(x);
  if (!is_moderate(up + across)) [[unlikely]]
    return ARGAND_APART(atan2, y, x);
  const float slope = math::smaller(up, across) / math::larger(up, across), square = slope * slope;
  float angle = math::fma(slope * square, math::polynomial(square, math::table::atan_rough), slope);
  if (up > across) angle = pi / 2 - angle;
  return math::copysign(math::signbit(x) ? pi - angle : angle, y);
}

ARGAND_INLINE math::Complex<float> polar(float modulus, float angle) {
  if (!math::isfinite(modulus) || !(math::abs(angle) < 0x1p15F)) [[unlikely]]
    return ARGAND_APART(polar, modulus, angle);
  constexpr float high = float(math::table::pi[0] / 2), low = float(math::table::pi[0] / 2 - high);
  const float turns = math::round_even(angle * (1 / high));
  const float rest = turns == 0 ? angle : math::fma(-turns, low, math::fma(-turns, high, angle));
  // Taylor's series, within an eighth of a turn.
  const float s = rest * rest;
  const float sin =
      rest * (1 + s * (-1.F / 6 + s * (1.F / 120 + s * (-1.F / 5040 + s * (1.F / 362880)))));
  const float cos = 1 + s * (-1.F / 2 + s * (1.F / 24 + s * (-1.F / 720 + s * (1.F / 40320))));
  const int quadrant = int(turns);
  const math::Complex<float> unit =
      quadrant & 1 ? math::Complex<float>{-sin, cos} : math::Complex<float>{cos, sin};
  return unit * (quadrant & 2 ? -modulus : modulus);
}

// The format is told by its bits, since even a comparison of doubles is slow.
ARGAND_INLINE float nextafter(float x, float y, double digits) {
  const auto is = [=](double known) { return math::to_bits(digits) == math::to_bits(known); };
  if (is(11) || is(8)) return is(11) ? math::nextafter(x, y, 11) : math::nextafter(x, y, 8);
  if (is(4) || is(3)) return is(4) ? math::nextafter(x, y, 4) : math::nextafter(x, y, 3);
  return math::nextafter(x, y);
}

#undef ARGAND_APART

}  // namespace argand::gpu::kernels::narrow_math
