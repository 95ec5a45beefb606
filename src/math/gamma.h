// The logarithm of the gamma function and its derivative, for real arguments. Left of zero, where
// the reflection cancels, an error is in ULPs of max(|result|, 1, |f(1 - x)|).
#pragma once

#include "math/exp_log.h"
#include "math/trigonometric.h"

namespace argand::math {

// For a finite x > 0, as log1p(d / 2) + d / x (11/16 + R(x)) with d = x - x0. Both terms have the
// sign of d, so the root x0 costs no accuracy.
template <Real V> ARGAND_INLINE Wide<V> positive_digamma(Wide<V> x) {
  using W = Wide<V>;
  const W capped = smaller(W(0x1p60), x);
  if constexpr (Single<V>) {
    const W offset = x - table::digamma_root[0];
    const W bottom = horner(capped, table::digamma_rough.bottom);
    const W top = fma(bottom, W(0.6875), horner(capped, table::digamma_rough.top));
    return fma(offset / (x * bottom), top, extended_log(x + (2 - table::digamma_root[0]), W(-1)));
  } else {
    const W offset = (x - table::digamma_root[0]) - table::digamma_root[1];
    const W ratio = offset / x;
    const W moved = fma(x, W(0.5), W(1 - table::digamma_root[0] / 2));
    const Decomposed<W> parts = decompose(moved, root_half);
    const W log = log_of_excess(select(parts.exponent == 0, offset * 0.5, parts.significand - 1),
                                parts.exponent);
    return fma(ratio, W(0.6875), fma(ratio, rational(capped, table::digamma), log));
  }
}

template <Real V> ARGAND_INLINE auto is_gamma_pole(V x) { return (x <= 0) & (round_down(x) == x); }

// Any lanes, by digamma(x) = digamma(1 - x) - pi cot(pi x) for the negative ones.
template <Real V> ARGAND_OUTLINE V digamma_anywhere(V x) {
  using N = Extended<V>;
  const Wide<V> wide = widen(x);
  const Wide<V> right = positive_digamma<V>(select(wide < 0, 1 - wide, wide));
  const SinCos<N> turn = extended_sincos_pi<N>(wide);
  const N reflected = right - constant<N>(table::pi) * (turn.cos / turn.sin);
  V result = narrow<V>(select(wide < 0, leading(reflected), right));
  result = select(is_gamma_pole(x), not_a_number<V>(), select(x == infinity<V>(), x, result));
  return select(abs(x) <= V(0x1p-70), -1 / x, result);
}

// A logarithm and a rational function. Error: 0.52 ULP in float, 3 in double.
template <Real V> ARGAND_INLINE V digamma(V x) {
  if (all((x > V(0x1p-70)) & (x < infinity<V>()))) [[likely]] {
    return narrow<V>(positive_digamma<V>(widen(x)));
  }
  return digamma_anywhere(x);
}

// lgamma(1 + z) for z in [0, 7], with its zeros at 0 and 1 as factors.
template <ExtendedReal N> ARGAND_INLINE N extended_lgamma1p(N z) {
  using W = Lead<N>;
  const W rest = rational(leading(z), pick<Paired<N>>(table::lgamma, table::lgamma_rough));
  return z * (z - 1) / (z * sum_as<N>(W(0.5), rest) + constant<N>(table::inverse_euler));
}

// What Stirling's formula lacks, for x >= 8.
template <ExtendedReal N> ARGAND_INLINE Lead<N> stirling_correction(N x) {
  const Lead<N> inverse = 1 / leading(x);
  return inverse *
         horner(inverse * inverse, pick<Paired<N>>(table::stirling, table::stirling_rough));
}

// For x > 0. NaN where the result overflows.
template <ExtendedReal N> ARGAND_OUTLINE N extended_lgamma(N x) {
  using W = Lead<N>;
  const N log = precise_log(x);
  const auto small = leading(x) < 8;
  N result = log;
  if (!all(small)) {
    result = (x - 0.5) * (log - 1) + (constant<N>(table::log_root_two_pi) - 0.5) +
             stirling_correction(x);
  }
  if (any(small)) {
    const auto shifted = leading(x) < 1;
    const N near = extended_lgamma1p(x - select(shifted, W(0), W(1)));
    result = select(small, select(shifted, near - log, near), result);
  }
  return result;
}

// log |gamma(x)|: a rational function up to 8, then Stirling's series. Error: 0.6 ULP in float,
// 2 in double.
template <Real V> ARGAND_INLINE V lgamma(V x) {
  using N = Extended<V>;
  const Wide<V> wide = widen(x);
  const auto reflect = wide < -0x1p-70;
  N log = extended_lgamma(select(reflect, sum_as<N>(Wide<V>(1), -wide), extend(abs(x))));
  if (any(reflect)) {
    const N sine = abs(extended_sincos_pi<N>(wide).sin);
    log = select(reflect, constant<N>(table::log_pi) - precise_log(sine) - log, log);
  }
  const V result = narrow<V>(log) + 0;
  return select(is_gamma_pole(x) | (isnan(result) & (x > 0)), infinity<V>(),
                select(isnan(x), x, result));
}

}  // namespace argand::math
