// Operations on one register that the compiler's vector extensions lack, for any processor.
// native.h adds overloads where the instruction set has something better.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#if defined(__SSE2__)
// GCC 12 warns about the operands that its own AVX-512 intrinsics leave undefined.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#include "math/lane.h"

// The build sets ARGAND_ISA to the namespace of the instruction set being compiled. Setting
// ARGAND_REGISTER_BYTES runs a wider set's code on the portable templates, for testing.
#ifndef ARGAND_REGISTER_BYTES
#if defined(__AVX512F__)
#define ARGAND_REGISTER_BYTES 64
#elif defined(__AVX2__)
#define ARGAND_REGISTER_BYTES 32
#else
#define ARGAND_REGISTER_BYTES 16
#endif
#endif

#define ARGAND_LAMBDA __attribute__((always_inline))

namespace argand::cpu::ARGAND_ISA {

inline constexpr int register_bytes = ARGAND_REGISTER_BYTES;
#if ARGAND_REGISTER_BYTES == 64 || defined(__aarch64__)
inline constexpr int register_count = 32;
#else
inline constexpr int register_count = 16;
#endif
#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
inline constexpr bool has_fma = true;
#else
inline constexpr bool has_fma = false;
#endif

template <class T, int Bytes> struct RegisterOf {
  typedef T type __attribute__((vector_size(Bytes)));  // NOLINT(modernize-use-using): GCC needs it
};
template <class T, int Bytes = register_bytes> using Register = typename RegisterOf<T, Bytes>::type;

namespace native {

template <class R> inline constexpr int width = sizeof(R) / sizeof(R{}[0]);
template <class R> using ElementOf = std::decay_t<decltype(R{}[0])>;

template <class R> ARGAND_PRIMITIVE R load(const void* from) {
  R result;
  std::memcpy(&result, from, sizeof result);
  return result;
}
template <class R> ARGAND_PRIMITIVE void store(void* to, R value) {
  std::memcpy(to, &value, sizeof value);
}
// Subtracting zero keeps the sign of a zero, and folds away.
template <class R> ARGAND_PRIMITIVE R splat(ElementOf<R> value) { return value - R{}; }

template <class Pattern, class R, int... I>
ARGAND_PRIMITIVE auto shuffle_by(R a, R b, std::integer_sequence<int, I...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (std::integral_constant<int, Pattern()(I)>::value)...);
}
// Lane i of the result is lane pattern(i) of a followed by b.
template <int Count, class R, class Pattern>
ARGAND_PRIMITIVE auto shuffle(R a, R b, Pattern /*pattern*/) {
  return shuffle_by<Pattern>(a, b, std::make_integer_sequence<int, Count>());
}
template <int Which, class R> ARGAND_PRIMITIVE auto half(R x) {
  return shuffle<width<R> / 2>(x, x, [](int i) { return Which * width<R> / 2 + i; });
}
template <class R> ARGAND_PRIMITIVE auto join(R low, R high) {
  return shuffle<width<R> * 2>(low, high, [](int i) { return i; });
}

template <class R, class F> ARGAND_PRIMITIVE R each(F lane) {
  R result{};
  for (int i = 0; i < width<R>; ++i) result[i] = lane(i);
  return result;
}

template <class R> ARGAND_OUTLINE R fma(R a, R b, R c) {
  return each<R>([&](int i) { return math::fma(a[i], b[i], c[i]); });
}
template <class R> ARGAND_OUTLINE R root(R x) {
  return each<R>([&](int i) { return math::root(x[i]); });
}
template <class R> ARGAND_OUTLINE R round_even(R x) {
  return each<R>([&](int i) { return math::round_even(x[i]); });
}
template <class R> ARGAND_OUTLINE R round_down(R x) {
  return each<R>([&](int i) { return math::round_down(x[i]); });
}
// Bit i is set where lane i of the mask is.
template <class R> ARGAND_PRIMITIVE unsigned mask_bits(R mask) {
  unsigned bits = 0;
  for (int i = 0; i < width<R>; ++i) bits |= unsigned(mask[i] != 0) << i;
  return bits;
}
template <class R> ARGAND_PRIMITIVE R smaller(R a, R b) { return a < b ? a : b; }
template <class R> ARGAND_PRIMITIVE R larger(R a, R b) { return a > b ? a : b; }
template <class R> ARGAND_PRIMITIVE R multiply_low_halves(R a, R b) {
  return (a & 0xffffffffU) * (b & 0xffffffffU);
}
// Converts each lane; the tag gives the element type to convert to.
template <class R, class To> ARGAND_PRIMITIVE auto resize(R x, To /*tag*/) {
  return __builtin_convertvector(x, Register<To, width<R> * sizeof(To)>);
}
// Between 16-bit values in memory and the high halves of 32-bit lanes.
template <class R> ARGAND_PRIMITIVE R load_high_halves(const void* from, R /*tag*/) {
  return resize(load<Register<uint16_t, sizeof(R) / 2>>(from), uint32_t()) << 16;
}
template <class R> ARGAND_PRIMITIVE void store_high_halves(void* to, R x) {
  store(to, resize(x >> 16, uint16_t()));
}

enum class Comparison : uint8_t { equal, unequal, less, at_most };
template <Comparison C, class R> ARGAND_PRIMITIVE auto compare(R a, R b) {
  using Mask = Register<std::conditional_t<sizeof(a[0]) == 8, int64_t, int32_t>>;
  if constexpr (C == Comparison::equal) return (Mask)(a == b);
  if constexpr (C == Comparison::unequal) return (Mask)(a != b);
  if constexpr (C == Comparison::less) return (Mask)(a < b);
  if constexpr (C == Comparison::at_most) return (Mask)(a <= b);
}
template <class M, class R> ARGAND_PRIMITIVE R select(M mask, R yes, R no) {
#if defined(__AVX2__)
  return mask < 0 ? yes : no;
#else
  return (R)((mask & (M)yes) | (~mask & (M)no));
#endif
}

using F32 = Register<float>;
using F64 = Register<double>;
using I32 = Register<int32_t>;
using I64 = Register<int64_t>;
using U32 = Register<uint32_t>;
using U64 = Register<uint64_t>;
using HalfF32 = Register<float, register_bytes / 2>;
using HalfI32 = Register<int32_t, register_bytes / 2>;
using HalfU16 = Register<uint16_t, register_bytes / 2>;

}  // namespace native
}  // namespace argand::cpu::ARGAND_ISA
