#include "meta/linalg.h"

#include "core/dtype_traits.h"
#include "core/fail.h"
#include "generated/meta.h"

namespace argand::meta {

using detail::fail;

namespace {

// LAPACK and the GPU's solvers count in 32 bits.
Stack solvable(const Tensor& x, bool square) {
  const Stack stack = square ? square_stack(x.shape()) : Stack(x.shape());
  if (detail::compute_dtype(x.dtype()) != x.dtype())
    fail<TypeError>("the kernel takes 32 or 64 bits, not ", x.dtype());
  if (x.size() > 0 && stack.rows * stack.columns > INT32_MAX) {
    fail<ValueError>("a ", stack.rows, " by ", stack.columns,
                     " matrix is beyond LAPACK's 32-bit sizes");
  }
  return stack;
}

// One factor of these sizes for each matrix.
TensorSpec factor_of(const Stack& x, const Shape& sizes, DType dtype) {
  if (detail::element_count(sizes) > INT32_MAX)
    fail<ValueError>("a ", sizes, " factor is beyond LAPACK's 32-bit sizes");
  return {x.with(sizes), dtype};
}

std::vector<TensorSpec> eigen_specs(const Tensor& x, bool with_vectors, DType values,
                                    DType vectors) {
  const Stack stack = solvable(x, true);
  std::vector<TensorSpec> specs{factor_of(stack, {stack.rows}, values)};
  if (with_vectors) specs.push_back(factor_of(stack, {stack.rows, stack.rows}, vectors));
  return specs;
}

}  // namespace

Stack::Stack(const Shape& shape, std::string_view name) {
  if (shape.size() < 2) fail<ValueError>("expected matrices, but ", name, " is ", shape);
  batch = Shape(shape.begin(), shape.end() - 2);
  rows = shape[shape.size() - 2];
  columns = shape.back();
}

Shape Stack::with(const Shape& sizes) const {
  Shape shape = batch;
  for (const int64_t size : sizes) shape.push_back(size);
  return shape;
}

Stack square_stack(const Shape& shape, std::string_view name) {
  const Stack stack(shape, name);
  if (stack.rows != stack.columns)
    fail<ValueError>("expected square matrices, but ", name, " is ", shape);
  return stack;
}

void fail_at(const Stack& x, int64_t number, Failure failure) {
  constexpr const char* causes[] = {" is singular", " is not positive definite",
                                    " did not converge"};
  const char* cause = causes[static_cast<int>(failure)];
  if (x.batch.empty()) fail<linalg::LinAlgError>("the matrix", cause);
  Shape index = x.batch;
  for (size_t axis = index.size(); axis-- > 0; number /= x.batch[axis])
    index[axis] = number % x.batch[axis];
  fail<linalg::LinAlgError>("the matrix at batch index ", index, cause);
}

TensorSpec square_meta(const Tensor& x) {
  solvable(x, true);
  return detail::spec_of(x);
}

TensorSpec system_meta(const Tensor& a, const Tensor& b) {
  const Stack left = solvable(a, true);
  const Stack right = solvable(b, false);
  if (left.batch != right.batch || left.rows != right.rows)
    fail<ValueError>("the matrices ", a.shape(), " do not fit the right sides ", b.shape());
  return detail::spec_of(b);
}

std::vector<TensorSpec> lu_meta(const Tensor& x) {
  const Stack stack = solvable(x, false);
  return {detail::spec_of(x), factor_of(stack, {stack.shorter()}, DType::int32)};
}

std::vector<TensorSpec> lu_unpack_meta(const Tensor& x, const Tensor& pivots) {
  const Stack stack(x.shape());
  const int64_t count = stack.shorter();
  if (pivots.shape() != stack.with({count}))
    fail<ValueError>("the pivots ", pivots.shape(), " do not fit the factors ", x.shape());
  return {{stack.with({stack.rows, stack.rows}), x.dtype()},
          {stack.with({stack.rows, count}), x.dtype()},
          {stack.with({count, stack.columns}), x.dtype()}};
}

void fail_at_pivot(int64_t rows, const Scalar& pivot) {
  fail<IndexError>("a pivot is a row from 1 to ", rows, ", not ", pivot);
}

std::vector<TensorSpec> qr_meta(const Tensor& x, bool complete) {
  const Stack stack = solvable(x, false);
  const int64_t inner = complete && stack.columns > 0 ? stack.rows : stack.shorter();
  return {factor_of(stack, {stack.rows, inner}, x.dtype()),
          factor_of(stack, {inner, stack.columns}, x.dtype())};
}

std::vector<TensorSpec> eigh_meta(const Tensor& x, bool with_vectors) {
  return eigen_specs(x, with_vectors, detail::real_dtype(x.dtype()), x.dtype());
}

std::vector<TensorSpec> eig_meta(const Tensor& x, bool with_vectors) {
  const DType dtype = detail::complex_dtype(x.dtype());
  return eigen_specs(x, with_vectors, dtype, dtype);
}

std::vector<TensorSpec> svd_meta(const Tensor& x, bool with_vectors, bool full) {
  const Stack stack = solvable(x, false);
  const int64_t count = stack.shorter();
  const TensorSpec values = factor_of(stack, {count}, detail::real_dtype(x.dtype()));
  if (!with_vectors) return {values};
  const bool square = full && count > 0;
  return {values, factor_of(stack, {stack.rows, square ? stack.rows : count}, x.dtype()),
          factor_of(stack, {square ? stack.columns : count, stack.columns}, x.dtype())};
}

}  // namespace argand::meta
