// Forward Fourier transforms of a few points, each of which is a register of complex numbers.
#pragma once

#include "cpu/fft/kernels.h"
#include "cpu/simd/native.h"

namespace argand::cpu::ARGAND_ISA {

template <class T> struct Points {
  using R = Register<T>;
  R re, im;

  ARGAND_PRIMITIVE static R all(T value) { return native::splat<R>(value); }

  friend ARGAND_PRIMITIVE Points operator+(Points a, Points b) {
    return {a.re + b.re, a.im + b.im};
  }
  friend ARGAND_PRIMITIVE Points operator-(Points a, Points b) {
    return {a.re - b.re, a.im - b.im};
  }
  friend ARGAND_PRIMITIVE Points operator*(Points a, T b) { return {a.re * b, a.im * b}; }
  friend ARGAND_PRIMITIVE Points operator*(Points a, Points b) {
    return {native::multiply_add(a.re, b.re, -(a.im * b.im)),
            native::multiply_add(a.re, b.im, a.im * b.re)};
  }
  // a + b * weight.
  friend ARGAND_PRIMITIVE Points add_weighted(Points a, Points b, T weight) {
    return {native::multiply_add(b.re, all(weight), a.re),
            native::multiply_add(b.im, all(weight), a.im)};
  }
  friend ARGAND_PRIMITIVE Points over_i(Points a) { return {a.im, -a.re}; }
  friend ARGAND_PRIMITIVE Points conjugate(Points a) { return {a.re, -a.im}; }
};

// Calls body(i) for each i below the radix: unrolled, or as a loop if the Radix is 0.
template <int Radix, int First = 0, class Body>
ARGAND_PRIMITIVE void each_point(int radix, const Body& body) {
  if constexpr (Radix == 0) {
    if (radix < 1) __builtin_unreachable();
    for (int i = 0; i < radix; ++i) body(i);
  } else if constexpr (First < Radix) {
    body(First);
    each_point<Radix, First + 1>(radix, body);
  }
}

template <class T>
ARGAND_PRIMITIVE void four_points(Points<T>& a, Points<T>& b, Points<T>& c, Points<T>& d) {
  const Points<T> even_sum = a + c, even_gap = a - c, odd_sum = b + d, odd_gap = over_i(b - d);
  a = even_sum + odd_sum;
  b = even_gap + odd_gap;
  c = even_sum - odd_sum;
  d = even_gap - odd_gap;
}

// Transforms x, which it spoils, and gives each result to put(index, value). A Radix of 0 stands
// for the stage's own, which is odd.
template <int Radix, class T, class Put>
ARGAND_PRIMITIVE void butterfly(const FourierStage<T>& stage, Points<T>* x, const Put& put) {
  using P = Points<T>;
  if constexpr (Radix == 1) {
    put(0, x[0]);
  } else if constexpr (Radix == 2) {
    put(0, x[0] + x[1]);
    put(1, x[0] - x[1]);
  } else if constexpr (Radix == 4) {
    four_points(x[0], x[1], x[2], x[3]);
    each_point<4>(4, [&](int i) ARGAND_LAMBDA { put(i, x[i]); });
  } else if constexpr (Radix == 8) {
    constexpr T root_half = T(0.70710678118654752440L);
    four_points(x[0], x[2], x[4], x[6]);
    four_points(x[1], x[3], x[5], x[7]);
    put(0, x[0] + x[1]);
    put(4, x[0] - x[1]);
    put(2, x[4] + over_i(x[5]));
    put(6, x[4] - over_i(x[5]));
    const P first = x[3] + over_i(x[3]), third = over_i(x[7]) - x[7];
    put(1, add_weighted(x[2], first, root_half));
    put(5, add_weighted(x[2], first, -root_half));
    put(3, add_weighted(x[6], third, root_half));
    put(7, add_weighted(x[6], third, -root_half));
  } else {
    // Sums of mirrored points meet only cosines, and their differences only sines.
    const int radix = Radix ? Radix : stage.radix;
    P total = x[0];
    each_point<Radix / 2>(radix / 2, [&](int i) ARGAND_LAMBDA {
      const P low = x[i + 1], high = x[radix - 1 - i];
      x[i + 1] = low + high;
      x[radix - 1 - i] = low - high;
      total = total + x[i + 1];
    });
    put(0, total);
    each_point<Radix / 2>(radix / 2, [&](int k) ARGAND_LAMBDA {
      P even = x[0], odd{};
      int turn = 0;
      each_point<Radix / 2>(radix / 2, [&](int i) ARGAND_LAMBDA {
        turn += k + 1;
        if (turn >= radix) turn -= radix;
        even = add_weighted(even, x[i + 1], stage.roots[turn].re);
        const T sine = stage.roots[turn].im;
        odd = i == 0 ? x[radix - 1] * sine : add_weighted(odd, x[radix - 1 - i], sine);
      });
      put(k + 1, even - over_i(odd));
      put(radix - 1 - k, even + over_i(odd));
    });
  }
}

}  // namespace argand::cpu::ARGAND_ISA
