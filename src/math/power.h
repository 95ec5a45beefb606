// Powers, real, complex and integer, and their special cases under their own names.
#pragma once

#include "math/complex_exp.h"
#include "math/complex_log.h"

namespace argand::math {

template <class V> ARGAND_INLINE V square(V x) { return multiply(x, x); }
template <Real V> ARGAND_PRIMITIVE V reciprocal(V x) { return 1 / x; }
template <Real V> ARGAND_INLINE Complex<V> reciprocal(Complex<V> z) {
  // This zero's sign makes the quotient conj(z) / |z|^2, signed zeros included.
  return divide(Complex<V>{V(1), flip_sign(copysign(V(0), -z.re), z.im)}, z);
}
template <Real V> ARGAND_INLINE V hypot(V x, V y) {
  if constexpr (Single<V>) {
    return precise_modulus(Complex<V>{x, y});
  } else {
    return abs(Complex<V>{x, y});
  }
}

// The quotient 1 / sqrt(x), rounded twice. Error: 1.5 ULP.
template <Real V> ARGAND_PRIMITIVE V rsqrt(V x) { return 1 / root(x); }

// Error: 0.71 ULP in complex64, 3.5 in complex128.
template <Real V> ARGAND_OUTLINE Complex<V> rsqrt(Complex<V> z) {
  return narrow<V>(reciprocal(sqrt(widen(z))));
}

// x^y for a positive finite x and a finite y.
template <Real V> ARGAND_INLINE V positive_power(V x, V y) {
  return narrow<V>(extended_exp(precise_log(extend(x)) * widen(y)));
}

template <Real V> ARGAND_OUTLINE V pow_anywhere(V x, V y) {
  const V size = abs(x);
  const auto limit = (size == 0) | isinf(size) | isinf(y);
  V result =
      select(limit, select((size > 1) ^ (y < 0), infinity<V>(), V(0)), positive_power(size, y));
  result = select(size == 1, size, result);
  const auto whole = round_even(y) == y;
  const V half = y * V(0.5);
  result = select(whole & (round_even(half) != half), flip_sign(result, x), result);
  const auto undefined = isnan(x) | isnan(y) | ((x < 0) & isfinite(x) & !whole);
  return select((x == 1) | (y == 0), V(1), select(undefined, not_a_number<V>(), result));
}

// exp(y log(x)) in extended precision. Error: 0.55 ULP in float, 1 in double.
template <Real V> ARGAND_INLINE V pow(V x, V y) {
  // A square, and the first power in its derivative, are by far the most common.
  const auto simple = (y == 2) | (y == 1);
  const V product = x * select(y == 2, x, V(1));
  if (all(simple)) return product;
  if (all((x > 0) & (x < infinity<V>()) & isfinite(y))) [[likely]] {
    return select(simple, product, positive_power(x, y));
  }
  return select(simple, product, pow_anywhere(x, y));
}

// Wraps. A negative exponent gives the quotient 1 / x^-y, truncated: 0 unless x is 1 or -1.
template <Integer V> ARGAND_INLINE V pow(V x, V y) {
  using U = Bits<V>;
  U base = as_unsigned(x);
  U count = as_unsigned(y);
  U result(1);
  if constexpr (Signed<V>) {
    count = select(y < 0, count & 1, count);
    result = select((y < 0) & (x != 1) & (x != -1), U(0), result);
  }
  for (; any(count != U(0)); count = count >> 1) {
    result = select((count & 1) != U(0), result * base, result);
    base *= base;
  }
  return bit_cast<Element<V>>(result);
}

inline constexpr int largest_multiplied_power = 64;

// z^n by squaring, which is exact where the result is, as in (1 + i)^2 = 2i.
template <Real V> ARGAND_OUTLINE Complex<V> whole_power(Complex<V> z, V n) {
  using C = Complex<Extended<V>>;
  using W = Wide<V>;
  const Scaled<C> split = normalize(Scaled<C>{extend(z), W(0)});
  C base = split.value;
  if (any(n < 0)) base = select(n < 0, inverse_of(base), base);
  C result = extend(Complex<V>{V(1), V(0)});
  auto count = convert<i32>(abs(n));
  while (true) {
    result = select((count & 1) != 0, result * base, result);
    count = count >> 1;
    if (!any(count != 0)) break;
    base = base * base;
  }
  return narrow<V>(Scaled<C>{result, split.exponent * widen(n)});
}

// exp(w log(z)) for finite arguments and a nonzero z.
template <Real V> ARGAND_OUTLINE Complex<V> general_power(Complex<V> z, Complex<V> w) {
  using N = Extended<V>;
  using W = Wide<V>;
  Complex<N> log;
  if constexpr (Paired<N>) {
    log = precise_log(extend(z));
  } else {
    log = upper_log(z);
    log.im = flip_sign(log.im, widen(z.im));
  }
  const Complex<N> product = log * extend(w);
  const Scaled<N> size = extended_exp(product.re);
  const auto [sin, cos] = sincos_for<V>(leading(product.im));
  Complex<W> turn = {cos, sin};
  if constexpr (Paired<N>) {
    const W lo = clamp(product.im.lo, W(-0x1p-26), W(0x1p-26));
    turn = {fma(-sin, lo, cos), fma(cos, lo, sin)};
  }
  return narrow<V>(Scaled<Complex<W>>{turn * rounded(size.value), size.exponent});
}

template <Real V> ARGAND_RARE Complex<V> power_limits(Complex<V> z, Complex<V> w) {
  const Complex<V> zero = {V(0), V(0)};
  const Complex<V> log_z = log(z);
  const Complex<V> product = select(
      w.im == 0, Complex<V>{log_z.re * w.re, select(log_z.im == 0, log_z.im, log_z.im * w.re)},
      multiply(w, log_z));
  return select(is_zero(z) & (w.re > 0), zero, exp(product));
}

// The principal value. Error: 1 ULP for a whole w up to 64 in size. Otherwise it is 1 ULP in
// complex64 and 3 in complex128, times the conditioning 1 + |w log z| / 4.
template <Real V> ARGAND_INLINE Complex<V> pow(Complex<V> z, Complex<V> w) {
  const auto usual = isfinite(z) & isfinite(w) & !is_zero(z);
  const auto whole =
      (w.im == 0) & (round_even(w.re) == w.re) & (abs(w.re) <= largest_multiplied_power);
  Complex<V> result = z;
  if (any(whole)) result = whole_power(z, select(whole, w.re, V(0)));
  if (!all(whole)) result = select(whole, result, general_power(z, w));
  if (!all(usual)) [[unlikely]] {
    result = select(usual, result, power_limits(z, w));
    result = select(is_zero(w), Complex<V>{V(1), V(0)}, result);
  }
  return result;
}

// x^|exponent| by squaring. Only a size from 1 to largest_multiplied_power has a meaning.
template <class N> ARGAND_PRIMITIVE N multiplied_power(N x, double exponent) {
  const double size = exponent < 0 ? -exponent : exponent;
  int n = size >= 1 && size <= largest_multiplied_power ? int(size) : 1;
  for (; n % 2 == 0; n /= 2) x = x * x;
  N result = x;
  while ((n /= 2) > 0) {
    x = x * x;
    if (n % 2 == 1) result = result * x;
  }
  return result;
}

// The square is kept exact, so only the last product rounds.
template <Real V> ARGAND_PRIMITIVE V cube(V x) {
  const Pair<V> square = exact_product(x, x);
  const V plain = square.hi * x;
  return select(isfinite(plain) & (plain != 0), fma(square.hi, x, square.lo * x), plain);
}

// pow for an exponent that is the same in every lane, and that plan/powers.cpp finds simple.
// Error: 1 ULP in float, 1.5 in double.
template <Real V> ARGAND_PRIMITIVE V simple_power(V x, double exponent) {
  if (exponent == 3) return cube(x);
  if (exponent == 0.5 || exponent == -0.5) {
    // Unlike a root, a power of -0 or of minus infinity is positive.
    const V size = select(x == -infinity<V>(), -x, x + 0);
    return exponent > 0 ? root(size) : narrow<V>(rsqrt(widen(size)));
  }
  const Wide<V> power = multiplied_power(widen(x), exponent);
  return narrow<V>(exponent < 0 ? 1 / power : power);
}

template <Real V> ARGAND_RARE Complex<V> pow_rarely(Complex<V> z, double exponent) {
  return pow(z, Complex<V>{V(Element<V>(exponent)), V(0)});
}
// Error: 1.5 ULP for a square, and otherwise 0.71.
template <Real V> ARGAND_PRIMITIVE Complex<V> simple_power(Complex<V> z, double exponent) {
  Complex<V> result;
  if (exponent == 2) {
    result = z * z;
  } else if (exponent == 3) {
    result = narrow<V>(widen(z) * (widen(z) * widen(z)));
  } else {
    Complex<Wide<V>> base = widen(z);
    if (exponent < 0) base = conj(base) * (1 / squared_modulus(base));
    result = narrow<V>(multiplied_power(base, exponent));
  }
  const auto usual = isfinite(result.re + result.im);
  if (all(usual)) [[likely]] {
    return result;
  }
  return select(usual, result, pow_rarely(z, exponent));
}

}  // namespace argand::math
