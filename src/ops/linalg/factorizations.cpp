// The public factorizations, over the kernels of ops/factorizations.yaml.
#include "generated/meta.h"
#include "ops/flags.h"
#include "ops/linalg/matrices.h"
#include "ops/ranges.h"

namespace argand::ops {

namespace {

// With nothing to factor, any basis completes the factors.
Tensor identities(const Tensor& x, int64_t side) {
  return clone(broadcast_to(identity_like(x, side), Stack(x.shape()).with({side, side})));
}

// The gradient of the values needs the vectors, so on the tape the kernels give those too.
Tensor values_of(const std::vector<Tensor>& results) { return safe_to_change({results[0]})[0]; }

}  // namespace

Tensor cholesky_composite(const Tensor& x, bool upper) {
  meta::square_stack(x.shape());
  return upper ? clone(matrix_transpose(_cholesky(matrix_transpose(x)))) : _cholesky(x);
}

std::vector<Tensor> lu_composite(const Tensor& x, bool pivot, bool get_infos) {
  if (!pivot) fail<ValueError>("pivot=False is not offered, since it is unstable");
  const Stack stack(x.shape());
  std::vector<Tensor> results = _lu(x);
  // The gradient reads the pivots too.
  if (is_on_tape(x)) results = {clone(results[0]), clone(results[1])};
  if (get_infos) {
    const Tensor zeros_so_far = cumulative_sum(equal(diagonal_of(results[0]), 0), -1);
    const Tensor before = count_nonzero(equal(zeros_so_far, 0), Shape{-1});
    results.push_back(astype(where(less(before, stack.shorter()), before + 1, 0), DType::int32));
  }
  return results;
}

std::vector<Tensor> lu_unpack_composite(const Tensor& x, const Tensor& y) {
  return _lu_unpack(x, y);
}

std::vector<Tensor> unpack_factors(const Tensor& x, const Tensor& pivots) {
  meta::lu_unpack_meta(x, pivots);
  const Stack stack(x.shape());
  const int64_t count = stack.shorter();
  const Tensor exchanges = astype(pivots, DType::int64) - 1;
  if (const Tensor outside = logical_or(less(exchanges, 0), greater_equal(exchanges, stack.rows));
      rarely(any(outside))) {
    meta::fail_at_pivot(stack.rows, first_where(pivots, outside));
  }
  // P has no gradient, so a kernel can find it even when the tape needs the other two from here.
  return {is_on_tape(x) ? _lu_unpack(x.detach(), pivots)[0]
                        : permutation_of(exchanges, stack.rows, x.dtype()),
          tril(columns_of(x, 0, count), -1) + eye(stack.rows, count, 0, x.dtype(), x.device()),
          triu(rows_of(x, 0, count))};
}

std::vector<Tensor> qr_composite(const Tensor& x, const std::string& mode) {
  if (mode != "reduced" && mode != "complete")
    fail<ValueError>("the mode is 'reduced' or 'complete', not '", mode, "'");
  const Stack stack(x.shape());
  const bool complete = mode == "complete";
  if (complete && stack.columns == 0) return {identities(x, stack.rows), clone(x)};
  return safe_to_change(_qr(x, complete));
}

std::vector<Tensor> eigh_composite(const Tensor& x) {
  return safe_to_change(_eigh(x, true, is_complex(x.dtype())));
}

Tensor eigvalsh_composite(const Tensor& x) { return values_of(_eigh(x, is_on_tape(x), false)); }

std::vector<Tensor> eig_composite(const Tensor& x) { return safe_to_change(_eig(x, true, true)); }

Tensor eigvals_composite(const Tensor& x) { return values_of(_eig(x, is_on_tape(x), false)); }

std::vector<Tensor> svd_composite(const Tensor& x, bool full_matrices) {
  const Stack stack(x.shape());
  if (full_matrices && stack.shorter() == 0)
    return {identities(x, stack.rows), linalg::svdvals(x), identities(x, stack.columns)};
  std::vector<Tensor> results = safe_to_change(_svd(x, true, full_matrices, is_complex(x.dtype())));
  std::swap(results[0], results[1]);
  return results;
}

Tensor svdvals_composite(const Tensor& x) {
  return values_of(_svd(x, is_on_tape(x), false, false));
}

}  // namespace argand::ops
