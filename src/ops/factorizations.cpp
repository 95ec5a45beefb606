// The public factorizations: they unpack what the kernels give.
#include "ops/flags.h"
#include "ops/matrices.h"
#include "ops/ranges.h"

namespace argand::ops {

namespace {

Tensor real_values(const Tensor& values) { return clone(real(values)); }

// With nothing to factor, any basis completes the factors.
Tensor identities(const Tensor& x, int64_t side) {
  return clone(broadcast_to(identity_like(x, side), Stack(x.shape()).with({side, side})));
}

// The gradient of the values needs the vectors.
std::vector<Tensor> eigen(decltype(_eigh)& kernel, const Tensor& x, bool vectors) {
  return unpacked(kernel(x, vectors), meta::eigen_parts(meta::square_stack(x.shape()), vectors));
}

}  // namespace

Tensor cholesky_composite(const Tensor& x, bool upper) {
  meta::square_stack(x.shape());
  return upper ? clone(matrix_transpose(_cholesky(matrix_transpose(x)))) : _cholesky(x);
}

std::vector<Tensor> lu_composite(const Tensor& x, bool pivot, bool get_infos) {
  if (!pivot) fail<ValueError>("pivot=False is not offered, since it is unstable");
  const Stack stack(x.shape());
  const std::vector<Tensor> parts = unpacked(_lu(x), meta::lu_parts(stack));
  std::vector<Tensor> results{clone(parts[0]), astype(real(parts[1]), DType::int32) + 1};
  if (get_infos) {
    const Tensor zeros_so_far = cumulative_sum(equal(diagonal_of(parts[0]), 0), -1);
    const Tensor before = count_nonzero(equal(zeros_so_far, 0), Shape{-1});
    results.push_back(astype(where(less(before, stack.shorter()), before + 1, 0), DType::int32));
  }
  return results;
}

std::vector<Tensor> lu_unpack_composite(const Tensor& x, const Tensor& y) {
  const Stack stack(x.shape());
  const int64_t count = stack.shorter();
  if (y.shape() != stack.with({count}))
    fail<ValueError>("the pivots ", y.shape(), " do not fit the factors ", x.shape());
  const Tensor exchanges = astype(y, DType::int64) - 1;
  if (const Tensor outside = logical_or(less(exchanges, 0), greater_equal(exchanges, stack.rows));
      rarely(any(outside))) {
    fail<IndexError>("a pivot is a row from 1 to ", stack.rows, ", not ",
                     _slice(get_item(y, {outside}), {int64_t{0}}).item());
  }
  return {permutation_of(exchanges, stack.rows, x.dtype()),
          tril(columns_of(x, 0, count), -1) + eye(stack.rows, count, 0, x.dtype(), x.device()),
          triu(rows_of(x, 0, count))};
}

std::vector<Tensor> qr_composite(const Tensor& x, const std::string& mode) {
  if (mode != "reduced" && mode != "complete")
    fail<ValueError>("the mode is 'reduced' or 'complete', not '", mode, "'");
  const Stack stack(x.shape());
  const bool complete = mode == "complete";
  if (complete && stack.columns == 0) return {identities(x, stack.rows), clone(x)};
  const std::vector<Tensor> parts = unpacked(_qr(x, complete), meta::qr_parts(stack, complete));
  return {clone(parts[0]), clone(parts[1])};
}

std::vector<Tensor> eigh_composite(const Tensor& x) {
  const std::vector<Tensor> parts =
      unpacked(is_complex(x.dtype()) ? _eigh_vectors(x) : _eigh(x, true),
               meta::eigen_parts(meta::square_stack(x.shape()), true));
  return {real_values(parts[0]), clone(parts[1])};
}

Tensor eigvalsh_composite(const Tensor& x) {
  return real_values(eigen(_eigh, x, is_on_tape(x))[0]);
}

std::vector<Tensor> eig_composite(const Tensor& x) {
  const std::vector<Tensor> parts =
      unpacked(_eig_vectors(x), meta::eigen_parts(meta::square_stack(x.shape()), true));
  return {clone(parts[0]), clone(parts[1])};
}

Tensor eigvals_composite(const Tensor& x) { return clone(eigen(_eig, x, is_on_tape(x))[0]); }

std::vector<Tensor> svd_composite(const Tensor& x, bool full_matrices) {
  const Stack stack(x.shape());
  if (full_matrices && stack.shorter() == 0)
    return {identities(x, stack.rows), linalg::svdvals(x), identities(x, stack.columns)};
  const std::vector<Tensor> parts = unpacked(
      is_complex(x.dtype()) ? _svd_vectors(x, full_matrices) : _svd(x, true, full_matrices),
      meta::svd_parts(stack, true, full_matrices));
  return {clone(parts[1]), real_values(parts[0]), clone(parts[2])};
}

Tensor svdvals_composite(const Tensor& x) {
  return real_values(columns_of(_svd(x, is_on_tape(x), false), 0, Stack(x.shape()).shorter()));
}

}  // namespace argand::ops
