// The regularised incomplete gamma functions P(a, x) and Q(a, x) = 1 - P(a, x). Each region
// computes the smaller of the two, with its logarithm in a pair of doubles whatever the lane type.
// The regions follow Gil, Segura and Temme (2012). Error: 0.6 ULP in float, 2 in double.
#pragma once

#include "math/gamma.h"

namespace argand::math {

// a (r - 1 - log r) for r = x / a: how far the density's logarithm is below its peak.
template <Double W> ARGAND_INLINE Pair<W> gamma_deficit(W a, W x) {
  using N = Pair<W>;
  const W unit = power_of_two(-smaller(W(1000), exponent_of(a)));
  const N excess = times_exact(exact_sum(x, -a), unit) / (a * unit);
  const W m = excess.hi;
  const N series = excess * excess *
                   (W(0.5) - excess * (constant<N>(table::third) - m * fma(m, W(-0.2), W(0.25))));
  const N ratio = select(m < -0.5, extend(x * unit) / (a * unit), excess + 1);
  return select(abs(m) < 0x1p-18, series, excess - precise_log(ratio)) * a;
}

// log(x^a exp(-x) / gamma(a + 1)).
template <Double W> ARGAND_INLINE Pair<W> log_gamma_weight(W a, W x, Pair<W> deficit) {
  using N = Pair<W>;
  // Below 8 the recurrence moves a up to Stirling's series, whose error is far below the rational
  // function's.
  const auto small = a < 8;
  N product = extend(W(1));
  if (any(small)) {
    for (int k = 1; k <= 8; ++k) product = product * exact_sum(a, W(k));
  }
  const N moved = exact_sum(a, select(small, W(8), W(0)));
  const N log_moved = precise_log(moved);
  N log = -deficit;
  if (any(small)) {
    log = select(small,
                 precise_log(extend(x)) * a - x + precise_log(product) + moved - moved * log_moved,
                 log);
  }
  return log - times_exact(log_moved, 0.5) - constant<N>(table::log_root_two_pi) -
         stirling_correction(moved);
}

// The sum of x^k / ((a + 1) ... (a + k)), in the lanes that are active.
template <ExtendedReal N, class M>
ARGAND_INLINE N lower_gamma_series(Lead<N> a, Lead<N> x, M active) {
  using W = Lead<N>;
  N term = lift<N>(W(1));
  N sum = term;
  for (int k = 1; k < 200 && any(active); ++k) {
    term = term * (x / sum_as<N>(a, W(k)));
    sum = select(active, sum + term, sum);
    active = active & (leading(term) > leading(sum) * (Paired<N> ? 0x1p-58 : 0x1p-32));
  }
  return sum;
}

// Legendre's continued fraction for Q / (a weight), from the bottom up, for x >= max(a, 1).
template <ExtendedReal N, class M>
ARGAND_INLINE N upper_gamma_fraction(Lead<N> a, Lead<N> x, M active) {
  using W = Lead<N>;
  const W depth = select(active, Paired<N> ? 30 + 100 / x : 18 + 25 / x, W(0));
  const N gap = sum_as<N>(x, -a);
  // The deep levels are kept as top / bottom, so that no division waits for another.
  W top(0);
  W bottom(1);
  for (int k = Paired<N> ? 130 : 43; k > 5; --k) {
    const auto started = depth >= k;
    if (!any(started)) continue;
    const W link = (a - k) * k / ((leading(gap) + (2 * k + 1)) * (leading(gap) + (2 * k - 1)));
    const W next = bottom + top;
    top = select(started, link, W(0)) * bottom;
    bottom = next;
  }
  N tail = lift<N>(top / bottom * (leading(gap) + 11));
  for (int k = 5; k > 0; --k) tail = sum_as<N>(a, W(-k)) * W(k) / (gap + W(2 * k + 1) + tail);
  return inverse_of(gap + 1 + tail);
}

// Q for a, x < 1, where P is close to 1: 1 - g - g a sum((-x)^k / (k! (a + k))), with
// g = x^a / gamma(a + 1).
template <Double W> ARGAND_OUTLINE W upper_gamma_near_zero(W a, W x) {
  using N = Pair<W>;
  // Q is linear in a tiny a, whose products would underflow.
  const W shrink = select(a < 0x1p-500, W(0x1p-400), W(1));
  a /= shrink;
  const Scaled<N> e = extended_expm1(precise_log(extend(x)) * a - extended_lgamma1p(extend(a)));
  const N excess = times_exact(e.value, power_of_two(e.exponent));
  W tail(0);
  for (int k = 20; k > 2; --k) tail = (1 / (a + k) + tail) * x * (-1.0 / k);
  const N second = (inverse_of(exact_sum(a, W(2))) + tail) * (x * -0.5);
  const N sum = (inverse_of(exact_sum(a, W(1))) + second) * x;
  return rounded((excess + 1) * sum * a - excess) * shrink;
}

// Temme's uniform expansion of the smaller function over exp(-deficit), for a >= 20 and |eta| <= 1.
template <Double W> ARGAND_OUTLINE Pair<W> central_gamma(W a, Pair<W> deficit, W side) {
  using N = Pair<W>;
  const N y = root(deficit);
  const W eta = flip_sign(y.hi * root(2 / a), side);
  const W inverse = 1 / a;
  W next(0);
  W after(0);
  W sum(0);
  for (int m = 31; m > 0; --m) {
    const W term = fma(after * inverse, W(m + 1), W(table::temme[m]));
    sum = fma(sum, eta, term);
    after = next;
    next = term;
  }
  const N width = root(extend(a)) * root(times_exact(constant<N>(table::pi), 2));
  const N correction = flip_sign(sum, side) / (width * ordered_sum(W(1), after * inverse));
  const W capped = smaller(W(28), y.hi);
  const Scaled<N> bend = extended_exp(exact_product(capped, rational(capped, table::erfc)));
  return bend.value * (power_of_two(bend.exponent) * 0.3125) / (y + 0.625) + correction;
}

// As accurate as a result in V needs.
template <Real V> ARGAND_OUTLINE Wide<V> incomplete_gamma(Wide<V> a, Wide<V> x, bool upper) {
  using W = Wide<V>;
  using N = Pair<W>;
  const auto inside = (a > 0) & (x > 0) & isfinite(a) & isfinite(x);
  const N deficit = gamma_deficit(a, x);
  const auto central = inside & (a >= 20) & (deficit.hi * 2 <= a);
  const auto right = (x >= a) & (x >= 1);
  const auto by_series = inside & !central & !right;
  const auto by_fraction = inside & !central & right;

  N factor = extend(W(0));
  N log = -deficit;
  if (!all(central)) log = select(central, log, log_gamma_weight(a, x, deficit));
  if (any(by_series)) factor = factor + lower_gamma_series<Extended<V>>(a, x, by_series);
  W shift(0);
  if (any(by_fraction)) {
    shift = select(by_fraction & (a < 0x1p-500), W(-400), shift);
    factor = select(
        by_fraction,
        extend(a * power_of_two(-shift)) * upper_gamma_fraction<Extended<V>>(a, x, by_fraction),
        factor);
  }
  if (any(central)) factor = select(central, central_gamma(a, deficit, x - a), factor);
  const Scaled<N> weight = extended_exp(log);
  // A logarithm that overflowed is NaN here.
  const auto visible = log.hi > -1000;
  const N value = select(visible, weight.value * factor, extend(W(0)));
  const W exponent = select(visible, weight.exponent + shift, W(0));
  const W direct = scale(rounded(value), exponent);
  const W complement = rounded(W(1) - scale(value, exponent));
  W result = upper ? select(right, direct, complement) : select(right, complement, direct);
  const auto near_zero = by_series & (a < 1);
  if (upper && any(near_zero)) result = select(near_zero, upper_gamma_near_zero(a, x), result);

  // On the edges of the domain the limit is a step at x = a, which has no value in the corners.
  const W edge = select(x > a, W(upper ? 0 : 1), W(upper ? 1 : 0));
  return select(inside, result, select((a >= 0) & (x >= 0) & (a != x), edge, not_a_number<W>()));
}

template <Real V> ARGAND_INLINE V gammainc(V a, V x) {
  return narrow<V>(incomplete_gamma<V>(widen(a), widen(x), false));
}
template <Real V> ARGAND_INLINE V gammaincc(V a, V x) {
  return narrow<V>(incomplete_gamma<V>(widen(a), widen(x), true));
}

// The least count whose Poisson distribution function exceeds u. It takes as many steps.
template <Real V> ARGAND_INLINE V poisson_quantile(V rate, V u) {
  using T = Element<V>;
  V term = exp(-rate), rest = u - term, count(0);
  for (int k = 1; k < 256 && any(rest >= 0); ++k) {
    count = select(rest >= 0, V(T(k)), count);
    term = term * (rate * (1 / T(k)));
    // Rounding may leave a rest that the far tail never uses up.
    rest = select((term < T(0x1p-60)) & (rate < T(k)), V(-1), rest - term);
  }
  return count;
}

}  // namespace argand::math
