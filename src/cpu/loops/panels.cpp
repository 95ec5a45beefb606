#include "cpu/linalg/panels.h"

#include "cpu/simd/memory.h"
#include "math/arithmetic.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

template <class V> using Pair = math::Complex<V>;

template <class V> ARGAND_PRIMITIVE V less_product(V c, V a, V b) { return fma(-a, b, c); }
template <class V> ARGAND_PRIMITIVE Pair<V> less_product(Pair<V> c, Pair<V> a, Pair<V> b) {
  return {fma(a.im, b.im, fma(-a.re, b.re, c.re)), fma(-a.im, b.re, fma(-a.re, b.im, c.im))};
}

// The measure by which LAPACK too chooses a pivot.
template <class V> ARGAND_PRIMITIVE V size_of(V x) { return math::abs(x); }
template <class V> ARGAND_PRIMITIVE V size_of(Pair<V> z) {
  return math::abs(z.re) + math::abs(z.im);
}
template <class V> ARGAND_PRIMITIVE V real_part(V x) { return x; }
template <class V> ARGAND_PRIMITIVE V real_part(Pair<V> z) { return z.re; }

template <class V> struct Divisor {
  V value;
  ARGAND_PRIMITIVE V operator()(V x) const { return x / value; }
};
// One reciprocal serves a whole row. It is taken at a size near 1, so that no square leaves the
// range, and the scale keeps that of a subnormal finite.
template <class V> struct Divisor<Pair<V>> {
  ARGAND_PRIMITIVE explicit Divisor(Pair<V> value)
      : scale(select(size_of(value) < V(0x1p-100), V(0x1p80), V(1))) {
    const Pair<V> scaled = value * scale;
    const V unit = V(1) / larger(math::abs(scaled.re), math::abs(scaled.im));
    const Pair<V> near_one = scaled * unit;
    inverse = math::conj(near_one) * (unit / math::squared_modulus(near_one));
  }
  ARGAND_PRIMITIVE Pair<V> operator()(Pair<V> x) const { return (x * scale) * inverse; }

  V scale;
  Pair<V> inverse;
};

