// The implicit QR iterations that make a real tridiagonal or bidiagonal matrix diagonal, with one
// matrix in each lane.
//
// All lanes work on the same last row until it has split off in each. A lane that has nothing to do
// gets rotations by an angle of 0, which change at most the sign of a zero. Nothing here reads such
// a sign, so adding 0 to the results makes them independent of the other lanes.
#pragma once

#include "cpu/simd/memory.h"
#include "math/arithmetic.h"

namespace argand::cpu::ARGAND_ISA {

// a b + c, fused only where that is the faster way.
template <class T> ARGAND_PRIMITIVE Vec<T> plus_product(Vec<T> c, Vec<T> a, Vec<T> b) {
  ARGAND_EACH_PART(Vec<T>, native::multiply_add(a.part[p], b.part[p], c.part[p]));
}

// Beside a largest element near 1, a number whose square is below this counts as 0. The squares of
// all others keep their digits.
template <class V> inline constexpr double negligible_square =
    math::Single<V> ? 0x1p-110 : 0x1p-600;

template <class V> class Diagonalizer {
  using M = typename V::M;
  static constexpr double roundoff = math::Single<V> ? 0x1p-24 : 0x1p-53;
  static constexpr int most_sweeps = 40;

 public:
  // `diagonal` and `beside` it are overwritten. `left` and `right` get a vector in each of their
  // rows, unless they are null. A tridiagonal matrix has only `left`.
  Diagonalizer(int side, V* diagonal, V* beside, V* left, V* right)
      : n_(side), d_(diagonal), e_(beside), left_(left), right_(right) {
    set_identity(left);
    set_identity(right);
  }

  // Each returns a bit for the lanes that did not converge.
  unsigned ascending_eigenvalues() {
    const auto is_small = [&](int k) ARGAND_LAMBDA {
      return e_[k] * e_[k] <= plus_product(V(negligible_square<V>), math::abs(d_[k] * d_[k + 1]),
                                           V(roundoff * roundoff));
    };
    const unsigned failed =
        iterate(is_small, [&](V first, int last) { symmetric_sweep(first, last); });
    sort(false);
    return failed;
  }

  unsigned descending_singular_values() {
    const auto is_small = [&](int k) ARGAND_LAMBDA {
      const V limit = (math::abs(d_[k]) + math::abs(d_[k + 1])) * V(roundoff / 2);
      return e_[k] * e_[k] <= plus_product(V(negligible_square<V>), limit, limit);
    };
    const unsigned failed =
        iterate(is_small, [&](V first, int last) { bidiagonal_sweep(first, last); });
    for (int k = 0; k < n_; ++k) {
      const V sign = select(d_[k] < V(0), V(-1), V(1));
      d_[k] *= sign;
      for (int i = 0; right_ && i < n_; ++i) right_[k * n_ + i] *= sign;
    }
    sort(true);
    return failed;
  }

 private:
  // The rotation that turns (x, y) into (length, 0). Where it is not wanted it leaves x alone.
  struct Rotation {
    ARGAND_PRIMITIVE Rotation(M wanted, V x, V y) {
      const V square = plus_product(y * y, x, x), size = root(square);
      wanted = wanted & (square > V(negligible_square<V> / 1024));
      cosine = select(wanted, x / size, V(1));
      sine = select(wanted, y / size, V(0));
      length = select(wanted, size, x);
    }
    ARGAND_PRIMITIVE void turn(V& x, V& y) const {
      const V before = x;
      x = plus_product(sine * y, cosine, before);
      y = plus_product(cosine * y, -sine, before);
    }

    V cosine, sine, length;
  };

  void set_identity(V* vectors) const {
    if (!vectors) return;
    for (int i = 0; i < n_ * n_; ++i) vectors[i] = V(0);
    for (int i = 0; i < n_; ++i) vectors[i * n_ + i] = V(1);
  }

  ARGAND_PRIMITIVE void turn_rows(V* vectors, int k, const Rotation& rotation) const {
    if (!vectors) return;
    for (V *x = vectors + k * n_, *y = x + n_, *end = y; x < end; ++x, ++y) rotation.turn(*x, *y);
  }

  // sweep(first, last) works on the rows from `first`, which differs by lane, to `last`.
  template <class IsSmall, class Sweep>
  ARGAND_PRIMITIVE unsigned iterate(const IsSmall& is_small, const Sweep& sweep) {
    M failed(false);
    for (int last = n_ - 1; last > 0; --last) {
      for (int sweeps = 0;; ++sweeps) {
        V first(0), next(0);
        for (int k = 0; k < last; ++k) {
          const M splits = is_small(k) | failed;
          next += V(1);
          e_[k] = select(splits, V(0), e_[k]);
          first = select(splits, next, first);
        }
        const M busy = first < next;
        if (!any(busy)) break;
        if (sweeps == most_sweeps) {
          failed = failed | busy;
          break;
        }
        sweep(first, last);
      }
    }
    return mask_bits(failed);
  }

  static ARGAND_PRIMITIVE int lowest(V rows) {
    return int(join_lanes(rows, [](V a, V b) ARGAND_LAMBDA { return smaller(a, b); })[0]);
  }

  // One step with Wilkinson's shift, the eigenvalue of the last two rows that is nearer the corner.
  void symmetric_sweep(V first, int last) {
    const V above = d_[last - 1], square = e_[last - 1] * e_[last - 1];
    const V half_gap = (above - d_[last]) * V(0.5);
    const V radius = root(plus_product(square, half_gap, half_gap));
    const V change = square / (half_gap + select(half_gap < V(0), -radius, radius));
    const V shift = d_[last] - change;
    V x(0), bulge(0);
    for (int k = lowest(first); k < last; ++k) {
      const M starts = first == V(k);
      const Rotation rotation(first <= V(k), select(starts, d_[k] - shift, x),
                              select(starts, e_[k], bulge));
      const V c = rotation.cosine, s = rotation.sine, off = e_[k];
      if (k > 0) e_[k - 1] = select(first < V(k), rotation.length, e_[k - 1]);
      const V mixed = plus_product(c * (off + off), d_[k + 1] - d_[k], s);
      d_[k] = plus_product(d_[k], s, mixed);
      d_[k + 1] = plus_product(d_[k + 1], -s, mixed);
      x = e_[k] = plus_product(-off, c, mixed);
      if (k + 1 < last) bulge = s * e_[k + 1], e_[k + 1] *= c;
      turn_rows(left_, k, rotation);
    }
    // For a block of two rows the shift was exact.
    const M pair = first == V(last - 1);
    d_[last - 1] = select(pair, above + change, d_[last - 1]);
    d_[last] = select(pair, shift, d_[last]);
    e_[last - 1] = select(pair, V(0), e_[last - 1]);
  }

  // A shift cannot pass a diagonal element that is nearly 0, but a step without one splits it off.
  void bidiagonal_sweep(V first, int last) {
    V least = math::abs(d_[last]), most = least;
    for (int k = lowest(first); k < last; ++k) {
      const M inside = first <= V(k);
      const V size = math::abs(d_[k]);
      least = select(inside, smaller(least, size), least);
      most = select(inside, larger(most, larger(size, math::abs(e_[k]))), most);
    }
    const M busy = first < V(last), singular = least <= most * V(16 * roundoff);
    if (any(busy & singular)) unshifted_sweep(select(singular, first, V(last)), last);
    if (any(busy & !singular)) shifted_sweep(select(singular, V(last), first), last);
  }

  // Golub and Kahan's step, shifted by the smaller singular value of the last two rows.
  void shifted_sweep(V first, int last) {
    const V above = math::abs(d_[last - 1]), corner = math::abs(d_[last]);
    const V square = e_[last - 1] * e_[last - 1], sum = above + corner, gap = above - corner;
    const V shift = (above + above) * corner /
                    (root(plus_product(square, sum, sum)) + root(plus_product(square, gap, gap)));
    V x(0), bulge(0);
    for (int k = lowest(first); k < last; ++k) {
      const M starts = first == V(k), inside = first <= V(k);
      V top = d_[k], off = e_[k], bottom = d_[k + 1];
      if (any(starts)) {
        x = select(starts, (top - shift) * ((top + shift) / top), x);
        bulge = select(starts, off, bulge);
      }
      const Rotation of_columns(inside, x, bulge);
      if (k > 0) e_[k - 1] = select(first < V(k), of_columns.length, e_[k - 1]);
      of_columns.turn(top, off);
      const Rotation of_rows(inside, top, of_columns.sine * bottom);
      bottom *= of_columns.cosine;
      of_rows.turn(off, bottom);
      d_[k] = of_rows.length, d_[k + 1] = bottom;
      x = e_[k] = off;
      if (k + 1 < last) bulge = of_rows.sine * e_[k + 1], e_[k + 1] *= of_rows.cosine;
      turn_rows(right_, k, of_columns);
      turn_rows(left_, k, of_rows);
    }
  }

  // Demmel and Kahan's step, which subtracts nothing.
  void unshifted_sweep(V first, int last) {
    V column_cosine(1), row_cosine(1), row_sine(0);
    for (int k = lowest(first); k < last; ++k) {
      const M inside = first <= V(k);
      const Rotation of_columns(inside, d_[k] * column_cosine, e_[k]);
      if (k > 0) e_[k - 1] = select(first < V(k), row_sine * of_columns.length, e_[k - 1]);
      const Rotation of_rows(inside, row_cosine * of_columns.length, d_[k + 1] * of_columns.sine);
      d_[k] = of_rows.length;
      column_cosine = of_columns.cosine, row_cosine = of_rows.cosine, row_sine = of_rows.sine;
      turn_rows(right_, k, of_columns);
      turn_rows(left_, k, of_rows);
    }
    const V corner = d_[last] * column_cosine;
    d_[last] = corner * row_cosine;
    e_[last - 1] = select(first < V(last), corner * row_sine, e_[last - 1]);
  }

  // Batcher's odd-even merge sort, whose comparisons are the same for every lane.
  void sort(bool descending) {
    for (int run = 1; run < n_; run *= 2) {
      for (int gap = run; gap > 0; gap /= 2) {
        for (int i = 0, j = gap; j < n_; ++i, ++j) {
          if (((i & gap) == 0) != (gap == run) || (i ^ j) >= 2 * run) continue;
          const M swaps = descending ? d_[i] < d_[j] : d_[j] < d_[i];
          exchange(swaps, d_ + i, d_ + j, 1);
          if (left_) exchange(swaps, left_ + i * n_, left_ + j * n_, n_);
          if (right_) exchange(swaps, right_ + i * n_, right_ + j * n_, n_);
        }
      }
    }
  }

  static ARGAND_PRIMITIVE void exchange(M where, V* x, V* y, int count) {
    for (int i = 0; i < count; ++i) {
      const V first = x[i], second = y[i];
      x[i] = select(where, second, first);
      y[i] = select(where, first, second);
    }
  }

  const int n_;
  V* const d_;
  V* const e_;
  V* const left_;
  V* const right_;
};

}  // namespace argand::cpu::ARGAND_ISA
