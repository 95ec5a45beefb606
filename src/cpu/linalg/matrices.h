// What the linear algebra kernels share: walking a stack, and moving matrices to and from LAPACK.
#pragma once

#include <atomic>
#include <functional>

#include "core/allocator.h"
#include "core/operator.h"
#include "cpu/gemm/kernels.h"
#include "meta/linalg.h"

namespace argand::cpu {

// The lowest number of a matrix that failed, whichever thread finds it.
class FirstFailure {
 public:
  void note(int64_t number);
  void check(const meta::Stack& stack, meta::Failure failure) const;

 private:
  std::atomic<int64_t> number_ = INT64_MAX;
};

// The start of each of a contiguous tensor's `count` equal records.
std::byte* record_of(const Tensor& x, int64_t count, int64_t number);

// A matrix in LAPACK's column-major order.
class ColumnMatrix {
 public:
  ColumnMatrix(DType dtype, int64_t rows, int64_t columns);

  void* data() const { return memory_.as<void>(); }
  std::byte* at(int64_t row, int64_t column) const {
    return memory_.as<std::byte>() + (column * rows_ + row) * size_;
  }
  // From and to row-major order, the leading rows and columns only.
  void load(const std::byte* from, int64_t columns) const;
  void store(std::byte* to, int64_t rows, int64_t columns) const;
  void clear_above_diagonal() const;
  void set_identity() const;
  bool is_finite(int64_t columns) const;

 private:
  DType dtype_;
  int64_t size_, rows_, columns_;
  MoveKernel copy_;
  detail::Scratch memory_;
};

// Each thread makes a job, and gives it matrix numbers and where each result of that matrix goes.
enum class Outcome : uint8_t { done, failed, not_finite };
using Records = std::array<std::byte*, detail::max_results>;
using MatrixJob = std::function<Outcome(int64_t number, const Records& records)>;
// LAPACK may loop or abort on a matrix that is not finite. Its results become NaN, and its
// pivots 1.
void for_each_matrix(const meta::Stack& stack, std::span<const Tensor> results,
                     meta::Failure failure, const std::function<MatrixJob()>& make_job);

// Writes numbers as elements of a dtype.
template <class Number>
void store_numbers(std::byte* to, DType dtype, int64_t count, const Number& number) {
  for (int64_t i = 0; i < count; ++i, to += itemsize(dtype)) Scalar(number(i)).write(dtype, to);
}

}  // namespace argand::cpu
