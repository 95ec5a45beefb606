// Vec<T>, the CPU's lane type for src/math. Every Vec has the same number of lanes, so a float
// vector is one register and a double vector two, and either converts to the other.
#pragma once

#include <type_traits>

#include "cpu/simd/native.h"

namespace argand::cpu::ARGAND_ISA {

inline constexpr int lanes = register_bytes / 4;

// Builds a one- or two-register value from an expression in the register index `p`.
#define ARGAND_EACH_PART(Result, expression) \
  Result result;                             \
  {                                          \
    constexpr int p = 0;                     \
    result.part[p] = (expression);           \
  }                                          \
  if constexpr (Result::parts == 2) {        \
    constexpr int p = Result::parts - 1;     \
    result.part[p] = (expression);           \
  }                                          \
  return result

// The result of comparing lanes of `Bytes` bytes. Mask<4> is also the lane type of bool.
template <int Bytes> struct Mask {
  static constexpr int parts = Bytes / 4;
  using Compared = Register<std::conditional_t<Bytes == 8, double, float>>;
  using Native = decltype(native::compare<native::Comparison::equal>(Compared{}, Compared{}));
  Native part[parts];

  Mask() = default;
  ARGAND_PRIMITIVE explicit Mask(bool value) {
    part[0] = Native{} - int(value);
    if constexpr (parts == 2) part[1] = part[0];
  }

  friend ARGAND_PRIMITIVE Mask operator&(Mask a, Mask b) {
    ARGAND_EACH_PART(Mask, a.part[p] & b.part[p]);
  }
  friend ARGAND_PRIMITIVE Mask operator|(Mask a, Mask b) {
    ARGAND_EACH_PART(Mask, a.part[p] | b.part[p]);
  }
  friend ARGAND_PRIMITIVE Mask operator^(Mask a, Mask b) {
    ARGAND_EACH_PART(Mask, a.part[p] ^ b.part[p]);
  }
  friend ARGAND_PRIMITIVE Mask operator!(Mask a) { ARGAND_EACH_PART(Mask, ~a.part[p]); }
  friend ARGAND_PRIMITIVE Mask operator==(Mask a, Mask b) { return !(a ^ b); }
  friend ARGAND_PRIMITIVE Mask operator!=(Mask a, Mask b) { return a ^ b; }
  friend ARGAND_PRIMITIVE Mask operator<(Mask a, Mask b) { return (!a) & b; }
  friend ARGAND_PRIMITIVE Mask operator>(Mask a, Mask b) { return b < a; }
  friend ARGAND_PRIMITIVE Mask operator<=(Mask a, Mask b) { return (!a) | b; }
  friend ARGAND_PRIMITIVE Mask operator>=(Mask a, Mask b) { return b <= a; }
  friend ARGAND_PRIMITIVE Mask select(Mask mask, Mask yes, Mask no) {
    return (mask & yes) | ((!mask) & no);
  }
  friend ARGAND_PRIMITIVE bool any(Mask a) {
    return native::mask_bits(Native(a.part[0] | a.part[parts - 1])) != 0;
  }
  friend ARGAND_PRIMITIVE bool all(Mask a) {
    return native::mask_bits(Native(a.part[0] & a.part[parts - 1])) == (1U << (lanes / parts)) - 1;
  }
  // Bit i is set where lane i is.
  friend ARGAND_PRIMITIVE unsigned mask_bits(Mask a) {
    return native::mask_bits(a.part[0]) | native::mask_bits(a.part[parts - 1])
                                              << (lanes - lanes / parts);
  }
};

template <int To, int From> ARGAND_PRIMITIVE Mask<To> resize_mask(Mask<From> mask) {
  if constexpr (To == From) {
    return mask;
  } else if constexpr (To == 8) {
    ARGAND_EACH_PART(Mask<To>, native::widen_mask<p>(mask.part[0]));
  } else {
    ARGAND_EACH_PART(Mask<To>, native::narrow_masks(mask.part[0], mask.part[1]));
  }
}

template <class T> struct Vec {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8);
  static constexpr int parts = sizeof(T) / 4;
  using Native = Register<T>;
  using M = Mask<sizeof(T)>;
  Native part[parts];

