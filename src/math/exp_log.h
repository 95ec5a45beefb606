// Real exponentials and logarithms, and the extended cores that the other families build on.
#pragma once

#include "math/extended.h"

namespace argand::math {

// x - n ln(2), for a whole number n near x / ln(2). The first FMA is exact.
template <Real V> ARGAND_PRIMITIVE V reduce_by_ln2(V x, V n, V x_lo) {
  using T = Element<V>;
  constexpr T hi = T(table::ln2[0]);
  constexpr T lo = T((table::ln2[0] - double(hi)) + table::ln2[1]);
  return fma(n, V(-hi), x) + fma(n, V(-lo), x_lo);
}
template <Real V> ARGAND_PRIMITIVE V reduce_by_ln2(V x, V n) {
  using T = Element<V>;
  constexpr T hi = T(table::ln2[0]);
  constexpr T lo = T((table::ln2[0] - double(hi)) + table::ln2[1]);
  return fma(n, V(-lo), fma(n, V(-hi), x));
}
// The whole number n for which n ln(2) is nearest to x.
template <Real V> ARGAND_PRIMITIVE V nearest_multiple_of_ln2(V x) {
  return nearest_to_product(x, V(table::log2_e[0]));
}

// (exp(r) - 1 - r) / r^2 for |r| <= ln(2) / 2, in the precision of V.
template <Real V> ARGAND_PRIMITIVE V exp_curvature(V r) {
  if constexpr (Single<V>) {
    return horner(r, table::exp_short_float);
  } else {
    return fma(polynomial<1>(r, table::exp_short), r, V(table::exp_short[0]));
  }
}
template <Real V> ARGAND_PRIMITIVE V reduced_expm1(V r) { return fma(exp_curvature(r), r * r, r); }
template <Real V> ARGAND_PRIMITIVE V reduced_exp(V r) {
  return fma(fma(exp_curvature(r), r, V(1)), r, V(1));
}

// 2^n exp(r) with a polynomial in r. Error: 0.9 ULP.
template <Real V> ARGAND_INLINE V exp(V x) {
  if (all(abs(x) < by_precision<V>(86, 707))) [[likely]] {
    const V shifted = fma(x, V(table::log2_e[0]), integer_shift<V>());
    const V value = reduced_exp(reduce_by_ln2(x, shifted - integer_shift<V>()));
    return from_bits(to_bits(value) + (to_bits(shifted) << fraction_bits<V>));
  }
  // Lanes that underflow, as masked scores do, skip the slow subnormal product.
  const auto vanishes = x < by_precision<V>(-104, -746);
  x = smaller(by_precision<V>(89, 710), select(vanishes, V(0), x));
  const V n = nearest_multiple_of_ln2(x);
  return select(vanishes, V(0), scale(reduced_exp(reduce_by_ln2(x, n)), n));
}

// exp(x) = (1 + fraction) 2^exponent, with the fraction accurate relative to its own size.
template <class N> struct Exponential {
  N fraction;
  Lead<N> exponent;
};

// For |x| < 2^40.
template <Double W> ARGAND_INLINE Exponential<W> split_exp(W x) {
  const W n = nearest_multiple_of_ln2(x);
  const W r = fma(n, W(-table::ln2[0]), x);
  return {fma(horner(r, table::exp_rough), r * r, r), n};
}
template <Double W> ARGAND_INLINE Exponential<Pair<W>> split_exp(Pair<W> x) {
  const W n = nearest_multiple_of_ln2(x.hi);
  const Pair<W> r = exact_sum(fma(n, W(-table::ln2[0]), x.hi), fma(n, W(-table::ln2[1]), x.lo));
  const Pair<W> half_square = exact_product(r.hi, r.hi * 0.5);
  const Pair<W> head = ordered_sum(r.hi, half_square.hi);
  const W small = (head.lo + half_square.lo) + fma(r.lo, head.hi, r.lo);
  const W cube = (r.hi + r.hi) * half_square.hi;
  return {ordered_sum(head.hi, fma(cube, polynomial(r.hi, table::exp_pair), small)), n};
}

// Limits x to where exp(x) times any nonzero number has long overflowed or underflowed.
template <Double W> ARGAND_PRIMITIVE W saturate(W x) { return clamp(x, W(-690), W(690)); }
template <Double W> ARGAND_PRIMITIVE Pair<W> saturate(Pair<W> x) {
  return {clamp(x.hi, W(-2000), W(2000)), select(abs(x.hi) < 2000, x.lo, W(0))};
}

// 1 + x for |x| <= 1.
template <Double W> ARGAND_PRIMITIVE W one_plus(W x) { return x + 1; }
template <Double W> ARGAND_PRIMITIVE Pair<W> one_plus(Pair<W> x) {
  const Pair<W> sum = ordered_sum(W(1), x.hi);
  return {sum.hi, sum.lo + x.lo};
}

template <ExtendedReal N> ARGAND_INLINE Scaled<N> extended_exp(N x) {
  const Exponential<N> e = split_exp(saturate(x));
  return {one_plus(e.fraction), e.exponent};
}

// 2^-k for k >= 0, or something negligible where that would underflow.
template <Double W> ARGAND_PRIMITIVE W inverse_power_of_two(W k) {
  return power_of_two(-smaller(W(1000), k));
}

template <ExtendedReal N> ARGAND_INLINE Scaled<N> extended_expm1(N x) {
  using W = Lead<N>;
  const Exponential<N> e = split_exp(saturate(x));
  const W n = larger(W(-100), e.exponent);
  return {e.fraction + sum_as<N>(W(1), -inverse_power_of_two(n)), n};
}

// Error: 0.55 ULP.
template <Real V> ARGAND_INLINE V expm1(V x) {
  return copysign(narrow<V>(extended_expm1(extend(x))), x);
}

// x = significand 2^exponent for a positive normal x, with the significand in [low, 2 low).
template <class V> struct Decomposed {
  V significand, exponent;
};
template <Real V> ARGAND_PRIMITIVE Decomposed<V> decompose(V x, Element<V> low) {
  using U = Bits<V>;
  if constexpr (Single<V>) {
    const SignedBits<V> exponent = as_signed(to_bits(x) - U(to_bits(low))) >> 23;
    return {from_bits(to_bits(x) - (as_unsigned(exponent) << 23)), convert<float>(exponent)};
  } else {
    const U moved = to_bits(x) + U(to_bits(1.0) - to_bits(low));
    const V biased = from_bits((moved >> 52) | to_bits(integer_shift<V>()));
    return {from_bits((moved & U((u64(1) << 52) - 1)) + U(to_bits(low))),
            biased - (integer_shift<V>() + 1023)};
  }
}
inline constexpr double root_half = 0.7071067811865476;

// `value` where x is positive and finite, and the logarithm's special cases elsewhere.
template <Real V> ARGAND_INLINE V with_log_limits(V value, V x) {
  const auto usual = (x > 0) & (x < infinity<V>());
  if (all(usual)) [[likely]] {
    return value;
  }
  return select(usual, value, select(x == 0, -infinity<V>(), select(x < 0, not_a_number<V>(), x)));
}

template <Single V> ARGAND_INLINE V log_of_decomposed(Decomposed<V> x) {
  const V f = x.significand - 1;
  return fma(x.exponent, V(table::ln2[0]), fma(horner(f, table::log1p_float) * f, f, f));
}
// log1p(f) = 2 atanh(s) = f - s (f - 2 s^2 P(s^2)), with s = f / (2 + f).
template <Double V> ARGAND_INLINE V log_of_excess(V f, V exponent) {
  const V s = f / (f + 2);
  const V square = s * s;
  const V rest = fma(square * -2, polynomial(square, table::atanh), f);
  return fma(exponent, V(table::ln2[0]), f - fma(s, rest, exponent * -table::ln2[1]));
}
template <Double V> ARGAND_INLINE V log_of_decomposed(Decomposed<V> x) {
  return log_of_excess(x.significand - 1, x.exponent);
}

// A polynomial in float, and the series of atanh in double. Error: 0.93 ULP in float, 1.4 in
// double.
template <Real V> ARGAND_INLINE V log(V x) {
  constexpr auto low = Element<V>(Single<V> ? 2.0 / 3 : root_half);
  if (all((x >= smallest_normal<V>()) & (x < infinity<V>()))) [[likely]] {
    return log_of_decomposed(decompose(x, low));
  }
  const auto tiny = x < smallest_normal<V>();
  Decomposed<V> parts = decompose(select(tiny, x * V(0x1p64), x), low);
  parts.exponent -= select(tiny, V(64), V(0));
  return with_log_limits(log_of_decomposed(parts), x);
}

// log((1 + f) 2^exponent), for 1 + f within a factor of sqrt(2) of 1.
template <Double W> ARGAND_INLINE W reduced_log(W f, W exponent) {
  const W s = f / (f + 2);
  const W square = s * s;
  const W twice = s + s;
  return fma(exponent, W(table::ln2[0]),
             fma(twice * square, horner(square, table::atanh_rough), twice));
}
// The same as f - f^2 / 2 + s (f^2 / 2 + 2 s^2 P(s^2)), whose last term alone is rounded.
template <Double W> ARGAND_INLINE Pair<W> reduced_log(Pair<W> f, W exponent) {
  const W s = f.hi / (f.hi + 2);
  const W square = s * s;
  const Pair<W> half_square = exact_product(f.hi, f.hi * -0.5);
  const Pair<W> head = ordered_sum(f.hi, half_square.hi);
  const Pair<W> exponent_part = constant<Pair<W>>(table::ln2) * exponent;
  const Pair<W> sum = ordered_sum(exponent_part.hi, head.hi);
  const W small =
      fma(f.lo, fma(s + s, s - 1, W(1)), (head.lo + half_square.lo) + (exponent_part.lo + sum.lo));
  const W series = fma(square + square, polynomial(square, table::atanh), -half_square.hi);
  return ordered_sum(sum.hi, fma(s, series, small));
}

// x 2^exponent as (1 + excess) 2^exponent, for a positive finite x.
template <Double W> struct DecomposedPair {
  Pair<W> excess;
  W exponent;
};
template <Double W> ARGAND_INLINE DecomposedPair<W> decompose(Pair<W> x, W exponent) {
  const auto tiny = x.hi < smallest_normal<W>();
  if (any(tiny)) [[unlikely]] {
    x = times_exact(x, select(tiny, W(0x1p64), W(1)));
    exponent -= select(tiny, W(64), W(0));
  }
  const Decomposed<W> parts = decompose(x.hi, root_half);
  const W lo = x.lo * power_of_two(-smaller(W(1022), parts.exponent));
  return {ordered_sum(parts.significand - 1, lo), parts.exponent + exponent};
}

// log(x 2^exponent) for a positive finite x. A plain double must be normal.
template <Double W> ARGAND_INLINE W extended_log(W x, Lead<W> exponent = W(-0.0)) {
  const Decomposed<W> parts = decompose(x, root_half);
  return reduced_log(parts.significand - 1, parts.exponent + exponent);
}
template <Double W> ARGAND_INLINE Pair<W> extended_log(Pair<W> x, Lead<W> exponent = W(-0.0)) {
  const DecomposedPair<W> parts = decompose(x, exponent);
  return reduced_log(parts.excess, parts.exponent);
}

// The same to 64 bits on a pair, for a logarithm that is multiplied or cancelled.
template <Double W> ARGAND_INLINE W precise_log(W x, Lead<W> exponent = W(-0.0)) {
  return extended_log(x, exponent);
}
template <Double W> ARGAND_OUTLINE Pair<W> precise_log(Pair<W> x, Lead<W> exponent = W(0)) {
  const DecomposedPair<W> parts = decompose(x, exponent);
  const Pair<W> divisor = ordered_sum(W(2), parts.excess.hi);
  const Pair<W> s = parts.excess / Pair<W>{divisor.hi, divisor.lo + parts.excess.lo};
  const Pair<W> square = s * s;
  Pair<W> series =
      ordered_sum(W(table::third[0]), square.hi * polynomial(square.hi, table::atanh_pair));
  series.lo += table::third[1];
  const Pair<W> cubic = square * s * series;
  const Pair<W> half = ordered_sum(s.hi, cubic.hi);
  const Pair<W> exponent_part = constant<Pair<W>>(table::ln2) * parts.exponent;
  const Pair<W> sum = ordered_sum(exponent_part.hi, half.hi + half.hi);
  return {sum.hi, fma(half.lo + (s.lo + cubic.lo), W(2), sum.lo + exponent_part.lo)};
}

// For a finite x above -1.
template <Double W> ARGAND_INLINE W extended_log1p(W x) {
  const Decomposed<W> parts = decompose(x + 1, root_half);
  return reduced_log(select(parts.exponent == 0, x, parts.significand - 1), parts.exponent);
}
template <Double W> ARGAND_INLINE Pair<W> extended_log1p(Pair<W> x) {
  const Pair<W> sum = x + 1;
  const Decomposed<W> parts = decompose(sum.hi, root_half);
  const Pair<W> excess = {parts.significand - 1, sum.lo * inverse_power_of_two(parts.exponent)};
  return reduced_log(select(parts.exponent == 0, x, excess), parts.exponent);
}

// Error: 0.7 ULP, as for log2 and log10, which are exact at powers of their base.
template <Real V> ARGAND_INLINE V log1p(V x) {
  return with_log_limits(copysign(narrow<V>(extended_log1p(extend(x))), x), x + 1);
}
template <Real V> ARGAND_INLINE V log_times(V x, const double (&factor)[2]) {
  return with_log_limits(narrow<V>(extended_log(extend(x)) * constant<Extended<V>>(factor)), x);
}
template <Real V> ARGAND_INLINE V log2(V x) { return log_times(x, table::log2_e); }
template <Real V> ARGAND_INLINE V log10(V x) { return log_times(x, table::log10_e); }

// log(1 + exp(x)) for x <= 0.
template <ExtendedReal N> ARGAND_INLINE Scaled<N> extended_log1p_exp(N x) {
  using W = Lead<N>;
  const Scaled<N> e = extended_exp(x);
  const auto tiny = e.exponent < -100;
  const N log = extended_log1p(times_exact(e.value, inverse_power_of_two(-e.exponent)));
  return {select(tiny, e.value, log), select(tiny, e.exponent, W(0))};
}

template <Real V> ARGAND_INLINE V logaddexp_of_sorted(V high, V low) {
  using N = Extended<V>;
  const Scaled<N> rest = extended_log1p_exp(sum_as<N>(widen(low), -widen(high)));
  return narrow<V>(scale(rest.value, rest.exponent) + widen(high));
}
// Taylor's series, to all the bits of a pair, for |x| <= 1.
template <Double W> ARGAND_RARE Pair<W> full_expm1(Pair<W> x) {
  Pair<W> sum = {W(1), W(0)};
  for (int k = 30; k > 1; --k) sum = sum * x / W(k) + W(1);
  return sum * x;
}
// log1p(expm1(high) + exp(low)), for a result much nearer to zero than high is.
template <Double W> ARGAND_RARE W logaddexp_cancelling(W high, W low) {
  const W n = nearest_multiple_of_ln2(low);
  const Pair<W> rest =
      (low - exact_product(n, W(table::ln2[0]))) - exact_product(n, W(table::ln2[1]));
  const Pair<W> excess = full_expm1(Pair<W>{high, W(0)}) + scale(full_expm1(rest) + W(1), n);
  return log1p(rounded(excess));
}

// max + log1p(exp(min - max)). Error: 1.5 ULP. Where a negative max cancels the second term, the
// double result is good to 2^-96 |max|.
template <Real V> ARGAND_INLINE V logaddexp(V x, V y) {
  const V high = larger(x, y);
  const V low = smaller(y, x);
  V result = logaddexp_of_sorted(high, low);
  auto cancels = abs(result) * by_precision<V>(128, 8) < -high;
  if constexpr (Single<V>) {
    // The double form has 29 more bits to lose.
    if (any(cancels)) {
      result = select(cancels, narrow<V>(logaddexp_of_sorted(widen(high), widen(low))), result);
      cancels = abs(result) * V(0x1p24) < -high;
    }
  }
  if (any(cancels)) {
    const auto precise = logaddexp_cancelling(widen(select(cancels, high, V(-1))),
                                              widen(select(cancels, low, V(-1))));
    result = select(cancels, convert<Element<V>>(precise), result);
  }
  return select(isnan(x) | isnan(y), x + y, select(isinf(high), high, result));
}

// x log(y), and 0 where x is 0 unless y is NaN. Error: 0.7 ULP.
template <Real V> ARGAND_INLINE V xlogy(V x, V y) {
  const Extended<V> log = extended_log(extend(y));
  const V plain = x * with_log_limits(narrow<V>(log), y);
  const V result = select(isfinite(plain) & (plain != 0), narrow<V>(log * widen(x)), plain);
  return select((x == 0) & !isnan(y), V(0), select(isnan(result), plain, result));
}

}  // namespace argand::math
