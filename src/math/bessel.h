// Modified Bessel functions of the first kind, and their forms scaled by exp(-|x|). Error: 0.6 ULP
// in float, 2.5 in double.
#pragma once

#include "math/exp_log.h"

namespace argand::math {

// 1 / sqrt(2 pi x + start + rest(x)) for x >= 0: the asymptote, with a fitted correction.
template <ExtendedReal N, class Near, class Far>
ARGAND_INLINE N bessel_envelope(Lead<N> x, int start, const Near& near, const Far& far) {
  using W = Lead<N>;
  const auto small = x < 8;
  W rest(0);
  if (any(small)) rest = x * rational(x, near);
  if (!all(small)) rest = select(small, rest, polynomial(16 / x - 1, far));
  // A sixteenth of the sum cannot overflow.
  const N sum = times_exact(constant<N>(table::pi), 0.125) * x +
                times_exact(sum_as<N>(W(start), rest), 0.0625);
  return W(0.25) / root(sum);
}

template <ExtendedReal N> ARGAND_OUTLINE N extended_i0e(Lead<N> x) {
  return bessel_envelope<N>(x, 1, pick<Paired<N>>(table::i0_near, table::i0_near_rough),
                            pick<Paired<N>>(table::i0_far, table::i0_far_rough));
}
template <ExtendedReal N> ARGAND_OUTLINE N extended_i1e(Lead<N> x) {
  const N envelope = bessel_envelope<N>(x, 4, pick<Paired<N>>(table::i1_near, table::i1_near_rough),
                                        pick<Paired<N>>(table::i1_far, table::i1_far_rough));
  return x / sum_as<N>(x, Lead<N>(1)) * envelope;
}

template <Real V> ARGAND_INLINE V times_exp(Extended<V> factor, V x) {
  const auto growth = extended_exp(extend(x));
  return select(x > 1000, infinity<V>(),
                narrow<V>(Scaled<Extended<V>>{factor * growth.value, growth.exponent}));
}

template <Real V> ARGAND_INLINE V i0e(V x) {
  return select(isinf(x), V(0), narrow<V>(extended_i0e<Extended<V>>(widen(abs(x)))));
}
template <Real V> ARGAND_INLINE V i0(V x) {
  return times_exp(extended_i0e<Extended<V>>(widen(abs(x))), abs(x));
}
template <Real V> ARGAND_INLINE V i1e(V x) {
  const V size = select(isinf(x), V(0), narrow<V>(extended_i1e<Extended<V>>(widen(abs(x)))));
  return break_tie_at_half(copysign(size, x), x, -x);
}
template <Real V> ARGAND_INLINE V i1(V x) {
  const V size = times_exp(extended_i1e<Extended<V>>(widen(abs(x))), abs(x));
  return break_tie_at_half(copysign(size, x), x, x);
}

}  // namespace argand::math
