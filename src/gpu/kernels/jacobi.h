// Eigenvalues of Hermitian matrices, and singular values, by Jacobi's rotations. The columns meet
// in pairs as in a round-robin tournament, with a thread for each pair of a round.
#pragma once

#include "gpu/kernels/factorizations.h"

namespace argand::gpu::kernels {

// The rotation that makes [[alpha, gamma], [conj(gamma), beta]] diagonal.
template <class T> struct Rotation {
  using Real = decltype(real_part(T()));

  // The sine has gamma's phase. `lost` is 1 minus the cosine, and `shift` moves from alpha to beta.
  T sine;
  Real lost, shift;

  static ARGAND_INLINE Rotation of(Real alpha, Real beta, T gamma) {
    const Real size = math::abs(gamma), zeta = (beta - alpha) / (2 * size), far = math::abs(zeta);
    const Real tangent =
        math::copysign(1 / (far + (far < Real(1e9) ? math::root(1 + far * far) : far)), zeta);
    const Real cosine = 1 / math::root(1 + tangent * tangent), sine = tangent * cosine;
    return {phase_of(gamma) * sine, sine * sine / (1 + cosine), tangent * size};
  }

  // Each element takes a small correction, which keeps the error of many rotations low.
  ARGAND_CALLED void apply(T* p, T* q, i64 count, i64 step, bool conjugates) const {
    const T own = conjugates ? math::conj(sine) : sine;
    for (i64 i = 0; i < count * step; i += step) {
      const T a = p[i], b = q[i];
      p[i] = a - (math::conj(own) * b + a * lost);
      q[i] = b + (own * a - b * lost);
    }
  }
};

// If Hermitian, it reads the lower triangle, and `ordered` gets the eigenvectors. Otherwise m is at
// least n, the columns are made orthogonal, and `ordered` gets those and `adjoints` Vh. Both may be
// null, and then so is `rotations`, which is working memory like `unordered`.
template <class T, bool Hermitian> struct Jacobi {
  using Real = decltype(real_part(T()));
  static constexpr int most_sweeps = 60;

  MatrixTeams stack;
  T *matrices, *rotations, *ordered, *adjoints;
  Real *unordered, *values;
  i32* info;

  // Gives whether the pair needed a rotation.
  ARGAND_INLINE bool rotate(const MatrixTeam& team, T* a, T* v, i64 p, i64 q) const {
    const i64 m = stack.m, n = stack.n;
    const Real epsilon = math::by_precision<Real>(0x1p-24, 0x1p-53), tiny = epsilon * epsilon;
    Real alpha = 0, beta = 0;
    T gamma = {};
    const bool plays = team.exists && team.lane < (n + 1) / 2 && q < n;
    if (plays && Hermitian)
      alpha = real_part(a[p * m + p]), beta = real_part(a[q * m + q]), gamma = a[q * m + p];
    for (i64 i = 0; plays && !Hermitian && i < m; ++i) {
      alpha += square_of(a[p * m + i]);
      beta += square_of(a[q * m + i]);
      gamma = gamma + math::conj(a[p * m + i]) * a[q * m + i];
    }
    // A sum of m terms has this much error of its own.
    const Real noise = Hermitian ? epsilon : 2 * epsilon * math::root(Real(m));
    const bool turns =
        size_of(gamma) > noise * math::root(math::abs(alpha)) * math::root(math::abs(beta)) &&
        (Hermitian ? size_of(gamma) > tiny : math::smaller(alpha, beta) > tiny * tiny);
    const Rotation<T> rotation = turns ? Rotation<T>::of(alpha, beta, gamma) : Rotation<T>{};
    if (turns) rotation.apply(a + p * m, a + q * m, m, 1, false);
    if (turns && v) rotation.apply(v + p * n, v + q * n, n, 1, false);
    __syncthreads();
    if constexpr (Hermitian) {
      if (turns) {
        rotation.apply(a + p, a + q, n, m, true);
        a[p * m + p] = cast<T>(alpha - rotation.shift);
        a[q * m + q] = cast<T>(beta + rotation.shift);
        a[p * m + q] = a[q * m + p] = {};
      }
      __syncthreads();
    }
    return turns;
  }

  ARGAND_INLINE void run(i64 block) const {
    const MatrixTeam team = stack.team(block);
    const i64 m = stack.m, n = stack.n, rounds = n + n % 2 - 1;
    T *a = matrices + team.number * m * n,
      *v = rotations ? rotations + team.number * n * n : nullptr;
    Real* found = unordered + team.number * n;
    team.share(0, Hermitian ? n : 0, [&](i64 j) {
      a[j * m + j] = cast<T>(real_part(a[j * m + j]));
      for (i64 i = 0; i < j; ++i) a[j * m + i] = math::conj(a[i * m + j]);
    });
    team.share(0, n, [&](i64 j) {
      found[j] = 0;
      for (i64 i = 0; i < m; ++i) found[j] = math::larger(larger_part_of(a[j * m + i]), found[j]);
    });
    Real largest = 0;
    for (i64 j = 0; team.exists && j < n; ++j) largest = math::larger(found[j], largest);
    // The largest element is brought well above 1, so that far smaller ones keep their digits.
    const Real exponent = math::binary_exponent(largest) - math::by_precision<Real>(16, 64);
    team.share(0, n, [&](i64 j) {
      for (i64 i = 0; i < m; ++i) a[j * m + i] = math::scale(a[j * m + i], -exponent);
      for (i64 i = 0; v && i < n; ++i) v[j * n + i] = cast<T>(i == j ? 1 : 0);
    });

    // A matrix that has converged stays as it is while the block's others go on.
    const Teams all{8, 1};
    ARGAND_ROLLED
    for (int sweep = 1;; ++sweep) {
      int turned = 0;
      ARGAND_ROLLED
      for (i64 round = 0; round < rounds; ++round) {
        const i64 p = (round + team.lane) % rounds;
        const i64 q = team.lane == 0 ? rounds : (round + rounds - team.lane % rounds) % rounds;
        turned |= int(rotate(team, a, v, p, q));
      }
      if (turned && sweep == most_sweeps) info[team.number] = 1;
      if (all.total<Maximum>(all.member(0), turned, block_threads) == 0 || sweep == most_sweeps)
        break;
    }

    team.share(0, n, [&](i64 j) {
      if constexpr (Hermitian) {
        found[j] = real_part(a[j * m + j]);
      } else {
        const auto size = scaled_norm(a + j * m, m);
        found[j] = math::scale(size.norm, size.exponent);
      }
    });
    // Eigenvalues rise, and singular values fall.
    team.share(0, n, [&](i64 j) {
      i64 rank = 0;
      for (i64 i = 0; i < n; ++i)
        rank += found[i] == found[j] ? i < j : (found[i] < found[j]) == Hermitian;
      values[team.number * n + rank] = math::scale(found[j], exponent);
      if (!v) return;
      for (i64 i = 0; i < m; ++i)
        ordered[(team.number * n + rank) * m + i] = (Hermitian ? v : a)[j * m + i];
      for (i64 i = 0; !Hermitian && i < n; ++i)
        adjoints[(team.number * n + i) * n + rank] = math::conj(v[j * n + i]);
    });
  }
};

}  // namespace argand::gpu::kernels
