#include "cpu/linalg/values_alone.h"

#include <cmath>

#include "core/dtype_traits.h"
#include "cpu/linalg/bisection.h"

namespace argand::cpu {

bool ValuesAlone::suits(DType dtype, int64_t rows, int64_t columns) {
  return detail::real_dtype(dtype) == DType::float32 &&
         3 * std::max(rows, columns) < 5 * std::min(rows, columns);
}

bool ValuesAlone::suits(const ColumnMatrix& a) const {
  const auto* parts = static_cast<const float*>(a.data());
  const int64_t count = rows_ * columns_ * (is_complex(dtype_) ? 2 : 1);
  // Groups of a fixed size are what the compiler vectorises at -O2.
  int huge = 0, ordinary = 0;
  const auto note = [&](float x) {
    huge |= std::abs(x) > 0x1p40F;
    ordinary |= std::abs(x) > 0x1p-40F;
  };
  int64_t done = 0;
  for (; done + 64 <= count; done += 64) {
    for (int64_t i = 0; i < 64; ++i) note(parts[done + i]);
  }
  for (; done < count; ++done) note(parts[done]);
  return ordinary != 0 && huge == 0;
}

ValuesAlone::ValuesAlone(DType dtype, int64_t rows, int64_t columns, bool hermitian)
    : dtype_(dtype),
      rows_(rows),
      columns_(columns),
      count_(std::min(rows, columns)),
      // Enough for LAPACK's blocks of columns.
      work_size_(64 * (rows + columns)),
      hermitian_(hermitian),
      reduce_(dtype, hermitian ? "sytrd" : "gebrd", hermitian ? "hetrd" : "gebrd"),
      iterate_(DType::float32, hermitian ? "sterf" : "bdsqr"),
      diagonal_(count_),
      beside_(count_),
      scaled_diagonal_(hermitian ? count_ : 2 * count_),
      squares_(scaled_diagonal_.size()),
      found_(count_ + bisection_slack),
      work_((work_size_ + 2 * count_) * itemsize(dtype)) {}

bool ValuesAlone::compute(const ColumnMatrix& a, float* values) {
  const int64_t n = count_, size = itemsize(dtype_);
  void* const d = diagonal_.data();
  void* const e = beside_.data();
  void* const work = work_.as<void>();
  void* const left = work_.as<char>() + work_size_ * size;
  void* const right = work_.as<char>() + (work_size_ + n) * size;
  if (hermitian_) {
    reduce_('L', n, a.data(), n, d, e, left, work, work_size_);
  } else {
    reduce_(rows_, columns_, a.data(), rows_, d, e, left, right, work, work_size_);
  }
  if (bisect(values)) return true;
  const int64_t none = 0;
  const int info = hermitian_
                       ? iterate_(n, d, e)
                       : iterate_('U', n, none, none, none, d, e, work, n, work, n, work, n, work);
  std::ranges::copy(diagonal_, values);
  return info == 0;
}

// Returns false if a value is too small for it, or if the matrix is diagonal already.
bool ValuesAlone::bisect(float* values) {
  const int64_t n = count_;
  beside_[n - 1] = 0;
  if (std::ranges::count(beside_, 0.0F) == n) return false;
  float largest = 0;
  for (int64_t i = 0; i < n; ++i)
    largest = std::max({largest, std::abs(diagonal_[i]), std::abs(beside_[i])});
  if (largest < 0x1p-60F) return false;
  const float scale = std::ldexp(1.0F, std::ilogb(largest)), inverse = 1 / scale;
  const auto square = [&](float x) {
    x *= inverse;
    return std::abs(x) < 0x1p-62F ? 0 : x * x;
  };
  // The singular values, and their negatives, are the eigenvalues of a tridiagonal matrix with
  // zeros on its diagonal and the two diagonals interleaved beside it (Golub and Kahan).
  for (int64_t i = 0; i < n; ++i) {
    if (hermitian_) {
      scaled_diagonal_[i] = diagonal_[i] * inverse;
    } else {
      squares_[2 * i + 1] = square(diagonal_[i]);
    }
    if (i > 0) squares_[hermitian_ ? i : 2 * i] = square(beside_[i - 1]);
  }
  ARGAND_ACTIVE(bisect_eigenvalues)(
      {std::ssize(squares_), scaled_diagonal_.data(), squares_.data()}, n, found_.data());
  for (int64_t i = 0; i < n; ++i) {
    if (std::abs(found_[i]) < 16 * bisection_floor) return false;
    values[hermitian_ ? i : n - 1 - i] = found_[i] * scale;
  }
  return true;
}

}  // namespace argand::cpu
