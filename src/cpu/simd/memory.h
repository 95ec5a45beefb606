// Moves `lanes` elements of any dtype between memory and the lane type that it computes in.
#pragma once

#include "core/dtype_traits.h"
#include "cpu/simd/vec.h"
#include "math/complex.h"
#include "math/half.h"

namespace argand::cpu::ARGAND_ISA {

template <class T> struct LaneOf {
  using type = Vec<T>;
};
template <> struct LaneOf<bool> {
  using type = Mask<4>;
};
template <class T> struct LaneOf<Complex<T>> {
  using type = math::Complex<Vec<T>>;
};
template <class T> using Lane = typename LaneOf<detail::ComputeType<T>>::type;

// Complex parts split faster when lanes may come out shuffled within the vector. That order is
// safe when every operand and the result are complex numbers of one size.
enum class LaneOrder : uint8_t { natural, fastest };

// One core reads far caches faster when asked ahead. A loop calls this for each `Bytes` that it
// reads; less than a line would ask too often.
template <size_t Bytes> ARGAND_PRIMITIVE void prefetch(const void* read, size_t distance = 2048) {
  ARGAND_UNROLL
  for (size_t line = 0; line < Bytes / 64; ++line)
    __builtin_prefetch(static_cast<const char*>(read) + distance + 64 * line);
}

template <class T> using Narrow = Register<T, lanes * sizeof(T)>;

template <class T> ARGAND_PRIMITIVE Vec<int32_t> load_narrow(const void* from) {
  ARGAND_EACH_PART(Vec<int32_t>, native::resize(native::load<Narrow<T>>(from), int32_t()));
}
template <class T> ARGAND_PRIMITIVE void store_narrow(void* to, Vec<int32_t> x) {
  native::store(to, native::resize(x.part[0], T()));
}

// Lane indices that split two registers of W lanes into even or odd elements, and merge them back,
// without leaving groups of G lanes.
template <int W, int G, int Odd> struct SplitPattern {
  constexpr int operator()(int i) const {
    const int within = 2 * (i % G) + Odd;
    return within / G * W + i / G * G + within % G;
  }
};
template <int W, int G, int High> struct MergePattern {
  constexpr int operator()(int i) const { return i % 2 * W + i / G * G + High * G / 2 + i % G / 2; }
};

template <LaneOrder Order, int Odd, class T>
ARGAND_PRIMITIVE Vec<T> split_pairs(Vec<T> a, Vec<T> b) {
  constexpr int width = lanes / Vec<T>::parts;
  using Pattern = SplitPattern<width, Order == LaneOrder::fastest ? 16 / sizeof(T) : width, Odd>;
  if constexpr (Vec<T>::parts == 1) {
    ARGAND_EACH_PART(Vec<T>, native::shuffle<width>(a.part[0], b.part[0], Pattern()));
  } else {
    ARGAND_EACH_PART(Vec<T>,
                     native::shuffle<width>((p ? b : a).part[0], (p ? b : a).part[1], Pattern()));
  }
}

template <LaneOrder Order, int High, class T>
ARGAND_PRIMITIVE Vec<T> merge_pairs(Vec<T> even, Vec<T> odd) {
  constexpr int width = lanes / Vec<T>::parts;
  constexpr int group = Order == LaneOrder::fastest ? 16 / sizeof(T) : width;
  if constexpr (Vec<T>::parts == 1) {
    ARGAND_EACH_PART(Vec<T>, native::shuffle<width>(even.part[0], odd.part[0],
                                                    MergePattern<width, group, High>()));
  } else {
    ARGAND_EACH_PART(Vec<T>, native::shuffle<width>(even.part[High], odd.part[High],
                                                    MergePattern<width, group, p>()));
  }
}

template <LaneOrder Order = LaneOrder::natural, class T>
ARGAND_PRIMITIVE Lane<T> load(const T* from) {
  if constexpr (detail::is_complex_type<T>) {
    const auto* parts = reinterpret_cast<const detail::RealType<T>*>(from);
    const auto low = load(parts);
    const auto high = load(parts + lanes);
    return {split_pairs<Order, 0>(low, high), split_pairs<Order, 1>(low, high)};
  } else if constexpr (std::is_same_v<T, bool>) {
    return load_narrow<uint8_t>(from) != 0;
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    ARGAND_EACH_PART(Lane<T>, (native::F32)native::load_high_halves(from, native::U32()));
  } else if constexpr (std::is_same_v<T, float16>) {
#ifdef ARGAND_NATIVE_FLOAT16
    ARGAND_EACH_PART(Lane<T>, native::from_float16(native::load<native::HalfU16>(from)));
#else
    return math::from_float16(bit_cast<uint32_t>(load_narrow<uint16_t>(from)));
#endif
  } else if constexpr (detail::is_float8_type<T>) {
#ifdef ARGAND_NATIVE_FLOAT16
    const native::HalfU16 bits = native::resize(native::load<Narrow<uint8_t>>(from), uint16_t());
    Lane<T> scaled;
    scaled.part[0] = native::from_float16(math::float8_as_float16<T::digits>(bits));
    return math::rescale_float8<T::digits>(scaled);
#else
    return math::from_float8<T::digits>(bit_cast<uint32_t>(load_narrow<uint8_t>(from)));
#endif
  } else if constexpr (sizeof(T) < 4) {
    return load_narrow<T>(from);
  } else {
    ARGAND_EACH_PART(Lane<T>, native::load<Register<T>>(from + p * lanes / 2));
  }
}

// Floats round to nearest even, and integers wrap.
template <LaneOrder Order = LaneOrder::natural, class T>
ARGAND_PRIMITIVE void store(T* to, Lane<T> x) {
  if constexpr (detail::is_complex_type<T>) {
    auto* parts = reinterpret_cast<detail::RealType<T>*>(to);
    store(parts, merge_pairs<Order, 0>(x.re, x.im));
    store(parts + lanes, merge_pairs<Order, 1>(x.re, x.im));
  } else if constexpr (std::is_same_v<T, bool>) {
    native::store_mask(to, x.part[0]);
  } else if constexpr (std::is_same_v<T, bfloat16>) {
    native::store_high_halves(to, math::round_to_bfloat16(x).part[0]);
  } else if constexpr (std::is_same_v<T, float16>) {
#ifdef ARGAND_NATIVE_FLOAT16
    native::store(to, native::to_float16(x.part[0]));
#else
    store_narrow<uint16_t>(to, bit_cast<int32_t>(math::to_float16(x)));
#endif
  } else if constexpr (detail::is_float8_type<T>) {
    store_narrow<uint8_t>(to, bit_cast<int32_t>(math::to_float8<T::digits>(x)));
  } else if constexpr (sizeof(T) < 4) {
    store_narrow<std::make_unsigned_t<T>>(to, x);
  } else {
    native::store(to, x.part[0]);
    if constexpr (sizeof(T) == 8) native::store(to + lanes / 2, x.part[1]);
  }
}

// Two vectors, one after the other. Rounding to bfloat16 takes half as long on both at once.
template <class T> ARGAND_PRIMITIVE void store_two(T* to, Lane<T> first, Lane<T> second) {
#ifdef ARGAND_NATIVE_BFLOAT16_PAIRS
  if constexpr (std::is_same_v<T, bfloat16>) {
    if (native::store_bfloat16_pair(to, first.part[0], second.part[0])) [[likely]]
      return;
  }
#endif
  store(to, first);
  store(to + lanes, second);
}

}  // namespace argand::cpu::ARGAND_ISA
