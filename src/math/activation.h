// The logistic function and its inverse, activations, and linear interpolation.
#pragma once

#include "math/error_function.h"

namespace argand::math {

// factor / (1 + exp(-x)), for x in two words. The exponential is of -|x|, so it cannot overflow,
// and its power of two is applied last, so it cannot underflow before the result does.
template <Real V> ARGAND_INLINE V times_logistic(V factor, V x, V x_lo) {
  const V down = larger(by_precision<V>(-120, -800), -abs(x));
  const V n = nearest_multiple_of_ln2(down);
  const V fraction = reduced_expm1(reduce_by_ln2(down, n, flip_sign(x_lo, -x)));
  const V two_to_n = power_of_two(larger(V(-100), n));
  const Pair<V> base = ordered_sum(V(1), two_to_n);
  const V rest = fma(fraction, two_to_n, base.lo);
  const V inverse = 1 / (base.hi + rest);
  // One Newton step makes the quotient that of the unrounded sums.
  const V extra = select(x < 0, fraction, V(0)) * factor;
  const V quotient = (factor + extra) * inverse;
  const V miss = fma(-quotient, rest, fma(-quotient, base.hi, factor) + extra);
  return scale(fma(miss, inverse, quotient), select(x < 0, n, V(0)));
}

// From exp(-|x|), which cannot overflow. Error: 1.5 ULP in float, which needs a Newton step for
// that, and 2.8 in double.
template <Real V> ARGAND_INLINE V sigmoid(V x) {
  const V e = exp(-abs(x));
  const V top = select(x < 0, e, V(1));
  if constexpr (Single<V>) {
    return rounded(top / ordered_sum(V(1), e));
  } else {
    return top / (1 + e);
  }
}

// x sigmoid(x). Error: 1.5 ULP.
template <Real V> ARGAND_INLINE V silu(V x) {
  const V result = times_logistic(clamp(x, V(-800), V(64)), x, V(0));
  return break_tie_at_half(select(x > 64, x, copysign(result, x)), x, V(1));
}

// sqrt(8 / pi) (x + 0.044715 x^3) in two words, since an exponential amplifies its error.
template <Real V> ARGAND_INLINE Pair<V> gelu_cubic(V x) {
  using N = Extended<V>;
  const Wide<V> wide = widen(x);
  const N cubic = (product_as<N>(wide, wide) * constant<N>(table::gelu_cubic) +
                   constant<N>(table::gelu_linear)) *
                  wide;
  const V hi = narrow<V>(cubic);
  return {hi, narrow<V>(cubic - widen(hi))};
}

// x (1 + tanh(u / 2)) / 2 = x sigmoid(u), with u the cubic.
template <Real V> ARGAND_INLINE V gelu_by_tanh(V x) {
  const V capped = clamp(x, V(-40), V(40));
  const Pair<V> u = gelu_cubic(capped);
  return select(x > 40, x, times_logistic(capped, u.hi, u.lo));
}

// factor times the normal distribution's mass beyond x, for x from 0 to 15 in float, 39 in double.
template <Real V> ARGAND_INLINE V normal_tail(V x, V factor) {
  return gaussian_tail(x, exact_product(x * V(-0.5), x), factor, V(1),
                       pick<Single<V>>(table::normal_tail_float, table::normal_tail));
}

template <Real V> ARGAND_INLINE V gelu_by_erf(V x) {
  const V size = smaller(by_precision<V>(15, 39), abs(x));
  return larger(V(0), x) - normal_tail(size, size);
}

// Accurate in the left tail too. Error: 1.7 ULP in float, 2.5 in double.
template <Real V> ARGAND_INLINE V gelu(V x, double approximate) {
  return break_tie_at_half(copysign(approximate != 0 ? gelu_by_tanh(x) : gelu_by_erf(x), x), x,
                           V(1));
}

// log(1 + exp(beta x)) / beta, and x where beta x is above the threshold. Error: 0.8 ULP.
template <Real V> ARGAND_INLINE V softplus(V x, double beta, double threshold) {
  using N = Extended<V>;
  using W = Wide<V>;
  const N product = product_as<N>(widen(x), W(beta));
  const Scaled<N> rest = extended_log1p_exp(-abs(product));
  const N share = rest.value * inverse_of(lift<N>(W(beta)));
  const auto positive = leading(product) > 0;
  const N sum = select(positive & (rest.exponent < 0), lift<N>(W(0)), share) +
                select(positive, widen(x), W(0));
  const V result = narrow<V>(Scaled<N>{sum, select(positive, W(0), rest.exponent)});
  return select(leading(product) <= smaller(threshold, 100.0), result, x);
}

// weight y softplus(-x) + (1 - y) softplus(x). Those two are the negative and the positive part of
// x, plus one shared term. A share of 0 ignores an infinite x.
template <Real V> ARGAND_INLINE V logistic_loss(V x, V y, V weight) {
  const V ones = y * weight, zeros = 1 - y, share = select(x > 0, zeros, -ones);
  return share * select((share == 0) & isinf(x), V(0), x) + (ones + zeros) * log1p(exp(-abs(x)));
}

// log(x / (1 - x)), with x first clipped to [eps, 1 - eps] unless eps is negative. It is computed
// from the smaller of x and 1 - x, in double as log1p((1 - 2 s) / s). Error: 1.1 ULP.
template <Real V> ARGAND_INLINE V logit(V x, double eps) {
  using W = Wide<V>;
  const W wide = widen(x);
  W small = smaller(1 - wide, wide);
  if (eps >= 0) small = larger(W(eps), small);
  W log;
  if constexpr (Single<V>) {
    log = extended_log(larger(small, W(0x1p-1022)) / (1 - small));
  } else {
    // The quotient of a subnormal would overflow.
    const W boost = select(small < 0x1p-900, W(200), W(0));
    const Pair<W> excess = exact_sum(W(1), small * -2) / (small * power_of_two(boost));
    log = fma(boost, W(-table::ln2[0]), -extended_log1p(excess).hi);
  }
  return narrow<V>(copysign(W(1), wide - 0.5) * (0 - with_log_limits(log, small)));
}

template <Ordered V> ARGAND_PRIMITIVE V relu(V x) { return maximum(x, V(Element<V>(0))); }

// `no` where x is NaN too.
template <Real V> ARGAND_PRIMITIVE V where_not_positive(V x, V yes, V no) {
  return select(x <= 0, yes, no);
}

// In float the slope is the sum of two words, so it is not rounded first. They have the same sign,
// which keeps an infinity one.
template <Real V> ARGAND_INLINE V leaky_relu(V x, double slope) {
  if (Single<V> && slope > 0x1p-60 && slope < 0x1p60) {
    const auto hi = Element<V>(slope * (1 - 0x1p-23)), lo = Element<V>(slope - double(hi));
    return select(x < 0, fma(x, V(hi), x * V(lo)), x);
  }
  return select(x < 0, narrow<V>(widen(x) * slope), x);
}

template <Real V> ARGAND_PRIMITIVE V crelu(V x) { return relu(x); }
template <Real V> ARGAND_PRIMITIVE Complex<V> crelu(Complex<V> z) {
  return {relu(z.re), relu(z.im)};
}

// relu(|z| + bias) z / |z|, and 0 at 0. Error: 1 ULP.
template <Real V> ARGAND_INLINE V modrelu(V x, V bias) { return relu(abs(x) + bias) * sign(x); }
template <Real V> ARGAND_OUTLINE Complex<V> modrelu(Complex<V> z, Complex<V> bias) {
  using W = Wide<V>;
  using N = Pair<W>;
  // The modulus is a pair even for float, since the bias may cancel it.
  const ScaledComplex<W> split = split_exponent(widen(z));
  const N modulus = root(sum_of_squares(split.value.re, split.value.im));
  const W exponent = larger(split.exponent, exponent_of(widen(bias.re)));
  const N length = scale(modulus, split.exponent - exponent) + scale(widen(bias.re), -exponent);
  const N gain = length / modulus;
  const Complex<W> result =
      scale(rounded(Complex<N>{gain * split.value.re, gain * split.value.im}), exponent);
  const Complex<W> limit = select(isinf(z), widen(z), sign(widen(z)) * relu(widen(bias.re)));
  const Complex<W> finite =
      select(is_zero(widen(z)) | (length.hi <= 0), Complex<W>{W(0), W(0)}, result);
  return narrow<V>(select(isinf(z) | isinf(bias.re), limit, finite));
}

// x + w (y - x) as a sum of exact products, so that cancellation costs nothing. It is exact at
// w = 0 and w = 1. Error: 1 ULP.
template <Double V> ARGAND_INLINE V lerp(V x, V y, V w) {
  // Halves keep the difference of two huge values finite.
  const V unit = select(abs(x) + abs(y) > 0x1p1000, V(0.25), V(1));
  const Pair<V> gap = exact_sum(y * unit, -(x * unit));
  const V sum = rounded(exact_product(gap.hi, w) + x * unit + exact_product(gap.lo, w)) / unit;
  const V plain = select(isfinite(gap.hi), fma(gap.hi, w, x), fma(y, w, x * (1 - w)));
  return select(w == 0, x, select(w == 1, y, select(isfinite(sum), sum, plain)));
}
// Products of floats are exact in double, and the first sum is exact wherever it cancels.
template <Single V> ARGAND_OUTLINE V cancelling_lerp(V x, V y, V w) {
  const Wide<V> weight = widen(w);
  const Pair<Wide<V>> rest = exact_sum(Wide<V>(1), -weight);
  const V sum = narrow<V>(fma(widen(x), rest.hi, widen(y) * weight) +
                          select(isinf(x) | isinf(w), Wide<V>(0), widen(x) * rest.lo));
  return select(w == 0, x, select(w == 1, y, sum));
}
// Whether a sum that began at `start`, and was formed in double, has all of a float's digits left.
template <Single V> ARGAND_PRIMITIVE auto keeps_digits(V sum, V start) {
  return (abs(sum) * V(0x1p24) > abs(start)) & isfinite(sum);
}
// In pairs of floats, which hold the sum to 2^-46 of its larger term unless something underflows.
template <Single V> ARGAND_INLINE V lerp(V x, V y, V w) {
  const Pair<V> gap = exact_sum(y, -x), step = exact_product(gap.hi, w),
                end = exact_sum(x, step.hi);
  const V sum = end.hi + (end.lo + fma(gap.lo, w, step.lo));
  const auto usual = (abs(sum) > fma(abs(x), V(0x1p-14), V(0x1p-100))) & isfinite(sum);
  if (all(usual)) [[likely]] {
    return sum;
  }
  return select(usual, sum, cancelling_lerp(x, y, w));
}
template <Real V>
ARGAND_OUTLINE Complex<V> cancelling_lerp(Complex<V> x, Complex<V> y, Complex<V> w) {
  const auto start = extend(widen(x));
  const auto sum = rounded((extend(widen(y)) - start) * extend(widen(w)) + start);
  const auto at_end = (w.im == 0) & ((w.re == 0) | (w.re == 1));
  const auto usual = mask_for<V>(isfinite(sum)) & !at_end;
  if (all(usual)) return narrow<V>(sum);
  const Complex<V> along = {lerp(x.re, y.re, w.re), lerp(x.im, y.im, w.re)};
  const Complex<V> quarter = multiply(y * V(0.25) - x * V(0.25), w) + x * V(0.25);
  return select(usual, narrow<V>(sum), select(w.im == 0, along, quarter * V(4)));
}
template <Real V> ARGAND_INLINE Complex<V> lerp(Complex<V> x, Complex<V> y, Complex<V> w) {
  if constexpr (Single<V>) {
    const Complex<V> sum = narrow<V>((widen(y) - widen(x)) * widen(w) + widen(x));
    const auto usual = keeps_digits(sum.re, x.re) & keeps_digits(sum.im, x.im);
    if (all(usual)) [[likely]] {
      return sum;
    }
    return select(usual, sum, cancelling_lerp(x, y, w));
  } else {
    return cancelling_lerp(x, y, w);
  }
}

}  // namespace argand::math