template <class T> class Worker {
  using L = Lane<T>;
  using V = Lane<detail::RealType<T>>;

 public:
  static PanelReport run(const Panel& panel) {
    Worker worker(panel);
    const unsigned failed = worker.work(panel.job);
    return {failed, worker.extreme_};
  }

 private:
  explicit Worker(const Panel& panel)
      : a_(static_cast<L*>(panel.a)),
        b_(static_cast<L*>(panel.b)),
        n_(panel.side),
        r_(panel.columns),
        unit_(panel.unit_diagonal) {}

  unsigned work(PanelJob job) {
    split(a_, n_ * n_);
    if (job == PanelJob::invert) {
      for (int i = 0; i < n_ * n_; ++i) b_[i] = lane(V(0));
      for (int i = 0; i < n_; ++i) b_[i * n_ + i] = lane(V(1));
    } else {
      split(b_, n_ * r_);
    }
    switch (job) {
      case PanelJob::lu: eliminate(true); return merge(a_, n_ * n_ + n_), 0;
      case PanelJob::cholesky: cholesky(); return merge(a_, n_ * n_), failed_;
      case PanelJob::lower: substitute(false); break;
      case PanelJob::upper: substitute(true); break;
      default: eliminate(false), substitute(true);
    }
    return merge(b_, n_ * r_), failed_;
  }

  static ARGAND_PRIMITIVE L lane(V x) {
    if constexpr (detail::is_complex_type<T>) {
      return {x, V(0)};
    } else {
      return x;
    }
  }

  // Between interleaved and separate parts, in place.
  static void split(L* values, int count) {
    for (int i = 0; detail::is_complex_type<T> && i < count; ++i)
      values[i] = load(reinterpret_cast<const T*>(values + i));
  }
  static void merge(L* values, int count) {
    for (int i = 0; detail::is_complex_type<T> && i < count; ++i)
      store(reinterpret_cast<T*>(values + i), L(values[i]));
  }

  template <class M> static ARGAND_PRIMITIVE void exchange(M where, L* x, L* y, int count) {
    for (int j = 0; j < count; ++j) {
      const L first = x[j], second = y[j];
      x[j] = select(where, second, first);
      y[j] = select(where, first, second);
    }
  }
  static ARGAND_PRIMITIVE void subtract_row(L* row, L factor, const L* other, int count) {
    for (int j = 0; j < count; ++j) row[j] = less_product(row[j], factor, other[j]);
  }

  ARGAND_PRIMITIVE void note_pivot(V size) {
    constexpr double most = math::Single<V> ? largest_single_pivot : largest_double_pivot;
    extreme_ |= mask_bits((size > V(most)) | ((size < V(1 / most)) & (size > V(0))));
  }

  // Gaussian elimination with partial pivoting, on `b` too. L is kept only if `keeps_factors`.
  void eliminate(bool keeps_factors) {
    const int n = n_, r = r_;
    for (int k = 0; k < n; ++k) {
      L* const pivot_row = a_ + k * n;
      V largest = size_of(pivot_row[k]), place(k);
      for (int i = k + 1; i < n; ++i) {
        const V size = size_of(a_[i * n + k]);
        place = select(size > largest, V(i), place);
        largest = select(size > largest, size, largest);
      }
      note_pivot(largest);
      if (keeps_factors) a_[n * n + k] = lane(place);
      if (k + 1 == n) return;
      const int first = keeps_factors ? 0 : k;
      // Skipping the rows that no lane chose would cost more in mispredicted branches.
      for (int i = k + 1; i < n && any(place != V(k)); ++i) {
        const auto chosen = place == V(i);
        exchange(chosen, pivot_row + first, a_ + i * n + first, n - first);
        exchange(chosen, b_ + k * r, b_ + i * r, r);
      }
      const Divisor<L> over_pivot{select(largest == V(0), lane(V(1)), pivot_row[k])};
      for (int i = k + 1; i < n; ++i) {
        const L factor = a_[i * n + k] = over_pivot(a_[i * n + k]);
        subtract_row(a_ + i * n + k + 1, factor, pivot_row + k + 1, n - k - 1);
        subtract_row(b_ + i * r, factor, b_ + k * r, r);
      }
    }
  }

  void substitute(bool upper) {
    const int n = n_, r = r_;
    for (int step = 0; step < n; ++step) {
      const int k = upper ? n - 1 - step : step;
      L* const row = b_ + k * r;
      if (!unit_) {
        failed_ |= mask_bits(size_of(a_[k * n + k]) == V(0));
        const Divisor<L> over_diagonal{a_[k * n + k]};
        for (int j = 0; j < r; ++j) row[j] = over_diagonal(row[j]);
      }
      for (int i = upper ? 0 : k + 1; i < (upper ? k : n); ++i)
        subtract_row(b_ + i * r, a_[i * n + k], row, r);
    }
  }

  void cholesky() {
    const int n = n_;
    for (int k = 0; k < n; ++k) {
      const V square = real_part(a_[k * n + k]);
      failed_ |= mask_bits(square <= V(0));
      const V diagonal = root(square), inverse = V(1) / diagonal;
      a_[k * n + k] = lane(diagonal);
      // Row k, past the diagonal, holds the conjugated column until it is cleared.
      L* const adjoint = a_ + k * n + k + 1;
      for (int i = k + 1; i < n; ++i) {
        const L element = a_[i * n + k] = a_[i * n + k] * inverse;
        adjoint[i - k - 1] = math::conj(element);
        subtract_row(a_ + i * n + k + 1, element, adjoint, i - k);
      }
      for (int j = 0; j < n - k - 1; ++j) adjoint[j] = lane(V(0));
    }
  }

  L* const a_;
  L* const b_;
  const int n_, r_;
  const bool unit_;
  unsigned failed_ = 0, extreme_ = 0;
};

}  // namespace

PanelKernel panel_kernel(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> PanelKernel {
    if constexpr (detail::is_compute_type<T> && is_inexact(dtype_of<T>)) {
      return Worker<T>::run;
    } else {
      return nullptr;
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