  Vec() = default;
#if defined(__AVX__) && !defined(__clang__)
  // GCC copies a trivial struct in 16-byte pieces, and a load of the whole register then stalls.
  ARGAND_PRIMITIVE Vec(const Vec& other) { *this = other; }
  ARGAND_PRIMITIVE Vec& operator=(const Vec& other) {
    part[0] = other.part[0];
    if constexpr (parts == 2) part[1] = other.part[1];
    return *this;
  }
#endif
  // Implicit only from constants that would not change the arithmetic of a scalar lane.
  template <class S>
    requires std::is_arithmetic_v<S>
  ARGAND_PRIMITIVE explicit(!std::is_same_v<S, T> && !std::is_same_v<S, int>) Vec(S value) {
    part[0] = native::splat<Native>(static_cast<T>(value));
    if constexpr (parts == 2) part[1] = part[0];
  }

  ARGAND_PRIMITIVE T operator[](int lane) const {
    return part[lane / (lanes / parts)][lane % (lanes / parts)];
  }

#define ARGAND_ARITHMETIC(op)                             \
  friend ARGAND_PRIMITIVE Vec operator op(Vec a, Vec b) { \
    ARGAND_EACH_PART(Vec, a.part[p] op b.part[p]);        \
  }                                                       \
  friend ARGAND_PRIMITIVE Vec& operator op## = (Vec & a, Vec b) { return a = a op b; }
#define ARGAND_COMPARISON(op, test, left, right)                                                  \
  friend ARGAND_PRIMITIVE M operator op(Vec a, Vec b) {                                           \
    ARGAND_EACH_PART(M,                                                                           \
                     native::compare<native::Comparison::test>((left).part[p], (right).part[p])); \
  }
  // clang-format off
  ARGAND_ARITHMETIC(+) ARGAND_ARITHMETIC(-) ARGAND_ARITHMETIC(*) ARGAND_ARITHMETIC(/)
  ARGAND_ARITHMETIC(&) ARGAND_ARITHMETIC(|) ARGAND_ARITHMETIC(^)
  ARGAND_ARITHMETIC(<<) ARGAND_ARITHMETIC(>>)
  ARGAND_COMPARISON(==, equal, a, b) ARGAND_COMPARISON(!=, unequal, a, b)
  ARGAND_COMPARISON(<, less, a, b) ARGAND_COMPARISON(<=, at_most, a, b)
  ARGAND_COMPARISON(>, less, b, a) ARGAND_COMPARISON(>=, at_most, b, a)
  // clang-format on
#undef ARGAND_ARITHMETIC
#undef ARGAND_COMPARISON

                      friend ARGAND_PRIMITIVE Vec operator-(Vec a) {
    ARGAND_EACH_PART(Vec, -a.part[p]);
  }
  friend ARGAND_PRIMITIVE Vec operator~(Vec a) { ARGAND_EACH_PART(Vec, ~a.part[p]); }
  friend ARGAND_PRIMITIVE Vec operator<<(Vec a, int count) {
    ARGAND_EACH_PART(Vec, a.part[p] << count);
  }
  friend ARGAND_PRIMITIVE Vec operator>>(Vec a, int count) {
    ARGAND_EACH_PART(Vec, a.part[p] >> count);
  }

  friend ARGAND_PRIMITIVE Vec fma(Vec a, Vec b, Vec c) {
    ARGAND_EACH_PART(Vec, native::fma(a.part[p], b.part[p], c.part[p]));
  }
  friend ARGAND_PRIMITIVE Vec root(Vec a) { ARGAND_EACH_PART(Vec, native::root(a.part[p])); }
  friend ARGAND_PRIMITIVE Vec round_even(Vec a) {
    ARGAND_EACH_PART(Vec, native::round_even(a.part[p]));
  }
  friend ARGAND_PRIMITIVE Vec round_down(Vec a) {
    ARGAND_EACH_PART(Vec, native::round_down(a.part[p]));
  }
  friend ARGAND_PRIMITIVE Vec smaller(Vec a, Vec b) {
    ARGAND_EACH_PART(Vec, native::smaller(a.part[p], b.part[p]));
  }
  friend ARGAND_PRIMITIVE Vec larger(Vec a, Vec b) {
    ARGAND_EACH_PART(Vec, native::larger(a.part[p], b.part[p]));
  }
  friend ARGAND_PRIMITIVE Vec multiply_low_halves(Vec a, Vec b) {
    ARGAND_EACH_PART(Vec, native::multiply_low_halves(a.part[p], b.part[p]));
  }
};

