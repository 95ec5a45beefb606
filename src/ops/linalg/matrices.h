// What the linear algebra composites share.
#pragma once

#include "argand/arithmetic.h"
#include "core/fail.h"
#include "generated/composites.h"
#include "meta/linalg.h"
#include "ops/precision.h"

namespace argand::ops {

using detail::fail;
using meta::Stack;

inline Tensor adjoint(const Tensor& x) { return conj(matrix_transpose(x)); }
// a b, a^H b and a b^H, with no copy for the conjugate.
inline Tensor times(const Tensor& a, const Tensor& b) { return _matmul(a, b, false, false); }
inline Tensor adjoint_times(const Tensor& a, const Tensor& b) {
  return _matmul(matrix_transpose(a), b, true, false);
}
inline Tensor times_adjoint(const Tensor& a, const Tensor& b) {
  return _matmul(a, matrix_transpose(b), false, true);
}

inline Tensor diagonal_of(const Tensor& x) { return _diagonal(x, 0, -2, -1); }
// Vectors as matrices of one row or one column, which scale another's columns or rows.
inline Tensor as_row(const Tensor& x) { return expand_dims(x, {-2}); }
inline Tensor as_column(const Tensor& x) { return expand_dims(x, {-1}); }
inline Tensor rows_of(const Tensor& x, int64_t start, std::optional<int64_t> stop = std::nullopt) {
  return _slice(x, {Ellipsis(), Slice{start, stop}, Slice()});
}
inline Tensor columns_of(const Tensor& x, int64_t start,
                         std::optional<int64_t> stop = std::nullopt) {
  return _slice(x, {Ellipsis(), Slice{start, stop}});
}
inline Tensor identity_like(const Tensor& x, int64_t side) {
  return eye(side, side, 0, x.dtype(), x.device());
}

// Copies those results that are on the tape. Their node has saved the originals, so a write to one
// of those would make the backward pass fail.
std::vector<Tensor> safe_to_change(std::vector<Tensor> results);
// The gradient of a result, where the loss may not have used that result.
inline Tensor or_zeros(const std::optional<Tensor>& grad, const Tensor& result) {
  return grad ? *grad : zeros(result.shape(), result.dtype(), result.device());
}
// From the row exchanged with each in turn, counted from 0: the row of the matrix that each row of
// L U equals, as a matrix of one row, and the matrix P of P L U.
Tensor row_order(const Tensor& exchanges, int64_t rows);
Tensor permutation_of(const Tensor& exchanges, int64_t rows, DType dtype);

}  // namespace argand::ops
