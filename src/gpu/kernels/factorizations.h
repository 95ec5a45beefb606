// LU, Cholesky and QR of stacks of column-major matrices, with a team of threads for each and
// LAPACK's conventions. All the matrices have one shape, so all teams pass the same barriers.
#pragma once

#include "gpu/kernels/linalg.h"
#include "gpu/kernels/teams.h"

namespace argand::gpu::kernels {

template <class T> ARGAND_INLINE auto square_of(T x) { return real_part(math::conj(x) * x); }
template <class T> ARGAND_INLINE auto larger_part_of(T x) {
  return math::larger(math::abs(math::real(x)), math::abs(math::imag(x)));
}
template <class T> ARGAND_INLINE void exchange(T& a, T& b) {
  const T held = a;
  a = b;
  b = held;
}

// The exponent of the largest of some elements, and their 2-norm over that power of two.
template <class Real> struct ScaledNorm {
  Real exponent, norm;
};
template <class T> ARGAND_CALLED auto scaled_norm(const T* x, i64 count) {
  using Real = decltype(real_part(*x));
  Real largest = 0, sum = 0;
  for (i64 i = 0; i < count; ++i) largest = math::larger(larger_part_of(x[i]), largest);
  const Real exponent = math::binary_exponent(largest);
  for (i64 i = 0; i < count; ++i) sum += square_of(math::scale(x[i], -exponent));
  return ScaledNorm<Real>{exponent, math::root(sum)};
}

// x / |x|, and 1 for 0.
template <class T> ARGAND_CALLED T phase_of(T x) {
  const auto size = scaled_norm(&x, 1);
  if (size.norm == 0) return cast<T>(1);
  if constexpr (is_complex<T>) {
    return math::scale(x, -size.exponent) * (1 / size.norm);
  } else {
    return math::copysign(T(1), x);
  }
}

// A thread's place in the team of one m × n matrix.
struct MatrixTeam {
  i64 number, lane, lanes;
  // The last block may have teams to spare.
  bool exists;

  // The team shares out the numbers from `begin` to `end`, and then meets at a barrier.
  template <class Visit> ARGAND_INLINE void share(i64 begin, i64 end, const Visit& visit) const {
    ARGAND_ROLLED
    for (i64 i = begin + lane; exists && i < end; i += lanes) visit(i);
    __syncthreads();
  }
};

struct MatrixTeams {
  i64 count, m, n;
  Teams teams;

  ARGAND_INLINE MatrixTeam team(i64 block) const {
    const Member self = teams.member(block);
    return {self.team, self.lane, teams.lanes(), self.team < count};
  }
};

template <class T> struct StackedLu {
  MatrixTeams stack;
  T* matrices;
  i64* pivots;
  i32* info;

  ARGAND_INLINE void run(i64 block) const {
    const MatrixTeam team = stack.team(block);
    const i64 m = stack.m, n = stack.n, steps = math::smaller(m, n);
    T* a = matrices + team.number * m * n;
    i64* own_pivots = pivots + team.number * steps;
    ARGAND_ROLLED
    for (i64 k = 0; k < steps; ++k) {
      team.share(0, 1, [&](i64) {
        i64 pivot = k;
        for (i64 i = k + 1; i < m; ++i)
          pivot = size_of(a[k * m + i]) > size_of(a[k * m + pivot]) ? i : pivot;
        own_pivots[k] = pivot + 1;
        if (size_of(a[k * m + pivot]) == 0) info[team.number] = 1;
      });
      team.share(0, n, [&](i64 j) { exchange(a[j * m + k], a[j * m + own_pivots[k] - 1]); });
      team.share(k + 1, m, [&](i64 i) {
        if (size_of(a[k * m + k]) == 0) return;
        const T factor = a[k * m + i] = quotient(a[k * m + i], a[k * m + k]);
        for (i64 j = k + 1; j < n; ++j) a[j * m + i] = a[j * m + i] - factor * a[j * m + k];
      });
    }
  }
};

template <class T> struct StackedCholesky {
  MatrixTeams stack;
  T* matrices;
  i32* info;

  ARGAND_INLINE void run(i64 block) const {
    const MatrixTeam team = stack.team(block);
    const i64 n = stack.n;
    T* a = matrices + team.number * n * n;
    ARGAND_ROLLED
    for (i64 k = 0; k < n; ++k) {
      team.share(0, 1, [&](i64) {
        if (real_part(a[k * n + k]) <= 0) info[team.number] = 1;
        a[k * n + k] = cast<T>(math::root(real_part(a[k * n + k])));
      });
      team.share(k + 1, n,
                 [&](i64 i) { a[k * n + i] = a[k * n + i] * (1 / real_part(a[k * n + k])); });
      team.share(k + 1, n, [&](i64 i) {
        for (i64 j = k + 1; j <= i; ++j)
          a[j * n + i] = a[j * n + i] - a[k * n + i] * math::conj(a[k * n + j]);
      });
    }
  }
};

// x -= scale v (v^H x), where the first element of v stands for 1.
template <class T> ARGAND_CALLED void reflect(const T* v, T scale, T* x, i64 length) {
  T sum = x[0];
  for (i64 i = 1; i < length; ++i) sum = sum + math::conj(v[i]) * x[i];
  sum = sum * scale;
  x[0] = x[0] - sum;
  for (i64 i = 1; i < length; ++i) x[i] = x[i] - v[i] * sum;
}

// Householder's method, as geqrf leaves it: R, with the reflectors below it.
template <class T> struct StackedReflectors {
  MatrixTeams stack;
  T *matrices, *scales;

  ARGAND_INLINE void run(i64 block) const {
    const MatrixTeam team = stack.team(block);
    const i64 m = stack.m, n = stack.n, steps = math::smaller(m, n);
    T* a = matrices + team.number * m * n;
    ARGAND_ROLLED
    for (i64 k = 0; k < steps; ++k) {
      T *x = a + k * m + k, *scale = scales + team.number * steps + k;
      team.share(0, 1, [&](i64) {
        *scale = {};
        if (math::imag(x[0]) == 0 && scaled_norm(x + 1, m - k - 1).norm == 0) return;
        const auto size = scaled_norm(x, m - k);
        const T first = math::scale(x[0], -size.exponent);
        const T image = cast<T>(-math::copysign(size.norm, real_part(first)));
        const T inverse = quotient(cast<T>(1), first - image);
        for (i64 i = 1; i < m - k; ++i) x[i] = math::scale(x[i], -size.exponent) * inverse;
        *scale = quotient(image - first, image);
        x[0] = math::scale(image, size.exponent);
      });
      team.share(k + 1, n, [&](i64 j) { reflect(x, math::conj(*scale), a + j * m + k, m - k); });
    }
  }
};

// A thread a column of Q. With `takes_phases`, Q is such that R's diagonal would not be negative.
template <class T> struct ExpandReflectors {
  i64 count, m, n, columns, takes_phases;
  const T *matrices, *scales;
  T* out;

  ARGAND_INLINE void run(i64 block) const {
    const i64 column = thread_number(block);
    if (column >= count) return;
    const i64 number = column / columns, j = column % columns, steps = math::smaller(m, n);
    const T* a = matrices + number * m * n;
    T* q = out + column * m;
    for (i64 i = 0; i < m; ++i) q[i] = {};
    q[j] = takes_phases && j < steps ? phase_of(a[j * m + j]) : cast<T>(1);
    ARGAND_ROLLED
    for (i64 k = math::smaller(j, steps - 1); k >= 0; --k)
      reflect(a + k * m + k, scales[number * steps + k], q + k, m - k);
  }
};

}  // namespace argand::gpu::kernels
