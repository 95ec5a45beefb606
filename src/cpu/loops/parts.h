// Steps that serve real and complex lanes alike.
#pragma once

#include "cpu/simd/memory.h"
#include "math/arithmetic.h"

namespace argand::cpu::ARGAND_ISA {

// Most steps treat the parts of a complex number as real numbers of their own.
template <class T> using PartOf = detail::RealType<detail::ComputeType<T>>;
template <class T> constexpr int part_count = detail::is_complex_type<T> ? 2 : 1;

template <class R> ARGAND_PRIMITIVE Vec<R> part(Vec<R> x, int /*which*/) { return x; }
template <class V> ARGAND_PRIMITIVE V part(math::Complex<V> z, int which) {
  return which == 0 ? z.re : z.im;
}
template <class T, class Make> ARGAND_PRIMITIVE Lane<T> from_parts(const Make& make) {
  if constexpr (part_count<T> == 2) {
    return {make(0), make(1)};
  } else {
    return make(0);
  }
}
template <class T> ARGAND_PRIMITIVE Lane<T> number_at(const void* array, int64_t index) {
  return from_parts<T>([&](int p) ARGAND_LAMBDA {
    return Vec<PartOf<T>>(static_cast<const PartOf<T>*>(array)[index * part_count<T> + p]);
  });
}

// a b + c, and a conj(b).
template <class R> ARGAND_PRIMITIVE Vec<R> times_plus(Vec<R> a, Vec<R> b, Vec<R> c) {
  return fma(a, b, c);
}
template <class V> ARGAND_PRIMITIVE math::Complex<V> times_plus(math::Complex<V> a,
                                                                math::Complex<V> b,
                                                                math::Complex<V> c) {
  return {fma(a.re, b.re, fma(-a.im, b.im, c.re)), fma(a.re, b.im, fma(a.im, b.re, c.im))};
}
template <class R> ARGAND_PRIMITIVE Vec<R> times_conjugate(Vec<R> a, Vec<R> b) { return a * b; }
template <class V>
ARGAND_PRIMITIVE math::Complex<V> times_conjugate(math::Complex<V> a, math::Complex<V> b) {
  return {fma(a.re, b.re, a.im * b.im), fma(a.im, b.re, -(a.re * b.im))};
}

}  // namespace argand::cpu::ARGAND_ISA