template <int Bytes, class T>
ARGAND_PRIMITIVE Vec<T> select(Mask<Bytes> mask, Vec<T> yes, Vec<T> no) {
  const auto fitted = resize_mask<sizeof(T)>(mask);
  ARGAND_EACH_PART(Vec<T>, native::select(fitted.part[p], yes.part[p], no.part[p]));
}

template <class V, int Bytes> ARGAND_PRIMITIVE auto mask_for(Mask<Bytes> mask) {
  return resize_mask<V::parts * 4>(mask);
}

template <class To, class T> ARGAND_PRIMITIVE Vec<To> bit_cast(Vec<T> x) {
  static_assert(sizeof(To) == sizeof(T));
  ARGAND_EACH_PART(Vec<To>, (Register<To>)x.part[p]);
}

// Between double and 64-bit integers this goes lane by lane before AVX-512: prefer 32-bit ones.
template <class To, class T> ARGAND_PRIMITIVE Vec<To> convert(Vec<T> x) {
  if constexpr (sizeof(To) == sizeof(T)) {
    ARGAND_EACH_PART(Vec<To>, native::resize(x.part[p], To()));
  } else if constexpr (sizeof(To) == 8) {
    ARGAND_EACH_PART(Vec<To>, native::resize(native::half<p>(x.part[0]), To()));
  } else {
    ARGAND_EACH_PART(
        Vec<To>, native::join(native::resize(x.part[0], To()), native::resize(x.part[1], To())));
  }
}

// Every lane gets all the lanes, joined in pairs.
template <int Distance = lanes / 2, class T, class Join>
ARGAND_PRIMITIVE Vec<T> join_lanes(Vec<T> x, const Join& join) {
  constexpr int width = lanes / Vec<T>::parts;
  if constexpr (Distance == 0) {
    return x;
  } else {
    const auto partners = [&]() ARGAND_LAMBDA {
      ARGAND_EACH_PART(Vec<T>, native::shuffle<width>(x.part[p], x.part[Vec<T>::parts - 1 - p],
                                                      [](int i) { return i ^ Distance; }));
    };
    return join_lanes<Distance / 2>(Vec<T>(join(x, partners())), join);
  }
}

template <class T, class F, int... I>
ARGAND_PRIMITIVE Vec<T> generate_from(F lane, std::integer_sequence<int, I...> /*lanes*/) {
  ARGAND_EACH_PART(Vec<T>, (Register<T>{static_cast<T>(lane(p * int(sizeof...(I)) + I))...}));
}
// The vector whose lane i is lane(i).
template <class T, class F> ARGAND_PRIMITIVE Vec<T> generate(F lane) {
  return generate_from<T>(lane, std::make_integer_sequence<int, lanes / Vec<T>::parts>());
}

// Separate loads: they beat the gather instruction on AMD cores and on patched Intel ones.
template <class T, class Index> ARGAND_PRIMITIVE Vec<T> lookup(const T* table, Vec<Index> index) {
  return generate<T>([&](int i) __attribute__((always_inline)) { return table[index[i]]; });
}

template <class F, class T, class... Rest>
ARGAND_INLINE Vec<T> per_lane(F function, Vec<T> x, Rest... rest) {
  return generate<T>([&](int i) { return function(x[i], rest[i]...); });
}

}  // namespace argand::cpu::ARGAND_ISA

namespace argand::math {

template <class T> struct LaneTraits<cpu::ARGAND_ISA::Vec<T>> {
  using Element = T;
  template <class U> using Rebind = cpu::ARGAND_ISA::Vec<U>;
};
template <int Bytes> struct LaneTraits<cpu::ARGAND_ISA::Mask<Bytes>> {
  using Element = bool;
  template <class U> using Rebind = cpu::ARGAND_ISA::Vec<U>;
};

}  // namespace argand::math
