// The field operations, moduli, signs and square roots, on every kind of lane. Real results are
// correctly rounded, and integers wrap. A complex error is in ULPs of the larger part.
#pragma once

#include "math/complex.h"
#include "math/floating.h"
#include "math/pair.h"

namespace argand::math {

template <class V>
concept Ordered = Real<V> || Integer<V> || Boolean<V>;

template <Real V> ARGAND_PRIMITIVE V add(V a, V b) { return a + b; }
template <Real V> ARGAND_PRIMITIVE V subtract(V a, V b) { return a - b; }
template <Real V> ARGAND_PRIMITIVE V multiply(V a, V b) { return a * b; }
template <Real V> ARGAND_PRIMITIVE V divide(V a, V b) { return a / b; }
template <Real V> ARGAND_PRIMITIVE V negative(V x) { return -x; }
template <Real V> ARGAND_PRIMITIVE V sqrt(V x) { return root(x); }
template <Real V> ARGAND_PRIMITIVE V sign(V x) {
  return select(abs(x) > 0, flip_sign(V(1), x), x + 0);
}
// NaN propagates.
template <Real V> ARGAND_PRIMITIVE V maximum(V a, V b) { return select(isnan(a), a, larger(a, b)); }
template <Real V> ARGAND_PRIMITIVE V minimum(V a, V b) {
  return select(isnan(a), a, smaller(a, b));
}

// Signed overflow is undefined, so the arithmetic is unsigned.
template <Integer V> ARGAND_PRIMITIVE V add(V a, V b) {
  return bit_cast<Element<V>>(as_unsigned(a) + as_unsigned(b));
}
template <Integer V> ARGAND_PRIMITIVE V subtract(V a, V b) {
  return bit_cast<Element<V>>(as_unsigned(a) - as_unsigned(b));
}
template <Integer V> ARGAND_PRIMITIVE V multiply(V a, V b) {
  return bit_cast<Element<V>>(as_unsigned(a) * as_unsigned(b));
}
template <Integer V> ARGAND_PRIMITIVE V negative(V x) { return subtract(V(0), x); }
template <Signed V> ARGAND_PRIMITIVE V abs(V x) { return larger(x, negative(x)); }
template <Unsigned V> ARGAND_PRIMITIVE V abs(V x) { return x; }
template <Signed V> ARGAND_PRIMITIVE V sign(V x) { return larger(smaller(x, V(1)), V(-1)); }
template <Unsigned V> ARGAND_PRIMITIVE V sign(V x) { return smaller(x, V(1)); }
template <Integer V> ARGAND_PRIMITIVE V maximum(V a, V b) { return larger(a, b); }
template <Integer V> ARGAND_PRIMITIVE V minimum(V a, V b) { return smaller(a, b); }

template <Boolean V> ARGAND_PRIMITIVE V add(V a, V b) { return a | b; }
template <Boolean V> ARGAND_PRIMITIVE V multiply(V a, V b) { return a & b; }
template <Boolean V> ARGAND_PRIMITIVE V maximum(V a, V b) { return a | b; }
template <Boolean V> ARGAND_PRIMITIVE V minimum(V a, V b) { return a & b; }
template <Boolean V> ARGAND_PRIMITIVE V abs(V x) { return x; }
template <Boolean V> ARGAND_PRIMITIVE V sign(V x) { return x; }

template <Ordered V> ARGAND_PRIMITIVE V conj(V x) { return x; }
template <Ordered V> ARGAND_PRIMITIVE V real(V x) { return x; }
template <Ordered V> ARGAND_PRIMITIVE V imag(V /*x*/) { return V(Element<V>(0)); }
template <Ordered V> ARGAND_PRIMITIVE auto equal(V a, V b) { return a == b; }
template <Ordered V> ARGAND_PRIMITIVE auto not_equal(V a, V b) { return a != b; }
template <Boolean M, class V> ARGAND_PRIMITIVE V where(M condition, V yes, V no) {
  return select(condition, yes, no);
}

template <Real V> ARGAND_PRIMITIVE Complex<V> add(Complex<V> a, Complex<V> b) { return a + b; }
template <Real V> ARGAND_PRIMITIVE Complex<V> subtract(Complex<V> a, Complex<V> b) { return a - b; }
template <Real V> ARGAND_PRIMITIVE Complex<V> negative(Complex<V> z) { return -z; }
template <Real V> ARGAND_PRIMITIVE Complex<V> conj(Complex<V> z) { return {z.re, -z.im}; }
template <Real V> ARGAND_PRIMITIVE V real(Complex<V> z) { return z.re; }
template <Real V> ARGAND_PRIMITIVE V imag(Complex<V> z) { return z.im; }
template <Real V> ARGAND_PRIMITIVE MaskOf<V> equal(Complex<V> a, Complex<V> b) {
  return (a.re == b.re) & (a.im == b.im);
}
template <Real V> ARGAND_PRIMITIVE MaskOf<V> not_equal(Complex<V> a, Complex<V> b) {
  return (a.re != b.re) | (a.im != b.im);
}
template <Real V> ARGAND_PRIMITIVE MaskOf<V> isnan(Complex<V> z) {
  return isnan(z.re) | isnan(z.im);
}
template <Real V> ARGAND_PRIMITIVE MaskOf<V> isinf(Complex<V> z) {
  return isinf(z.re) | isinf(z.im);
}
template <Real V> ARGAND_PRIMITIVE MaskOf<V> isfinite(Complex<V> z) {
  return isfinite(z.re) & isfinite(z.im);
}
template <Real V> ARGAND_PRIMITIVE MaskOf<V> is_zero(Complex<V> z) {
  return (z.re == 0) & (z.im == 0);
}

template <Real V> ARGAND_PRIMITIVE V larger_part(Complex<V> z) {
  return larger(abs(z.re), abs(z.im));
}
template <Real V> ARGAND_INLINE Complex<V> scale(Complex<V> z, V k) {
  return {scale(z.re, k), scale(z.im, k)};
}

// value 2^exponent, where the larger part of value is in [1, 2) unless it is 0 or not finite.
template <class V> struct ScaledComplex {
  Complex<V> value;
  V exponent;
};
template <Real V> ARGAND_OUTLINE ScaledComplex<V> split_exponent(Complex<V> z) {
  const V exponent = exponent_of(larger_part(z));
  return {scale(z, -exponent), exponent};
}

// Whether a sum of squares lost nothing to overflow or underflow, with room for one more product.
template <Real V> ARGAND_PRIMITIVE auto is_safe_square(V square) {
  return within(square, by_precision<V>(0x1p-80, 0x1p-900), by_precision<V>(0x1p80, 0x1p900));
}

// C99 Annex G's stand-in for an operand: the direction of an infinity, and 0 for a NaN part.
template <Real V> ARGAND_INLINE Complex<V> direction_of(Complex<V> z) {
  const auto part = [infinite = isinf(z)](V x) {
    return select(isinf(x), copysign(V(1), x), select(infinite | isnan(x), copysign(V(0), x), x));
  };
  return {part(z.re), part(z.im)};
}

template <Double V> ARGAND_RARE Complex<V> multiply_extremes(Complex<V> a, Complex<V> b) {
  const auto x = split_exponent(a);
  const auto y = split_exponent(b);
  // Only a part that overflowed is replaced: scaling may flush the other one to zero.
  const Complex<V> plain = a * b;
  const Complex<V> wide = scale(x.value * y.value, x.exponent + y.exponent);
  const auto finite = isfinite(a) & isfinite(b);
  const Complex<V> product = {select(finite & !isfinite(plain.re), wide.re, plain.re),
                              select(finite & !isfinite(plain.im), wide.im, plain.im)};
  const auto lost = isnan(product.re) & isnan(product.im) & (isinf(a) | isinf(b));
  return select(lost, direction_of(a) * direction_of(b) * infinity<V>(), product);
}
template <Single V> ARGAND_RARE Complex<V> multiply_extremes(Complex<V> a, Complex<V> b) {
  return convert<float>(multiply_extremes(convert<double>(a), convert<double>(b)));
}

// One product and one FMA a part. Error: 1.81 ULP.
template <Real V> ARGAND_INLINE Complex<V> multiply(Complex<V> a, Complex<V> b) {
  const Complex<V> product = a * b;
  const auto usual = isfinite(product.re + product.im);
  if (all(usual)) [[likely]] {
    return product;
  }
  return select(usual, product, multiply_extremes(a, b));
}

// a conj(b) / |b|^2, with the divisor in double words so that it adds no error.
template <Double V> ARGAND_INLINE Complex<V> divide_in_range(Complex<V> a, Complex<V> b) {
  const Pair<V> inverse = V(1) / sum_of_squares(b.re, b.im);
  const Complex<V> top = a * conj(b);
  return {copysign(fma(top.re, inverse.hi, top.re * inverse.lo), top.re),
          copysign(fma(top.im, inverse.hi, top.im * inverse.lo), top.im)};
}

template <Double V> ARGAND_RARE Complex<V> divide_extremes(Complex<V> a, Complex<V> b) {
  const auto x = split_exponent(a);
  const auto y = split_exponent(b);
  Complex<V> quotient = scale(divide_in_range(x.value, y.value), x.exponent - y.exponent);
  const Complex<V> direction = direction_of(a) * conj(direction_of(b));
  quotient = select(isinf(a) & isfinite(b), direction * infinity<V>(), quotient);
  const Complex<V> zero = {copysign(V(0), direction.re), copysign(V(0), direction.im)};
  quotient = select(isfinite(a) & isinf(b), zero, quotient);
  return select(is_zero(b), a * copysign(infinity<V>(), b.re), quotient);
}

// Error: 3.6 ULP.
template <Double V> ARGAND_INLINE Complex<V> divide(Complex<V> a, Complex<V> b) {
  const Complex<V> quotient = divide_in_range(a, b);
  const V size = abs(a.re) + abs(a.im);
  const auto usual =
      is_safe_square(squared_modulus(b)) & (within(size, V(0x1p-450), V(0x1p450)) | (size == 0));
  if (all(usual)) [[likely]] {
    return quotient;
  }
  return select(usual, quotient, divide_extremes(a, b));
}

// In double, where no product of floats leaves the range. Error: 0.71 ULP.
template <Single V> ARGAND_INLINE Complex<V> divide(Complex<V> a, Complex<V> b) {
  const auto x = convert<double>(a);
  const auto y = convert<double>(b);
  const Complex<V> quotient = convert<float>(x * conj(y) * (1.0 / squared_modulus(y)));
  const auto usual = isfinite(quotient.re + quotient.im);
  if (all(usual)) [[likely]] {
    return quotient;
  }
  return select(usual, quotient, convert<float>(divide_extremes(x, y)));
}

template <Double V> ARGAND_RARE V modulus_extremes(Complex<V> z) {
  const auto x = split_exponent(z);
  return select(isinf(z), infinity<V>(), scale(root(squared_modulus(x.value)), x.exponent));
}

// In double. Error: 0.51 ULP.
template <Single V> ARGAND_INLINE V precise_modulus(Complex<V> z) {
  return select(isinf(z), infinity<V>(), convert<float>(root(squared_modulus(convert<double>(z)))));
}
template <Single V> ARGAND_RARE V modulus_extremes(Complex<V> z) { return precise_modulus(z); }

// Error: 1.21 ULP.
template <Real V> ARGAND_INLINE V abs(Complex<V> z) {
  const V square = squared_modulus(z);
  const auto usual = is_safe_square(square) | is_zero(z);
  if (all(usual)) [[likely]] {
    return root(square);
  }
  return select(usual, root(square), modulus_extremes(z));
}

// z / |z|: 0 at 0, the direction of an infinity, and NaN if either part is. Error: 3 ULP in double,
// 0.71 in float.
template <Real V> ARGAND_OUTLINE Complex<V> sign(Complex<V> z) {
  auto w = convert<double>(z);
  const auto usual = is_safe_square(squared_modulus(w));
  if (!all(usual)) {
    w = select(usual | isnan(w), w, split_exponent(direction_of(w)).value);
    w = select(is_zero(w), decltype(w){Wide<V>(0), Wide<V>(0)}, w);
  }
  const auto size = root(larger(smallest_normal<Wide<V>>(), squared_modulus(w)));
  // Double has the room for one more rounding on the way to a float.
  return convert<Element<V>>(Single<V> ? w * (1 / size) : decltype(w){w.re / size, w.im / size});
}

// The root of |re| + i |im|, by the half-angle formula and one Newton step.
template <Real V> ARGAND_INLINE Complex<V> first_octant_root(Complex<V> z) {
  const V x = abs(z.re);
  const V y = abs(z.im);
  const V modulus = root(squared_modulus(z));
  const V big = root((modulus + x) * V(0.5));
  const V small = y / (big + big);
  const V miss_re = fma(small, small, fma(-big, big, x));
  const V miss_im = fma(-(big + big), small, y);
  const V step = V(0.5) / modulus;
  return {fma(fma(miss_re, big, miss_im * small), step, big),
          fma(fma(miss_im, big, -(miss_re * small)), step, small)};
}

template <Real V> ARGAND_RARE Complex<V> first_octant_root_extremes(Complex<V> z) {
  const V half = round_down(exponent_of(larger_part(z)) * V(0.5));
  V big = scale(first_octant_root(scale(z, -(half + half))).re, half);
  big = select(isinf(z), infinity<V>(), big);
  const V small = select(isinf(z.im), big, abs(z.im) / (big + big));
  return select(is_zero(z), Complex<V>{V(0), V(0)}, Complex<V>{big, small});
}

// Principal square root, with the cut on the negative real axis. Error: 1 ULP, or 2 beyond
// 2^±40 in float and 2^±450 in double.
template <Real V> ARGAND_INLINE Complex<V> sqrt(Complex<V> z) {
  Complex<V> w = first_octant_root(z);
  const auto usual = is_safe_square(squared_modulus(z));
  if (!all(usual)) [[unlikely]] {
    w = select(usual, w, first_octant_root_extremes(z));
  }
  const auto left = z.re < 0;
  return {select(left, w.im, w.re), copysign(select(left, w.re, w.im), z.im)};
}

}  // namespace argand::math
