// Shapes of stacks of matrices and of their factors.
#pragma once

#include "core/tensor_impl.h"

namespace argand::meta {

struct Stack {
  // Throws ValueError for fewer than two axes.
  explicit Stack(const Shape& shape, std::string_view name = "x");

  int64_t count() const { return detail::element_count(batch); }
  int64_t shorter() const { return std::min(rows, columns); }
  // The batch shape followed by these sizes.
  Shape with(const Shape& sizes) const;

  Shape batch;
  int64_t rows = 0;
  int64_t columns = 0;
};
// Throws ValueError unless the matrices are square.
Stack square_stack(const Shape& shape, std::string_view name = "x");

// Why a backend could not finish a matrix.
enum class Failure : uint8_t { singular, indefinite, unconverged };
// Throws LinAlgError for the matrix with this row-major number.
[[noreturn]] void fail_at(const Stack& x, int64_t number, Failure failure);

// Throws IndexError for a pivot that is none of the rows.
[[noreturn]] void fail_at_pivot(int64_t rows, const Scalar& pivot);

}  // namespace argand::meta
