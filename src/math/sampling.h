// Turns random bits into samples. The elementary functions here are plain Taylor series, good to a
// few ULPs on the arguments that a sampler gives them. They skip special cases and fused
// multiply-adds, so they are quick, and equal bit for bit, on every instruction set.
#pragma once

#include "math/complex.h"
#include "math/floating.h"

namespace argand::math::sampling {

// The sum of Term(n) x^n for n in [First, Count), over x^First, in steps of Step.
template <double (*Term)(int), int Count, int First, int Step, Real V>
ARGAND_PRIMITIVE V horner_terms(V x) {
  constexpr auto coefficient = Element<V>(Term(First));
  if constexpr (First + Step >= Count) {
    return V(coefficient);
  } else {
    return horner_terms<Term, Count, First + Step, Step>(x) * x + coefficient;
  }
}

// The first terms of a power series, as an even and an odd chain to halve the latency.
template <double (*Term)(int), int InFloat, int InDouble, Real V> ARGAND_PRIMITIVE V series(V x) {
  constexpr int count = Single<V> ? InFloat : InDouble;
  const V square = x * x;
  return horner_terms<Term, count, 0, 2>(square) + x * horner_terms<Term, count, 1, 2>(square);
}

constexpr double exp_term(int n) { return n == 0 ? 1 : exp_term(n - 1) / n; }
constexpr double cos_term(int n) { return (n % 2 == 0 ? 1 : -1) * exp_term(2 * n); }
constexpr double sin_term(int n) { return (n % 2 == 0 ? 1 : -1) * exp_term(2 * n + 1); }
constexpr double twice_atanh_term(int n) { return 2.0 / (2 * n + 1); }

inline constexpr double log_of_two = 0.6931471805599453;

// For positive normal x.
template <Real V> ARGAND_INLINE V log(V x) {
  // x = 2^k m with m in [√½, √2), and log m = 2 atanh((m - 1) / (m + 1)).
  const Bits<V> lowest = to_bits(V(0.7071067811865476));
  const Bits<V> moved = to_bits(x) + (to_bits(V(1)) - lowest);
  const Bits<V> exponent = moved >> fraction_bits<V>;
  const V m = from_bits(moved - (exponent << fraction_bits<V>)+lowest);
  const V s = (m - 1) / (m + 1);
  return (small_to_real(exponent) - exponent_bias<V>)*V(log_of_two) +
         s * series<twice_atanh_term, 5, 10>(s * s);
}

// factor 2^power for power <= 0, with gradual underflow.
template <Real V> ARGAND_INLINE V times_exp2(V factor, V power) {
  power = larger(power, V(2 - 2 * exponent_bias<V>));
  const V whole = (power + integer_shift<V>()) - integer_shift<V>();
  return scale(factor * series<exp_term, 8, 13>((power - whole) * V(log_of_two)), whole);
}

// Uniform in [0, 1), on the grid of 2^-24 in float and 2^-52 in double.
template <Real V> ARGAND_INLINE V uniform(Bits<V> bits) {
  if constexpr (Single<V>) {
    return convert<float>(as_signed(bits >> 8)) * 0x1p-24F;
  } else {
    return from_bits((bits >> 12) | to_bits(V(1))) - 1;
  }
}

// Uniform in (0, 1], for taking a logarithm: as small as 2^-32 in float and 2^-53 in double.
template <Real V> ARGAND_INLINE V positive_uniform(Bits<V> bits) {
  if constexpr (Single<V>) {
    return (convert<float>(as_signed(bits >> 1)) + 0.5F) * 0x1p-31F;
  } else {
    return uniform<V>(bits) + 0x1p-53;
  }
}

// Two independent normal samples of the given variance, by the Box-Muller transform.
template <Real V>
ARGAND_INLINE Complex<V> normal_pair(Bits<V> radius_bits, Bits<V> angle_bits, V variance) {
  const V radius = root(abs(log(positive_uniform<V>(radius_bits)) * (variance + variance)));
  // The angle lies within π/4 of an axis, which the top two bits choose.
  const V angle = (uniform<V>(angle_bits << 2) - V(0.5)) * V(1.5707963267948966);
  const V square = angle * angle;
  const V along = flip_sign(radius * series<cos_term, 5, 9>(square), from_bits(angle_bits << 1));
  const V across = radius * angle * series<sin_term, 5, 8>(square);
  const auto vertical = as_signed(angle_bits) < 0;
  return {select(vertical, across, along), select(vertical, along, across)};
}

// Marsaglia and Tsang, "A simple method for generating gamma variables" (2000): with a normal x and
// t = spread x, the candidate centre (1 + t)^3 is accepted with probability exp(-3 centre r), where
// r = t - t²/2 + t³/3 - log(1 + t). This needs a concentration of at least 1; a smaller one, α, is
// raised by 1, and the sample is then multiplied by its boost, u^(1/α) for a uniform u.
template <class V> struct GammaShape {
  V centre, spread;
};

template <Real V> ARGAND_INLINE GammaShape<V> gamma_shape(V concentration) {
  const V raised = select(concentration < 0, not_a_number<V>(), V(2.0 / 3));
  const V centre = concentration + select(concentration < 1, raised, V(-1.0 / 3));
  return {centre, V(1.0 / 3) / root(centre)};
}

template <Real V> ARGAND_INLINE V gamma_candidate(V centre, V t) {
  // Rounding 1 + t would lose the narrow peak of a large concentration.
  const V base = t + 1;
  return select(t > V(-0.25), centre + centre * (t * (t * (t + 3) + 3)),
                centre * (base * base * base));
}

// A test without logarithms that implies the exact one, from r <= t⁴ / (4 min(1, 1 + t)) and
// exp(-y) >= 1 - y. It passes all but about 0.04 / centre of the candidates.
template <Real V> ARGAND_INLINE auto gamma_surely_accepts(V centre, V t, V uniform) {
  const V square = t * t;
  return (V(1) - uniform) * smaller(t + 1, V(1)) > centre * square * square * V(0.75);
}

template <Real V> ARGAND_INLINE auto gamma_accepts(V centre, V t, V uniform) {
  const V base = t + 1;
  const V seen = base - 1;  // t as the logarithm sees it, so that the terms cancel properly
  const V r = (seen - log(base)) + seen * seen * (seen * V(1.0 / 3) - V(0.5));
  // A concentration may have become invalid since it was checked. It gives NaN, and no endless
  // loop.
  return gamma_surely_accepts(centre, t, uniform) | (!isfinite(centre)) |
         ((base > 0) & (log(uniform) < centre * r * -3));
}

// Boosts are kept as log2(boost) times this, which is finite even for a subnormal concentration.
template <Real V> ARGAND_PRIMITIVE V boost_unit() { return by_precision<V>(0x1p-40, 0x1p-80); }

// What log(u) is multiplied by to give a boost in that form; 0 where none is needed.
template <Real V> ARGAND_INLINE V boost_rate(V concentration) {
  return select(concentration < 1, boost_unit<V>() * V(1 / log_of_two) / concentration, V(0));
}

template <Real V> ARGAND_INLINE V apply_boost(V sample, V boost) {
  if (all(boost == 0)) return sample;
  return times_exp2(sample, boost * (V(1) / boost_unit<V>()));
}

}  // namespace argand::math::sampling
