#include "cpu/linalg/matrices.h"

#include <cmath>

#include "core/dtype_traits.h"
#include "core/parallel.h"
#include "cpu/isa.h"

namespace argand::cpu {

namespace {

template <class Real> bool all_finite(const void* data, int64_t bytes) {
  const auto* values = static_cast<const Real*>(data);
  const auto count = static_cast<int64_t>(bytes / sizeof(Real));
  // Groups of a fixed size are what the compiler vectorises at -O2.
  int64_t done = 0;
  for (; done + 64 <= count; done += 64) {
    int finite = 0;
    for (int64_t i = 0; i < 64; ++i) finite += values[done + i] - values[done + i] == 0;
    if (finite != 64) return false;
  }
  return std::all_of(values + done, values + count, [](Real x) { return std::isfinite(x); });
}

}  // namespace

void FirstFailure::note(int64_t number) {
  for (int64_t seen = number_; number < seen && !number_.compare_exchange_weak(seen, number);) {
  }
}

void FirstFailure::check(const meta::Stack& stack, meta::Failure failure) const {
  if (number_ != INT64_MAX) meta::fail_at(stack, number_, failure);
}

std::byte* record_of(const Tensor& x, int64_t count, int64_t number) {
  return static_cast<std::byte*>(x.raw_data()) + x.size() / count * itemsize(x.dtype()) * number;
}

ColumnMatrix::ColumnMatrix(DType dtype, int64_t rows, int64_t columns)
    : dtype_(dtype),
      size_(itemsize(dtype)),
      rows_(rows),
      columns_(columns),
      copy_(ARGAND_ACTIVE(move_kernels)(dtype).copy),
      memory_(std::max<int64_t>(rows * columns, 1) * size_) {}

void ColumnMatrix::load(const std::byte* from, int64_t columns) const {
  copy_({from, 0, size_, columns * size_}, {at(0, 0), 0, rows_ * size_, size_},
        {1, columns, rows_});
}

void ColumnMatrix::store(std::byte* to, int64_t rows, int64_t columns) const {
  copy_({at(0, 0), 0, size_, rows_ * size_}, {to, 0, columns * size_, size_}, {1, rows, columns});
}

void ColumnMatrix::clear_above_diagonal() const {
  for (int64_t column = 1; column < columns_; ++column)
    std::memset(at(0, column), 0, column * size_);
}

void ColumnMatrix::set_identity() const {
  std::memset(data(), 0, rows_ * columns_ * size_);
  for (int64_t i = 0; i < rows_; ++i) Scalar(1).write(dtype_, at(i, i));
}

bool ColumnMatrix::is_finite(int64_t columns) const {
  const bool single = detail::real_dtype(dtype_) == DType::float32;
  return (single ? all_finite<float> : all_finite<double>)(data(), rows_ * columns * size_);
}

void for_each_matrix(const meta::Stack& stack, std::span<const Tensor> results,
                     meta::Failure failure, const std::function<MatrixJob()>& make_job) {
  const int64_t count = stack.count();
  const int64_t work = stack.rows * stack.columns * stack.shorter();
  FirstFailure first;
  detail::parallel_for(count, 1 + 20000 / (work + 500), [&](int64_t begin, int64_t end) {
    const MatrixJob job = make_job();
    for (int64_t number = begin; number < end; ++number) {
      Records records{};
      for (size_t i = 0; i < results.size(); ++i) records[i] = record_of(results[i], count, number);
      const Outcome outcome = job(number, records);
      if (outcome == Outcome::failed) return first.note(number);
      for (size_t i = 0; outcome == Outcome::not_finite && i < results.size(); ++i) {
        const DType dtype = results[i].dtype();
        const Scalar filler = is_inexact(dtype) ? Scalar(complex128{NAN, NAN}) : Scalar(1);
        store_numbers(records[i], dtype, results[i].size() / count,
                      [&](int64_t) { return filler; });
      }
    }
  });
  first.check(stack, failure);
}

}  // namespace argand::cpu
