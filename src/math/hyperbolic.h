// Real hyperbolic functions and their inverses.
#pragma once

#include "math/exp_log.h"

namespace argand::math {

// Each function is its field times 2^exponent.
template <class N> struct SinhCosh {
  N sinh, cosh;
  Lead<N> exponent;
};

// For x >= 0. With exp(x) = (1 + p) 2^n, exp(-x) is (1 - p / (1 + p)) 2^-n, so nothing cancels.
template <ExtendedReal N> ARGAND_INLINE SinhCosh<N> extended_sinh_cosh(N x) {
  using W = Lead<N>;
  const Exponential<N> e = split_exp(saturate(x));
  const W ratio = inverse_power_of_two(smaller(W(100), e.exponent + e.exponent));
  const N shortfall = times_exact(e.fraction / one_plus(e.fraction), ratio);
  return {(e.fraction + shortfall) + sum_as<N>(W(1), -ratio),
          (e.fraction - shortfall) + sum_as<N>(W(1), ratio), e.exponent - 1};
}

// Error: 0.55 ULP, as for cosh.
template <Real V> ARGAND_INLINE V sinh(V x) {
  const auto both = extended_sinh_cosh(extend(abs(x)));
  return copysign(narrow<V>(Scaled<Extended<V>>{both.sinh, both.exponent}), x);
}
template <Real V> ARGAND_INLINE V cosh(V x) {
  const auto both = extended_sinh_cosh(extend(abs(x)));
  return narrow<V>(Scaled<Extended<V>>{both.cosh, both.exponent});
}

// A polynomial near zero, and 1 - 2 / (exp(2 x) + 1) beyond. Error: 1 ULP in float, 1.5 in double.
template <Real V> ARGAND_INLINE V tanh(V x) {
  const V size = smaller(V(20), abs(x));
  const V square = size * size;
  const V series = horner(square, pick<Single<V>>(table::tanh_float, table::tanh));
  const V near = fma(series * square, size, size);
  const V twice = size + size;
  // With the exponent's bias in the shift, the sum's low bits are those of 2^n.
  const V shift = integer_shift<V>() + exponent_bias<V>;
  const V shifted = fma(twice, V(table::log2_e[0]), shift);
  const V two_to_n = from_bits(to_bits(shifted) << fraction_bits<V>);
  // The quotient damps the rounding error of ln(2) to a small part of an ULP.
  const V rest = fma(shifted - shift, V(-table::ln2[0]), twice);
  const V far = 1 - 2 / fma(reduced_expm1(rest), two_to_n, two_to_n + 1);
  return flip_sign(select(size < by_precision<V>(0.90625, 0.625), near, far), x);
}

// log1p(excess), or log(2 x) where x is so large that the two agree and excess may have overflowed.
template <Real V> ARGAND_INLINE V log1p_or_log_twice(Extended<V> excess, V x) {
  if constexpr (Single<V>) {
    return select(x < infinity<V>(), narrow<V>(extended_log1p(excess)), x);
  } else {
    const auto huge = x > 0x1p60;
    const Pair<V> log = extended_log1p(select(huge, extend(x), excess));
    const V result =
        rounded(log + times_exact(constant<Pair<V>>(table::ln2), select(huge, V(1), V(0))));
    return select(x < infinity<V>(), result, x);
  }
}

// log1p(x + x^2 / (1 + sqrt(1 + x^2))). Error: 0.7 ULP.
template <Real V> ARGAND_INLINE V asinh(V x) {
  const Wide<V> size = widen(abs(x));
  const auto square = product_as<Extended<V>>(size, size);
  const auto excess = square / (root(square + 1) + 1) + size;
  return copysign(log1p_or_log_twice(excess, abs(x)), x);
}

// log1p(d + sqrt(d (d + 2))) with d = x - 1. Error: 0.7 ULP.
template <Real V> ARGAND_INLINE V acosh(V x) {
  const auto d = sum_as<Extended<V>>(widen(x), Wide<V>(-1));
  return select(x >= 1, log1p_or_log_twice(d + root(d * (d + 2)), x), not_a_number<V>());
}

// log1p(2 x / (1 - x)) / 2. Error: 0.7 ULP.
template <Real V> ARGAND_INLINE V atanh(V x) {
  const Wide<V> size = widen(abs(x));
  const auto log = extended_log1p((size + size) / sum_as<Extended<V>>(Wide<V>(1), -size));
  const V edge = select(abs(x) == 1, infinity<V>(), not_a_number<V>());
  return copysign(select(abs(x) < 1, narrow<V>(log) * V(0.5), edge), x);
}

}  // namespace argand::math
