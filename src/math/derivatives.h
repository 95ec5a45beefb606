// Derivatives whose formula in other operators would cancel, overflow, cross a branch cut or fail
// at zero. Each is a private operator whose own derivative closes over the same set.
#pragma once

#include "math/activation.h"
#include "math/bessel.h"
#include "math/error_function.h"
#include "math/incomplete_gamma.h"
#include "math/power.h"

namespace argand::math {

// The derivative of tanh, as 4 e / (1 + e)^2 with e = exp(-2 |x|). Error: 4 ULP.
template <Real V> ARGAND_INLINE V sech_squared(V x) {
  const V e = exp(abs(x) * -2);
  return e * 4 / fma(e, e + 2, V(1));
}
template <Real V> ARGAND_OUTLINE Complex<V> sech_squared_anywhere(Complex<V> z) {
  return narrow<V>(square(reciprocal(cosh(widen(z)))));
}
template <Real V> ARGAND_INLINE Complex<V> sech_squared(Complex<V> z) {
  if constexpr (Double<V>) {
    return sech_squared_anywhere(z);
  } else {
    // With e = exp(-2 |x|), cosh(z) is ((1 + e) cos y + i (1 - e) sin y) / (2 sqrt(e)).
    using W = Wide<V>;
    const Exponential<W> parts = split_exp(widen(abs(z.re)) * -2);
    const W unit = power_of_two(parts.exponent);
    const W e = fma(parts.fraction, unit, unit);
    const W shortfall = fma(-parts.fraction, unit, 1 - unit);
    const SinCos<W> turn = sincos_for<V>(widen(z.im));
    const Complex<W> c = {(1 + e) * turn.cos, flip_sign(shortfall, -widen(z.re)) * turn.sin};
    const W size = squared_modulus(c);
    const Complex<V> result = narrow<V>(c * c * (e * 4 / (size * size)));
    const auto usual = (abs(z.re) < 100) & isfinite(z.im);
    if (all(usual)) [[likely]] {
      return result;
    }
    return select(usual, result, sech_squared_anywhere(z));
  }
}

// The derivative of tan.
template <Real V> ARGAND_INLINE V sec_squared(V x) {
  const V slope = tan(x);
  return fma(slope, slope, V(1));
}
template <Real V> ARGAND_INLINE Complex<V> sec_squared(Complex<V> z) {
  return sech_squared(times_i(z));
}

// 1 / sqrt(1 - x^2), on the same side of its cuts as asin.
template <Real V> ARGAND_INLINE V asin_derivative(V x) { return rsqrt(fma(-x, x, V(1))); }
template <Real V> ARGAND_OUTLINE Complex<V> asin_derivative(Complex<V> z) {
  using C = Complex<Wide<V>>;
  const C w = widen(z);
  return narrow<V>(multiply(rsqrt(C{1 - w.re, -w.im}), rsqrt(C{1 + w.re, w.im})));
}

// 1 / sqrt(1 + x^2).
template <Real V> ARGAND_INLINE V asinh_derivative(V x) {
  return 1 / select(abs(x) > V(0x1p40), abs(x), root(fma(x, x, V(1))));
}
template <Real V> ARGAND_INLINE Complex<V> asinh_derivative(Complex<V> z) {
  return asin_derivative(times_i(z));
}

// 1 / (1 + x^2).
template <Real V> ARGAND_INLINE V atan_derivative(V x) {
  const V shrink = select(abs(x) > V(0x1p40), by_precision<V>(0x1p-64, 0x1p-512), V(1));
  const V unit = shrink * shrink;
  return shrink / fma(x * shrink, x * shrink, unit) * shrink;
}
template <Real V> ARGAND_OUTLINE Complex<V> atan_derivative(Complex<V> z) {
  using C = Complex<Wide<V>>;
  const C w = widen(z);
  return narrow<V>(divide(reciprocal(C{w.re, w.im + 1}), C{w.re, w.im - 1}));
}

// x / (x^2 + y^2), and 0 at the origin: the derivative of atan2(y, x) in y.
template <Real V> ARGAND_INLINE V angle_derivative(V x, V y) {
  const Complex<V> z = {x, y};
  return select(is_zero(z), V(0), reciprocal(z).re);
}

// x / hypot(x, y), and 0 at the origin: the derivative of hypot in x.
template <Real V> ARGAND_INLINE V hypot_derivative(V x, V y) {
  const Wide<V> square = squared_modulus(widen(Complex<V>{x, y}));
  const V result = narrow<V>(widen(x) / root(square));
  const auto usual = is_safe_square(square);
  if (all(usual)) [[likely]] {
    return result;
  }
  return select(usual, result, sign(Complex<V>{x, y}).re);
}

// y x^(y - 1), and 0 where y is 0.
template <Real V> ARGAND_INLINE V pow_derivative(V x, V y) {
  const Pair<V> lowered = exact_sum(y, V(-1));
  V result = y * pow(x, lowered.hi);
  // The logarithm amplifies the rounding of y - 1.
  const auto inexact = (abs(lowered.lo) > 0) & isfinite(result) & (result != 0) & isfinite(x);
  if (any(inexact)) result = select(inexact, fma(lowered.lo * log(abs(x)), result, result), result);
  return select(y == 0, V(0), result);
}
template <Real V> ARGAND_INLINE Complex<V> pow_derivative(Complex<V> z, Complex<V> w) {
  const Complex<V> result = multiply(w, pow(z, Complex<V>{w.re - 1, w.im}));
  return select(is_zero(w), Complex<V>{V(0), V(0)}, result);
}

// exp(-rate x^2) with the square exact, for a rate that is a power of two or the negative of one.
template <Real V> ARGAND_INLINE V gaussian(V x, double rate) {
  const V size = smaller(V(100), abs(x));
  const Pair<V> exponent = exact_product(size * V(-rate), size);
  return exp(exponent.hi) * (1 + exponent.lo);
}
// The rate must be 1.
template <Real V> ARGAND_OUTLINE Complex<V> gaussian(Complex<V> z, double /*rate*/) {
  return narrow<V>(times_gaussian(Complex<Wide<V>>{Wide<V>(1), Wide<V>(0)}, widen(z)));
}

// s(x) (1 + x s(-x)), where s is the logistic function.
template <Real V> ARGAND_INLINE V silu_derivative(V x) {
  const V size = smaller(V(800), abs(x)), half = exp(size * V(-0.5)), e = half * half;
  const V inverse = 1 / (1 + e);
  // The second factor of e comes last, so that nothing underflows before the result does.
  const V left = fma(-size, inverse, V(1)) * inverse * half * half;
  return select(x < 0, left, 1 - left);
}
template <Real V> ARGAND_OUTLINE Complex<V> silu_derivative(Complex<V> z) {
  const Complex<V> finite = select(isinf(z), Complex<V>{V(0), V(0)}, z);
  return sigmoid(z) + multiply(silu(finite), sigmoid(-z));
}

// The normal distribution function plus x times its density.
template <Real V> ARGAND_INLINE V gelu_derivative(V x) {
  const V size = smaller(by_precision<V>(15, 39), abs(x));
  const V tail =
      size * gaussian(size, 0.5) * V(table::inverse_root_two_pi[0]) - normal_tail(size, V(1));
  return select(x < 0, -tail, 1 + tail);
}

// s(u) (1 + x u' s(-u)), where s is the logistic function and u the cubic.
template <Real V> ARGAND_INLINE V gelu_tanh_derivative(V x) {
  x = clamp(x, V(-40), V(40));
  const Pair<V> u = gelu_cubic(x);
  const V slope = fma(x * x, V(3 * table::gelu_cubic[0]), V(table::gelu_linear[0]));
  return times_logistic(fma(x * slope, sigmoid(-u.hi), V(1)), u.hi, u.lo);
}

// The nth derivative of sinc, for n >= 1: its Taylor series near 0, and beyond that the recurrence
// z f(n) = pi^(n - 1) sin(pi z + n pi / 2) - n f(n - 1), which is stable there.
template <Real V> ARGAND_OUTLINE Complex<V> sinc_derivative(Complex<V> z, double order) {
  using W = Wide<V>;
  using C = Complex<W>;
  const int n = int(clamp(order, 1.0, 100.0));
  const C w = widen(z);
  const C u = w * W(table::pi[0]);
  const auto near = squared_modulus(u) < W(0.5 * (n + 1) * (n + 1));
  C result = {W(0), W(0)};
  if (any(near)) {
    const C factor = -(u * u);
    C term = (n % 2 == 0 ? C{W(1), W(0)} : u) * W((n + 1) / 2 % 2 == 0 ? 1 : -1);
    for (int k = n % 2; k < 20 + 3 * n; k += 2) {
      result = result + term * W(1.0 / (n + k + 1));
      term = term * factor * W(1.0 / ((k + 1) * (k + 2)));
    }
  }
  if (!all(near)) {
    const auto turn = extended_sincos_pi<Pair<W>>(w.re);
    const auto both =
        extended_sinh_cosh(constant<Pair<W>>(table::pi) * smaller(W(1000), abs(w.im)));
    const W sinh = flip_sign(both.sinh.hi, w.im);
    C wave = {turn.sin.hi * both.cosh.hi, turn.cos.hi * sinh};
    C next = {turn.cos.hi * both.cosh.hi, -turn.sin.hi * sinh};
    const C inverse = reciprocal(w) * W(1 / table::pi[0]);
    C far = wave * inverse;
    for (int k = 1; k <= n; ++k) {
      far = (next - far * W(k)) * inverse;
      const C turned = -wave;
      wave = next;
      next = turned;
    }
    result = select(near, result,
                    select(isinf(w.re) & isfinite(w.im), C{W(0), W(0)}, scale(far, both.exponent)));
  }
  for (int k = 0; k < n; ++k) result = result * W(table::pi[0]);
  return narrow<V>(result);
}
template <Real V> ARGAND_INLINE V sinc_derivative(V x, double order) {
  return sinc_derivative(Complex<V>{x, V(0)}, order).re;
}

// (2 k)! / (4^k k!^2), the mean of cos^(2 k).
template <class T> ARGAND_INLINE T central_binomial(int k) {
  T product = 1;
  for (int j = 1; j <= k; ++j) product *= (j - 0.5) / j;
  return product;
}

// The sum of a series of positive terms, each next(term, k) of the one before.
// It is carried to the precision of V.
template <Real V, Double W, class M, class Next>
ARGAND_INLINE W positive_series(W term, M active, Next next) {
  W sum = term;
  for (int k = 0; k < 1000 && any(active); ++k) {
    term = next(term, k);
    sum = select(active, sum + term, sum);
    active = active & (term > sum * (Single<V> ? 0x1p-28 : 0x1p-56));
  }
  return sum;
}

// The nth derivative of i0, by its Taylor series.
template <Real V> ARGAND_OUTLINE V i0_derivative(V x, double order) {
  using W = Wide<V>;
  const int n = int(clamp(order, 1.0, 100.0));
  const int odd = n % 2;
  const W size = widen(abs(x));
  const W first = (odd != 0 ? size : W(1)) * central_binomial<double>((n + 1) / 2);
  const V sum = narrow<V>(positive_series<V>(first, !isnan(size), [&](W term, int k) {
    const double power = 2 * k + odd;
    return term * (size * ((n + power + 1) / ((n + power + 2) * (power + 1) * (power + 2)))) * size;
  }));
  return odd != 0 ? flip_sign(sum, x) : select(isnan(x), x, sum);
}

// The nth derivative of i0e from the right, for x >= 0. It is Kummer's function
// (-2)^n c(n) exp(-2 x) M(1/2, n + 1, 2 x), by its power series or its asymptotic one.
template <Real V> ARGAND_OUTLINE V i0e_derivative_by_series(V x, double order) {
  using W = Wide<V>;
  const int n = int(clamp(order, 1.0, 50.0));
  const W wide = widen(x);
  const auto near = wide < 24 + 3 * n;
  W small = exp(wide * -2) * positive_series<V>(W(1), near, [&](W term, int k) {
              return term * wide * ((2 * k + 1.0) / ((k + 1.0) * (k + n + 1)));
            });
  const W inverse = 1 / wide;
  W large = rsqrt(wide) * table::inverse_root_two_pi[0] *
            positive_series<V>(W(1), !near, [&](W term, int k) {
              return term * inverse * ((k + 0.5) * (k + n + 0.5) / (2 * k + 2));
            });
  for (int k = 1; k <= n; ++k) {
    small *= (1.0 - 2 * k) / k;
    large *= inverse * (0.5 - k);
  }
  return narrow<V>(select(near, small, large));
}

// The first two are also differences of i0e and i1e. Those cancel to about 1 / x^2 of their size,
// for which double has digits to spare while the result is a float and x is small.
template <Real V> ARGAND_INLINE V i0e_derivative(V x, double order) {
  if (Double<V> || order >= 3) return i0e_derivative_by_series(x, order);
  using W = Wide<V>;
  const W wide = widen(x), odd = rounded(extended_i1e<Pair<W>>(wide));
  const W first = odd - rounded(extended_i0e<Pair<W>>(wide));
  const V result =
      narrow<V>(order < 2 ? first : first * -2 - select(wide == 0, W(0.5), odd / wide));
  const auto near = within(x, V(0), V(1024));
  return all(near) ? result : select(near, result, i0e_derivative_by_series(x, order));
}

// The nth derivative in a of f(a), which varies like the gamma density at x, from the polynomial
// through 11 points. A first derivative is good to about 1e-13, and each further one loses 2
// digits.
template <Double W, class F> ARGAND_INLINE W shape_derivative(W a, W x, int n, F f) {
  constexpr int reach = 5;
  if (n < 0 || n > 2 * reach) return not_a_number<W>();
  const W rate = abs(log(x) - log(a + 1)) + rsqrt(a + 1);
  const W step = scale(W(1), exponent_of(smaller(a, 1 / rate)) - 4);
  W sum(0);
  for (int node = -reach; node <= reach; ++node) {
    double basis[2 * reach + 1] = {1};
    for (int other = -reach; other <= reach; ++other) {
      if (other == node) continue;
      for (int k = n; k >= 0; --k) {
        basis[k] = ((k > 0 ? basis[k - 1] : 0) - other * basis[k]) / (node - other);
      }
    }
    sum = fma(f(fma(step, W(node), a)), W(basis[n]), sum);
  }
  const auto flat = (x == 0) | isinf(x);
  for (int k = 1; k <= n; ++k) sum = sum * k / step;
  return select(flat, W(0), sum);
}

// x^(a - 1) exp(-x) / gamma(a), the derivative of gammainc in x.
template <Double W> ARGAND_OUTLINE W gamma_density(W a, W x) {
  const Pair<W> log =
      log_gamma_weight(a, x, gamma_deficit(a, x)) + precise_log(extend(a)) - precise_log(extend(x));
  const W inside = select(log.hi > -1000, narrow<W>(extended_exp(log)), W(0));
  const W at_zero = select(a < 1, infinity<W>(), select(a == 1, a, W(0)));
  const W result = select(x == 0, at_zero, select((a == 0) | isinf(a) | isinf(x), W(0), inside));
  return select((a >= 0) & (x >= 0), result, not_a_number<W>());
}
// Its nth derivative in a.
template <Real V> ARGAND_OUTLINE V gamma_density(V a, V x, double n) {
  const Wide<V> at = widen(x);
  const auto density = [&](Wide<V> shape) { return gamma_density(shape, at); };
  return narrow<V>(n >= 1 ? shape_derivative(widen(a), at, int(smaller(n, 99.0)), density)
                          : density(widen(a)));
}

// The nth derivative of gammainc in a, for n >= 1, taken from whichever of P and Q is smaller.
template <Real V> ARGAND_OUTLINE V gammainc_shape_derivative(V a, V x, double n) {
  using W = Wide<V>;
  const W at = widen(x);
  const auto lower = incomplete_gamma<W>(widen(a), at, false) < 0.5;
  return narrow<V>(shape_derivative(widen(a), at, n < 0 ? -1 : int(smaller(n, 99.0)), [&](W shape) {
    const W p = any(lower) ? incomplete_gamma<W>(shape, at, false) : at;
    return all(lower) ? p : select(lower, p, -incomplete_gamma<W>(shape, at, true));
  }));
}

// d log x / da along a quantile x of the gamma distribution of shape a. The series of P gives it as
// the sum of x^k (digamma(a + k + 1) - log x) / (a (a + 1) ... (a + k)). That cancels in the upper
// tail and is long for a large x, where the differences above take over. Error: 1e-12 relative.
template <Real V> ARGAND_OUTLINE V gamma_quantile_derivative(V shape, V point) {
  using W = Wide<V>;
  const W a = widen(shape), x = widen(point), log_x = log(x);
  const auto summed = (a > 0) & (x > 0) & (x < 1000) & (x - a < 20 + 5 * root(a));
  W term = select(summed, W(1), W(0)), mass = term;
  W factor = digamma(a + 1) - log_x, sum = term * factor;
  for (int k = 1; k < 500 && any(term > mass * 0x1p-60); ++k) {
    const W inverse = 1 / (a + k);
    // A finished lane adds nothing more, so its result does not depend on its neighbours.
    term = select(term > mass * 0x1p-60, term * (x * inverse), W(0));
    factor += inverse;
    sum = fma(term, factor, sum);
    mass += term;
  }
  const auto accurate = summed & (mass * (abs(log_x) + 1) < abs(sum) * 0x1p12);
  if (all(accurate)) return narrow<V>(sum / a);
  return narrow<V>(
      select(accurate, sum / a, -gammainc_shape_derivative(a, x, 1) / (gamma_density(a, x) * x)));
}

}  // namespace argand::math
