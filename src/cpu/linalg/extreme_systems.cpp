#include "cpu/linalg/extreme_systems.h"

#include <complex>
#include <vector>

#include "cpu/linalg/matrices.h"

namespace argand::cpu {
namespace {

// A row-major matrix of real or complex long doubles.
template <class T> class LongMatrix {
 public:
  // Without `from`, it is the identity.
  LongMatrix(const std::byte* from, DType dtype, int64_t rows, int64_t columns)
      : columns_(columns), elements_(rows * columns) {
    for (int64_t i = 0; i < rows * columns; ++i) {
      const Scalar number = from ? Scalar::read(dtype, from + i * itemsize(dtype))
                                 : Scalar(i / columns == i % columns ? 1.0 : 0.0);
      if constexpr (std::is_same_v<T, long double>) {
        elements_[i] = number.real();
      } else {
        elements_[i] = T(number.real(), number.imag());
      }
    }
  }

  T& operator()(int64_t row, int64_t column) { return elements_[row * columns_ + column]; }

  void exchange(int64_t row, int64_t other) {
    for (int64_t j = 0; j < columns_; ++j) std::swap((*this)(row, j), (*this)(other, j));
  }
  // Takes `factor` times another row from this one, from column `first` on.
  void subtract(int64_t row, T factor, int64_t other, int64_t first = 0) {
    if (factor == T(0)) return;
    for (int64_t j = first; j < columns_; ++j) (*this)(row, j) -= factor * (*this)(other, j);
  }

  void store(std::byte* to, DType dtype) const {
    store_numbers(to, dtype, std::ssize(elements_), [&](int64_t i) {
      return complex128{static_cast<double>(std::real(elements_[i])),
                        static_cast<double>(std::imag(elements_[i]))};
    });
  }

 private:
  int64_t columns_;
  std::vector<T> elements_;
};

// Partial pivoting, on `b` too. Gives the row that was exchanged with each.
template <class T> std::vector<int64_t> eliminate_long(LongMatrix<T>& a, LongMatrix<T>& b,
                                                       int64_t rows, int64_t steps) {
  const auto size = [](T x) { return std::abs(std::real(x)) + std::abs(std::imag(x)); };
  std::vector<int64_t> exchanges;
  for (int64_t k = 0; k < steps; ++k) {
    int64_t pivot = k;
    for (int64_t i = k + 1; i < rows; ++i) pivot = size(a(i, k)) > size(a(pivot, k)) ? i : pivot;
    exchanges.push_back(pivot);
    a.exchange(k, pivot);
    b.exchange(k, pivot);
    for (int64_t i = k + 1; i < rows && a(k, k) != T(0); ++i) {
      const T factor = a(i, k) /= a(k, k);
      a.subtract(i, factor, k, k + 1);
      b.subtract(i, factor, k);
    }
  }
  return exchanges;
}

template <class T> bool solve_long(const ExtremeSystem& system) {
  const int64_t n = system.rows;
  LongMatrix<T> a(system.a, system.dtype, n, system.columns);
  LongMatrix<T> b(system.b, system.dtype, n, system.sides);
  if (system.job != PanelJob::lower && system.job != PanelJob::upper) {
    const std::vector<int64_t> exchanges = eliminate_long(a, b, n, std::min(n, system.columns));
    if (system.job == PanelJob::lu) {
      a.store(system.out, system.dtype);
      for (size_t k = 0; k < exchanges.size(); ++k)
        system.pivots[k] = static_cast<int32_t>(exchanges[k] + 1);
      return true;
    }
  }
  const bool upper = system.job != PanelJob::lower;
  for (int64_t step = 0; step < n; ++step) {
    const int64_t k = upper ? n - 1 - step : step;
    if (!system.unit_diagonal && a(k, k) == T(0)) return false;
    for (int64_t j = 0; !system.unit_diagonal && j < system.sides; ++j) b(k, j) /= a(k, k);
    for (int64_t i = upper ? 0 : k + 1; i < (upper ? k : n); ++i) b.subtract(i, a(i, k), k);
  }
  b.store(system.out, system.dtype);
  return true;
}

}  // namespace

bool solve_extreme(const ExtremeSystem& system) {
  return is_complex(system.dtype) ? solve_long<std::complex<long double>>(system)
                                  : solve_long<long double>(system);
}

}  // namespace argand::cpu
