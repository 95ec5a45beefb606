// The lane type V that every function in src/math is written over: a plain scalar on a GPU, a SIMD
// vector on a CPU. This file gives the scalar primitives; cpu/simd/vec.h gives the same names for
// vectors, found by argument-dependent lookup. No standard header may be included in src/math.
#pragma once

// ARGAND_PRIMITIVE: a one-instruction wrapper.  ARGAND_INLINE: the hot path of a function.
// ARGAND_OUTLINE: a large body that many functions share.  ARGAND_RARE: a slow path for rare lanes.
#if defined(__CUDACC_RTC__) || defined(__CUDACC__) || defined(__HIP__)
#define ARGAND_ON_GPU 1
#define ARGAND_PRIMITIVE __device__ __forceinline__
#define ARGAND_INLINE __device__ __forceinline__
#define ARGAND_OUTLINE __device__ inline
#define ARGAND_RARE __device__ __noinline__
#define ARGAND_TABLE __device__ constexpr
#define ARGAND_UNROLL _Pragma("unroll")
#else
#define ARGAND_PRIMITIVE inline __attribute__((always_inline))
#ifdef ARGAND_COMPACT_CODE
#define ARGAND_INLINE inline
#else
#define ARGAND_INLINE inline __attribute__((always_inline))
#endif
#define ARGAND_OUTLINE __attribute__((noinline))
#define ARGAND_RARE __attribute__((noinline, cold))
#define ARGAND_TABLE constexpr
#define ARGAND_UNROLL _Pragma("GCC unroll 32")
#endif

namespace argand::math {

using i32 = int;
using u32 = unsigned;
#ifdef __INT64_TYPE__
using i64 = __INT64_TYPE__;
using u64 = __UINT64_TYPE__;
#else
using i64 = long long;
using u64 = unsigned long long;
#endif

template <class A, class B> inline constexpr bool is_same = false;
template <class A> inline constexpr bool is_same<A, A> = true;

template <bool First, class A, class B> struct Choice {
  using type = A;
};
template <class A, class B> struct Choice<false, A, B> {
  using type = B;
};
template <bool First, class A, class B> using Choose = typename Choice<First, A, B>::type;

template <class V> struct LaneTraits {
  using Element = V;
  template <class T> using Rebind = T;
};

template <class V> using Element = typename LaneTraits<V>::Element;
// The lane type with as many lanes as V, holding T.
template <class V, class T> using Rebind = typename LaneTraits<V>::template Rebind<T>;
template <class V> using Wide = Rebind<V, double>;
template <class V> using Bits = Rebind<V, Choose<sizeof(Element<V>) == 8, u64, u32>>;
template <class V> using SignedBits = Rebind<V, Choose<sizeof(Element<V>) == 8, i64, i32>>;
// What a comparison gives. Combine masks with &, |, ^ and !, never && or ||.
template <class V> using MaskOf = decltype(V() < V());

template <class V>
concept Single = is_same<Element<V>, float>;
template <class V>
concept Double = is_same<Element<V>, double>;
template <class V>
concept Real = Single<V> || Double<V>;
template <class V>
concept Signed = is_same<Element<V>, i32> || is_same<Element<V>, i64>;
template <class V>
concept Unsigned = is_same<Element<V>, u32> || is_same<Element<V>, u64>;
template <class V>
concept Integer = Signed<V> || Unsigned<V>;
template <class V>
concept Boolean = is_same<Element<V>, bool>;
template <class T>
concept PlainScalar = is_same<Element<T>, T> && (Real<T> || Integer<T> || Boolean<T>);

ARGAND_PRIMITIVE bool any(bool mask) { return mask; }
ARGAND_PRIMITIVE bool all(bool mask) { return mask; }
// The same truth values, as a mask for lanes of V.
template <PlainScalar V> ARGAND_PRIMITIVE bool mask_for(bool mask) { return mask; }
template <PlainScalar T> ARGAND_PRIMITIVE T select(bool mask, T yes, T no) {
  return mask ? yes : no;
}
// A value conversion. Float to integer truncates, and the value must be in range.
template <class To, PlainScalar T> ARGAND_PRIMITIVE To convert(T x) { return static_cast<To>(x); }
template <class T, Integer Index>
  requires PlainScalar<Index>
ARGAND_PRIMITIVE T lookup(const T* table, Index index) {
  return table[index];
}
// Applies a scalar function to each lane, for operations with no vector instruction.
template <class F, PlainScalar T, class... Rest>
ARGAND_PRIMITIVE T per_lane(F function, T x, Rest... rest) {
  return function(x, rest...);
}

template <class To, PlainScalar T> ARGAND_PRIMITIVE To bit_cast(T x) {
  static_assert(sizeof(To) == sizeof(T));
  To result;
#ifdef ARGAND_ON_GPU
  memcpy(&result, &x, sizeof result);
#else
  __builtin_memcpy(&result, &x, sizeof result);
#endif
  return result;
}

// The product of the low 32 bits of each argument.
ARGAND_PRIMITIVE u64 multiply_low_halves(u64 a, u64 b) { return u64(u32(a)) * u32(b); }
// One instruction each: they give b when either argument is NaN.
template <PlainScalar T> ARGAND_PRIMITIVE T smaller(T a, T b) { return a < b ? a : b; }
template <PlainScalar T> ARGAND_PRIMITIVE T larger(T a, T b) { return a > b ? a : b; }

#ifdef ARGAND_ON_GPU
#define ARGAND_LIBM(name) ::name
#else
#define ARGAND_LIBM(name) __builtin_##name
#endif
// Rounded once on every instruction set, so results agree bit for bit between them.
ARGAND_PRIMITIVE float fma(float a, float b, float c) { return ARGAND_LIBM(fmaf)(a, b, c); }
ARGAND_PRIMITIVE double fma(double a, double b, double c) { return ARGAND_LIBM(fma)(a, b, c); }
ARGAND_PRIMITIVE float root(float x) { return ARGAND_LIBM(sqrtf)(x); }
ARGAND_PRIMITIVE double root(double x) { return ARGAND_LIBM(sqrt)(x); }
ARGAND_PRIMITIVE float round_even(float x) { return ARGAND_LIBM(rintf)(x); }
ARGAND_PRIMITIVE double round_even(double x) { return ARGAND_LIBM(rint)(x); }
ARGAND_PRIMITIVE float round_down(float x) { return ARGAND_LIBM(floorf)(x); }
ARGAND_PRIMITIVE double round_down(double x) { return ARGAND_LIBM(floor)(x); }
#undef ARGAND_LIBM

}  // namespace argand::math
