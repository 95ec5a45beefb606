// Eigenvalues and eigenvectors of stacks of general complex matrices, with a thread for each: the
// shifted QR algorithm, and then substitution in the triangle that it leaves.
#pragma once

#include "gpu/kernels/factorizations.h"
#include "math/math.h"

namespace argand::gpu::kernels {

// Works on one column-major matrix `a`, and gathers the transformations in `z` unless that is null.
template <class T> struct SchurForm {
  using Real = decltype(real_part(T()));

  i64 n;
  T *a, *z;

  ARGAND_INLINE T& at(i64 row, i64 column) const { return a[column * n + row]; }
  static ARGAND_INLINE Real epsilon() { return math::by_precision<Real>(0x1p-24, 0x1p-53); }
  static ARGAND_INLINE Real tiny() { return math::smallest_normal<Real>() / epsilon(); }

  // Scales rows and columns by powers of two until their sizes are alike. z starts as that scaling.
  ARGAND_INLINE void balance() const {
    for (i64 i = 0; z && i < n * n; ++i) z[i] = cast<T>(i % (n + 1) == 0 ? 1 : 0);
    bool changed = true;
    for (int sweep = 0; changed && sweep < 16; ++sweep) {
      changed = false;
      for (i64 k = 0; k < n; ++k) {
        Real row = 0, column = 0;
        for (i64 i = 0; i < n; ++i) row += size_of(at(k, i)), column += size_of(at(i, k));
        const Real shift =
            math::round_even((math::binary_exponent(row) - math::binary_exponent(column)) / 2);
        if (row == 0 || column == 0 || math::abs(shift) < 2) continue;
        for (i64 i = 0; i < n; ++i) {
          if (i != k)
            at(k, i) = math::scale(at(k, i), -shift), at(i, k) = math::scale(at(i, k), shift);
        }
        if (z) z[k * n + k] = math::scale(z[k * n + k], shift);
        changed = true;
      }
    }
  }

  // Applies to both sides the rotation of rows k and k + 1 that takes (f, g) to (r, 0).
  ARGAND_CALLED void rotate(i64 k, T f, T g) const {
    if (size_of(g) == 0) return;
    const T pair[] = {f, g};
    const auto size = scaled_norm(pair, 2);
    const T c = math::scale(f, -size.exponent) * (1 / size.norm),
            s = math::scale(g, -size.exponent) * (1 / size.norm);
    const auto mix = [](T& x, T& y, T first, T second) {
      const T held = x;
      x = first * held + second * y;
      y = math::conj(first) * y - math::conj(second) * held;
    };
    for (i64 j = 0; j < n; ++j) mix(at(k, j), at(k + 1, j), math::conj(c), math::conj(s));
    for (i64 i = 0; i < n; ++i) mix(at(i, k), at(i, k + 1), c, s);
    for (i64 i = 0; z && i < n; ++i) mix(z[k * n + i], z[(k + 1) * n + i], c, s);
  }

  // Clears an element with the one above it.
  ARGAND_INLINE void clear(i64 row, i64 column) const {
    rotate(row - 1, at(row - 1, column), at(row, column));
    at(row, column) = {};
  }

  // Wilkinson's: the eigenvalue of the last 2 × 2 block that is nearer its last element.
  ARGAND_INLINE T shift_at(i64 k) const {
    const T half = (at(k - 1, k - 1) - at(k, k)) * Real(0.5), product = at(k - 1, k) * at(k, k - 1);
    const T root = math::sqrt(half * half + product);
    const T divisor = real_part(math::conj(half) * root) < 0 ? half - root : half + root;
    return size_of(divisor) == 0 ? at(k, k) : at(k, k) - quotient(product, divisor);
  }

  // Gives false if it does not converge.
  ARGAND_INLINE bool make_triangular() const {
    for (i64 j = 0; j + 2 < n; ++j) {
      for (i64 i = n - 1; i > j + 1; --i) clear(i, j);
    }
    for (i64 last = n - 1, steps = 0; last > 0;) {
      i64 first = last;
      for (; first > 0; --first) {
        Real near = size_of(at(first, first)) + size_of(at(first - 1, first - 1));
        // A nilpotent block's diagonal shrinks with the element beside it.
        if (steps >= 30 || near == 0) near += size_of(at(first - 1, first));
        if (size_of(at(first, first - 1)) <= epsilon() * near + tiny()) break;
      }
      if (first > 0) at(first, first - 1) = {};
      if (first == last) {
        --last, steps = 0;
        continue;
      }
      if (++steps > 300) return false;
      // An arbitrary shift now and then ends any cycle.
      const T shift = steps % 10 == 0
                          ? at(last, last) + T{Real(0.75), Real(0.25)} * size_of(at(last, last - 1))
                          : shift_at(last);
      rotate(first, at(first, first) - shift, at(first + 1, first));
      for (i64 k = first + 2; k <= last; ++k) clear(k, k - 2);
    }
    return true;
  }

  // Column k of z becomes an eigenvector of length 1 whose largest element is real. That spoils
  // column k of the triangle, so the last goes first.
  ARGAND_INLINE void find_vector(i64 k) const {
    const T value = at(k, k);
    const Real least = math::larger(epsilon() * size_of(value), tiny());
    T* x = &at(0, k);
    x[k] = cast<T>(1);
    for (i64 j = k - 1; j >= 0; --j) {
      T gap = value - at(j, j);
      if (size_of(gap) < least) gap = cast<T>(least);
      // No element grows past 1.
      if (size_of(x[j]) > size_of(gap)) {
        const Real shrink =
            math::binary_exponent(size_of(gap)) - math::binary_exponent(size_of(x[j]));
        for (i64 i = 0; i <= k; ++i) x[i] = math::scale(x[i], shrink);
      }
      x[j] = quotient(x[j], gap);
      for (i64 i = 0; i < j; ++i) x[i] = x[i] + at(i, j) * x[j];
    }
    T* vector = z + k * n;
    for (i64 i = 0; i < n; ++i) {
      T sum = {};
      for (i64 j = 0; j <= k; ++j) sum = sum + z[j * n + i] * x[j];
      vector[i] = sum;
    }
    const auto size = scaled_norm(vector, n);
    i64 largest = 0;
    for (i64 i = 0; i < n; ++i) {
      vector[i] = math::scale(vector[i], -size.exponent);
      if (square_of(vector[i]) > square_of(vector[largest])) largest = i;
    }
    const T factor = math::conj(phase_of(vector[largest])) * (1 / size.norm);
    for (i64 i = 0; i < n; ++i) vector[i] = vector[i] * factor;
    vector[largest].im = 0;
  }
};

template <class T> struct StackedEig {
  i64 count, n;
  T *matrices, *vectors, *values;
  i32* info;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= count) return;
    const SchurForm<T> form{n, matrices + number * n * n,
                            vectors ? vectors + number * n * n : nullptr};
    // The largest element is brought well above 1, so that far smaller ones keep their digits.
    const auto exponent = scaled_norm(form.a, n * n).exponent -
                          math::by_precision<typename SchurForm<T>::Real>(16, 64);
    for (i64 i = 0; i < n * n; ++i) form.a[i] = math::scale(form.a[i], -exponent);
    form.balance();
    if (!form.make_triangular()) info[number] = 1;
    for (i64 k = n - 1; k >= 0; --k) {
      values[number * n + k] = math::scale(form.at(k, k), exponent);
      if (vectors) form.find_vector(k);
    }
  }
};

}  // namespace argand::gpu::kernels
