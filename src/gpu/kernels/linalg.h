// Stacks of column-major matrices: what surrounds a solver, whether the vendor's or Argand's.
// As in LAPACK, pivots count from 1 and a positive `info` is a failure.
#pragma once

#include "gpu/kernels/elements.h"
#include "math/exponents.h"

namespace argand::gpu::kernels {

template <class T> ARGAND_INLINE T size_of(T x) { return math::abs(x); }
template <class T> ARGAND_INLINE T size_of(Complex<T> z) {
  return math::abs(z.re) + math::abs(z.im);
}
template <class T> ARGAND_INLINE T real_part(T x) { return x; }
template <class T> ARGAND_INLINE T real_part(Complex<T> z) { return z.re; }
template <class T> ARGAND_CALLED T quotient(T a, T b) { return math::divide(a, b); }

template <class T> struct MarkNotFinite {
  i64 count, elements;
  const T* a;
  i32* marks;

  ARGAND_INLINE void run(i64 block) const {
    const i64 i = thread_number(block);
    if (i < count && !math::isfinite(a[i])) marks[i / elements] = 1;
  }
};

// Gives each marked matrix `diagonal` on its diagonal and `rest` elsewhere.
template <class T> struct ReplaceMarked {
  i64 count, elements, rows;
  double diagonal, rest;
  const i32* marks;
  T* a;

  ARGAND_INLINE void run(i64 block) const {
    const i64 i = thread_number(block);
    if (i >= count || marks[i / elements] == 0) return;
    const i64 place = i % elements;
    a[i] = cast<T>(place % rows == place / rows ? diagonal : rest);
  }
};

template <class T> struct ClearTriangle {
  i64 count, rows, columns, above;
  T* a;

  ARGAND_INLINE void run(i64 block) const {
    const i64 i = thread_number(block);
    const i64 row = i % rows, column = i / rows % columns;
    if (i < count && (above ? row < column : row > column)) a[i] = T{};
  }
};

template <class T> struct MarkZeroDiagonal {
  i64 count, n;
  const T* a;
  i32* info;

  ARGAND_INLINE void run(i64 block) const {
    const i64 i = thread_number(block);
    if (i < count && size_of(a[i / n * n * n + i % n * (n + 1)]) == 0) info[i / n] = 1;
  }
};

// A thread an equation. One whose largest coefficient is extreme is multiplied by the power of two
// that brings it near 1, so that elimination stays in range. The solution does not change.
template <class T> struct BalanceEquations {
  i64 count, n, columns;
  T *matrices, *sides;

  ARGAND_INLINE void run(i64 block) const {
    const i64 equation = thread_number(block);
    if (equation >= count) return;
    T* a = matrices + equation / n * n * n + equation % n;
    T* b = sides + equation / n * n * columns + equation % n;
    using Real = decltype(real_part(*a));
    Real largest = 0;
    ARGAND_ROLLED
    for (i64 j = 0; j < n; ++j) {
      largest = math::larger(math::abs(math::real(a[j * n])), largest);
      largest = math::larger(math::abs(math::imag(a[j * n])), largest);
    }
    const Real exponent = math::binary_exponent(largest);
    if (math::abs(exponent) <= math::by_precision<Real>(55, 480)) return;
    ARGAND_ROLLED
    for (i64 j = 0; j < n + columns; ++j) {
      T& element = j < n ? a[j * n] : b[(j - n) * n];
      element = math::scale(element, -exponent);
    }
  }
};

// A thread a right side. With `pivots`, the matrices are LU factors and the flags are not read.
template <class T> struct Substitute {
  i64 count, n, columns, upper, unit;
  const T* matrices;
  const i64* pivots;
  T* sides;

  ARGAND_INLINE void run(i64 block) const {
    const i64 side = thread_number(block);
    if (side >= count) return;
    const T* a = matrices + side / columns * n * n;
    T* b = sides + side * n;
    for (i64 k = 0; pivots && k < n; ++k) {
      const i64 other = pivots[side / columns * n + k] - 1;
      const T held = b[k];
      b[k] = b[other];
      b[other] = held;
    }
    ARGAND_ROLLED
    for (i64 step = 0; step < (pivots ? 2 * n : n); ++step) {
      const bool upward = pivots ? step >= n : upper != 0;
      const i64 k = upward ? n - 1 - step % n : step;
      if (pivots ? upward : unit == 0) b[k] = quotient(b[k], a[k * n + k]);
      for (i64 i = upward ? 0 : k + 1; i < (upward ? k : n); ++i) b[i] = b[i] - a[k * n + i] * b[k];
    }
  }
};

}  // namespace argand::gpu::kernels
