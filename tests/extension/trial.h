#pragma once

#include <argand/pointwise.h>

namespace argand::pointwise::trial {

template <class V> ARGAND_INLINE V cube(V x) { return multiply(multiply(x, x), x); }

template <Real V> ARGAND_INLINE V bump(V x, double width, double negated) {
  const Wide<V> scaled = widen(x) / width;
  const V height = narrow<V>(exp(-scaled * scaled));
  return negated != 0 ? -height : height;
}

template <Real V> ARGAND_INLINE V power(V x) { return x * x; }
template <Real V> ARGAND_INLINE V power(Complex<V> z) { return fma(z.re, z.re, z.im * z.im); }

template <Real V> ARGAND_INLINE V times(V x, double count) { return x * V(count); }
template <Real V> ARGAND_INLINE Complex<V> times(Complex<V> z, double count) {
  return {times(z.re, count), times(z.im, count)};
}

template <class V> ARGAND_INLINE auto is_between(V x, V low, V high) {
  return (low <= x) & (x < high);
}

template <Boolean M, Real V> ARGAND_INLINE V signed_by(M keep, V x) { return select(keep, x, -x); }

}  // namespace argand::pointwise::trial
