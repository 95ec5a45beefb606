// The logarithm of the gamma function and its derivative, for real arguments. Left of zero, where
// the reflection cancels, an error is in ULPs of max(|result|, 1, |f(1 - x)|).
#pragma once

#include "math/exp_log.h"
#include "math/trigonometric.h"

namespace argand::math {

// For a finite x > 0. Both terms have the sign of x - x0, so the root x0 costs no accuracy.
template <ExtendedReal N> ARGAND_INLINE N extended_digamma(N x) {
  using W = Lead<N>;
  const N offset = x - constant<N>(table::digamma_root);
  const W rest = rational(smaller(W(0x1p60), leading(x)),
                          pick<Paired<N>>(table::digamma, table::digamma_rough));
  return extended_log1p(offset * constant<N>(table::digamma_root_scale)) +
         offset / x * sum_as<N>(W(0.75), rest);
}

template <Real V> ARGAND_INLINE auto is_gamma_pole(V x) { return (x <= 0) & (round_down(x) == x); }

// Any lanes, by digamma(x) = digamma(1 - x) - pi cot(pi x) for the negative ones.
template <Real V> ARGAND_OUTLINE V digamma_anywhere(V x) {
  using N = Extended<V>;
  const Wide<V> wide = widen(x);
  const N right = extended_digamma(select(wide < 0, sum_as<N>(Wide<V>(1), -wide), extend(x)));
  const SinCos<N> turn = extended_sincos_pi<N>(wide);
  V result =
      narrow<V>(select(wide < 0, right - constant<N>(table::pi) * (turn.cos / turn.sin), right));
  result = select(is_gamma_pole(x), not_a_number<V>(), select(x == infinity<V>(), x, result));
  return select(abs(x) <= V(0x1p-70), -1 / x, result);
}

// A logarithm and a rational function. Error: 0.51 ULP in float, 1 in double.
template <Real V> ARGAND_INLINE V digamma(V x) {
  if (all((x > V(0x1p-70)) & (x < infinity<V>()))) [[likely]] {
    return narrow<V>(extended_digamma(extend(x)));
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
  const N log = extended_log(x);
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
    log = select(reflect, constant<N>(table::log_pi) - extended_log(sine) - log, log);
  }
  const V result = narrow<V>(log) + 0;
  return select(is_gamma_pole(x) | (isnan(result) & (x > 0)), infinity<V>(),
                select(isnan(x), x, result));
}

}  // namespace argand::math
