// Householder reflections with one matrix in each lane. They give QR, and the real tridiagonal and
// bidiagonal forms that diagonalize.h finishes. Their signs are LAPACK's.
#include "cpu/linalg/panel_factors.h"

#include "cpu/loops/diagonalize.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

template <class V> ARGAND_PRIMITIVE math::Complex<V> plus_product(math::Complex<V> c,
                                                                  math::Complex<V> a,
                                                                  math::Complex<V> b) {
  return {plus_product(plus_product(c.re, a.re, b.re), -a.im, b.im),
          plus_product(plus_product(c.im, a.re, b.im), a.im, b.re)};
}

template <class T> class Factorizer {
  using L = Lane<T>;
  using V = Lane<detail::RealType<T>>;
  static constexpr bool is_complex = detail::is_complex_type<T>;

  struct View {
    L* data;
    int64_t row, column;

    ARGAND_PRIMITIVE L& operator()(int i, int j) const { return data[i * row + j * column]; }
    ARGAND_PRIMITIVE View from(int i, int j) const { return {&(*this)(i, j), row, column}; }
    ARGAND_PRIMITIVE View transposed() const { return {data, column, row}; }
  };

 public:
  static unsigned run(const FactorPanel& panel) {
    Factorizer self(panel);
    self.normalize();
    switch (panel.job) {
      case Factorization::qr: self.qr(); break;
      case Factorization::eigh: self.eigh(); break;
      case Factorization::svd: self.svd();
    }
    return self.refused_;
  }

 private:
  explicit Factorizer(const FactorPanel& panel)
      : panel_(panel),
        a_{static_cast<L*>(panel.a), panel.columns, 1},
        k_(math::smaller(panel.rows, panel.columns)),
        left_weights_(static_cast<L*>(panel.work)),
        right_weights_(left_weights_ + k_),
        products_(right_weights_ + k_),
        diagonal_(reinterpret_cast<V*>(products_ + k_)),
        beside_(diagonal_ + k_),
        left_(panel.vectors ? beside_ + k_ : nullptr),
        right_(panel.vectors ? left_ + k_ * k_ : nullptr) {}

  static ARGAND_PRIMITIVE L lane(V x) {
    if constexpr (is_complex) {
      return {x, V(0)};
    } else {
      return x;
    }
  }
  static ARGAND_PRIMITIVE V real(L x) {
    if constexpr (is_complex) {
      return x.re;
    } else {
      return x;
    }
  }
  static ARGAND_PRIMITIVE L times(L a, L b) { return plus_product(lane(V(0)), a, b); }
  static ARGAND_PRIMITIVE V plus_square(V total, L x) {
    if constexpr (is_complex) total = plus_product(total, x.im, x.im);
    return plus_product(total, real(x), real(x));
  }

  // Brings each matrix's largest element near 1. One that is refused becomes zeros.
  void normalize() {
    constexpr double range = math::Single<V> ? 0x1p100 : 0x1p900;
    // What counts as 0 later is then under the rounding error of even the smallest element.
    constexpr double spread = math::Single<V> ? 0x1p30 : 0x1p100;
    const int count = panel_.rows * panel_.columns;
    for (int i = 0; is_complex && i < count; ++i)
      a_.data[i] = load(reinterpret_cast<const T*>(a_.data + i));
    for (int i = 0; panel_.job == Factorization::eigh && i < k_; ++i) {
      for (int j = i + 1; j < k_; ++j) a_(i, j) = lane(V(0));
    }
    V most(0), least(range);
    typename V::M usable(true);
    for (int i = 0; i < count; ++i) {
      V size = math::abs(real(a_.data[i]));
      if constexpr (is_complex) size += math::abs(a_.data[i].im);
      usable = usable & (size < V(range));
      most = larger(most, size);
      least = smaller(least, select(size == V(0), V(range), size));
    }
    usable = usable & (least > larger(most * V(1 / spread), V(1 / range)));
    refused_ = mask_bits(!usable);
    using Bits = math::Element<math::Bits<V>>;
    const V power =
        bit_cast<math::Element<V>>(bit_cast<Bits>(most) & bit_cast<Bits>(V(__builtin_inf())));
    scale_ = select(usable & (most > V(0)), power, V(1));
    const V inverse = V(1) / scale_;
    for (int i = 0; i < count; ++i) a_.data[i] = select(usable, a_.data[i] * inverse, lane(V(0)));
  }

  // Finds H = 1 - weight v v^H, whose adjoint turns x's first column into a real multiple of the
  // first unit vector. That column becomes v, and the multiple is returned.
  static V make_reflection(View x, int rows, L& weight) {
    const L head = x(0, 0);
    V rest = plus_square(V(0), head - lane(real(head)));
    for (int i = 1; i < rows; ++i) rest = plus_square(rest, x(i, 0));
    const auto needed = rest > V(negligible_square<V>);
    const V length = root(plus_product(rest, real(head), real(head)));
    const V image =
        select(bit_cast<math::Element<math::SignedBits<V>>>(real(head)) < 0, length, -length);
    const L difference = head - lane(image);
    L inverse;
    if constexpr (is_complex) {
      weight = {-difference.re / image, -difference.im / image};
      const V square = plus_square(V(0), difference);
      inverse = {difference.re / square, -difference.im / square};
    } else {
      weight = -difference / image;
      inverse = V(1) / difference;
    }
    weight = select(needed, weight, lane(V(0)));
    inverse = select(needed, inverse, lane(V(0)));
    x(0, 0) = lane(V(1));
    for (int i = 1; i < rows; ++i) x(i, 0) = times(x(i, 0), inverse);
    return select(needed, image, real(head));
  }

  // Multiplies x by 1 - weight v v^H.
  static void reflect(View v, const L& weight, View x, int rows, int columns) {
    // Several sums at once hide the wait for each product, and must fit in the registers.
    constexpr int group = 4 * register_bytes / sizeof(L);
    int j = 0;
    for (; j + group <= columns; j += group) reflect_columns<group>(v, weight, x.from(0, j), rows);
    for (; group > 1 && j < columns; ++j) reflect_columns<1>(v, weight, x.from(0, j), rows);
  }
  template <int Count>
  static ARGAND_PRIMITIVE void reflect_columns(View v, const L& weight, View x, int rows) {
    L sums[Count];
    ARGAND_UNROLL
    for (int j = 0; j < Count; ++j) sums[j] = x(0, j);
    for (int i = 1; i < rows; ++i) {
      const L factor = math::conj(v(i, 0));
      ARGAND_UNROLL
      for (int j = 0; j < Count; ++j) sums[j] = plus_product(sums[j], factor, x(i, j));
    }
    ARGAND_UNROLL
    for (int j = 0; j < Count; ++j) sums[j] = times(-weight, sums[j]);
    for (int i = 0; i < rows; ++i) {
      const L factor = v(i, 0);
      ARGAND_UNROLL
      for (int j = 0; j < Count; ++j) x(i, j) = plus_product(x(i, j), factor, sums[j]);
    }
  }

  // Clears x's first column below its first row, and returns what is left there.
  static V eliminate(View x, int rows, int columns, L& weight) {
    const V image = make_reflection(x, rows, weight);
    reflect(x, math::conj(weight), x.from(0, 1), rows, columns - 1);
    return image;
  }

  // The identity, with the real vectors in its corner if there are any.
  void start_basis(View out, int rows, int columns, const V* vectors) const {
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) out(i, j) = lane(V(0));
      if (i < columns) out(i, i) = lane(V(1));
      for (int j = 0; vectors && i < k_ && j < k_; ++j)
        out(i, j) = lane(vectors[j * k_ + i] + V(0));
    }
  }

  // Multiplies `out` by the product of the reflections that lie along the diagonal of v.
  static void expand(View v, const L* weights, int count, View out, int rows, int columns) {
    for (int k = count - 1; k >= 0; --k)
      reflect(v.from(k, k), weights[k], out.from(k, 0), rows - k, columns);
  }

  View result(int number, int columns) const {
    return {static_cast<L*>(panel_.results[number]), columns, 1};
  }
  static void interleave(View x, int count) {
    for (int i = 0; is_complex && i < count; ++i)
      store(reinterpret_cast<T*>(x.data + i), L(x.data[i]));
  }
  void store_values() const {
    for (int k = 0; k < k_; ++k)
      static_cast<V*>(panel_.results[0])[k] = (diagonal_[k] + V(0)) * scale_;
  }

  void qr() {
    const int m = panel_.rows, n = panel_.columns, inner = panel_.full ? m : k_;
    const View q = result(0, inner), r = result(1, n);
    for (int k = 0; k < k_; ++k)
      diagonal_[k] = eliminate(a_.from(k, k), m - k, n - k, left_weights_[k]);
    for (int i = 0; i < inner; ++i) {
      for (int j = 0; j < n; ++j) r(i, j) = j > i ? a_(i, j) * scale_ : lane(V(0));
      if (i < k_) r(i, i) = lane(diagonal_[i] * scale_);
    }
    start_basis(q, m, inner, nullptr);
    // Reflection k leaves the identity's first k columns alone.
    for (int k = k_ - 1; k >= 0; --k)
      reflect(a_.from(k, k), left_weights_[k], q.from(k, k), m - k, inner - k);
    interleave(q, m * inner);
    interleave(r, inner * n);
  }

  // Turns the Hermitian x into H^H x H, in its lower triangle, as x - v w^H - w v^H.
  void reflect_both_sides(View v, const L& weight, View x, int side) const {
    L* const w = products_;
    for (int i = 0; i < side; ++i) {
      const L factor = v(i, 0);
      L sum = factor * real(x(i, i));
      for (int j = 0; j < i; ++j) {
        const L element = x(i, j);
        sum = plus_product(sum, element, v(j, 0));
        w[j] = plus_product(w[j], math::conj(element), factor);
      }
      w[i] = sum;
    }
    V form(0);
    for (int i = 0; i < side; ++i) form = real(plus_product(lane(form), math::conj(v(i, 0)), w[i]));
    const V correction = form * plus_square(V(0), weight) * V(-0.5);
    for (int i = 0; i < side; ++i) {
      w[i] = plus_product(v(i, 0) * correction, weight, w[i]);
      const L minus_v = -v(i, 0), minus_w = -w[i];
      for (int j = 0; j <= i; ++j) {
        x(i, j) = plus_product(plus_product(x(i, j), minus_v, math::conj(w[j])), minus_w,
                               math::conj(v(j, 0)));
      }
    }
  }

  void eigh() {
    const int n = k_;
    for (int k = 0; k < n; ++k) {
      diagonal_[k] = real(a_(k, k));
      if (k + 1 == n) break;
      beside_[k] = make_reflection(a_.from(k + 1, k), n - k - 1, left_weights_[k]);
      reflect_both_sides(a_.from(k + 1, k), left_weights_[k], a_.from(k + 1, k + 1), n - k - 1);
    }
    refused_ |= Diagonalizer<V>(n, diagonal_, beside_, left_, nullptr).ascending_eigenvalues();
    store_values();
    if (!panel_.vectors) return;
    const View vectors = result(1, n);
    start_basis(vectors, n, n, left_);
    expand(a_.from(1, 0), left_weights_, n - 1, vectors.from(1, 0), n - 1, n);
    interleave(vectors, n * n);
  }

  // As a = U S W^T with W the conjugate of V, a wide matrix is a tall one with U and W exchanged.
  void svd() {
    const bool wide = panel_.rows < panel_.columns;
    const View a = wide ? a_.transposed() : a_;
    const int m = math::larger(panel_.rows, panel_.columns), n = k_;
    for (int k = 0; k < n; ++k) {
      diagonal_[k] = eliminate(a.from(k, k), m - k, n - k, left_weights_[k]);
      if (k + 1 < n)
        beside_[k] = eliminate(a.from(k, k + 1).transposed(), n - k - 1, m - k, right_weights_[k]);
    }
    refused_ |= Diagonalizer<V>(n, diagonal_, beside_, left_, right_).descending_singular_values();
    store_values();
    if (!panel_.vectors) return;
    const int inner = panel_.full ? m : n;
    const View u = wide ? result(2, m).transposed() : result(1, inner);
    const View w = wide ? result(1, n) : result(2, n).transposed();
    start_basis(u, m, inner, left_);
    expand(a, left_weights_, n, u, m, inner);
    start_basis(w, n, n, right_);
    expand(a.transposed().from(1, 0), right_weights_, n - 1, w.from(1, 0), n - 1, n);
    interleave(u, m * inner);
    interleave(w, n * n);
  }

  const FactorPanel& panel_;
  const View a_;
  const int k_;
  L* const left_weights_;
  L* const right_weights_;
  L* const products_;
  V* const diagonal_;
  V* const beside_;
  V* const left_;
  V* const right_;
  V scale_{1};
  unsigned refused_ = 0;
};

}  // namespace

FactorKernel factor_kernel(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> FactorKernel {
    if constexpr (detail::is_compute_type<T> && is_inexact(dtype_of<T>)) {
      return Factorizer<T>::run;
    } else {
      return nullptr;
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
