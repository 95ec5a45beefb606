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

TensorSpec packed(const Stack& x, const Parts& parts, DType dtype) {
  int64_t total = 0;
  for (const Shape& part : parts) {
    const int64_t size = detail::element_count(part);
    if (size > INT32_MAX) fail<ValueError>("a ", part, " factor is beyond LAPACK's 32-bit sizes");
    total += size;
  }
  return {x.with({total}), dtype};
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

Parts lu_parts(const Stack& x) { return {{x.rows, x.columns}, {x.shorter()}}; }

Parts qr_parts(const Stack& x, bool complete) {
  const int64_t inner = complete ? x.rows : x.shorter();
  return {{x.rows, inner}, {inner, x.columns}};
}

Parts eigen_parts(const Stack& x, bool vectors) {
  return vectors ? Parts{{x.rows}, {x.rows, x.rows}} : Parts{Shape{x.rows}};
}

Parts svd_parts(const Stack& x, bool vectors, bool full) {
  const int64_t count = x.shorter();
  if (!vectors) return {Shape{count}};
  return {{count}, {x.rows, full ? x.rows : count}, {full ? x.columns : count, x.columns}};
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

TensorSpec lu_meta(const Tensor& x) {
  const Stack stack = solvable(x, false);
  // The pivots are stored as floats.
  if (x.size() > 0 && stack.rows > 1 << 24 && detail::real_dtype(x.dtype()) == DType::float32)
    fail<ValueError>(stack.rows, " rows need 64 bits");
  return packed(stack, lu_parts(stack), x.dtype());
}

TensorSpec qr_meta(const Tensor& x, bool complete) {
  const Stack stack = solvable(x, false);
  return packed(stack, qr_parts(stack, complete && stack.columns > 0), x.dtype());
}

TensorSpec eigh_meta(const Tensor& x, bool vectors) {
  const Stack stack = solvable(x, true);
  return packed(stack, eigen_parts(stack, vectors), x.dtype());
}

TensorSpec eig_meta(const Tensor& x, bool vectors) {
  return {eigh_meta(x, vectors).shape, detail::complex_dtype(x.dtype())};
}

TensorSpec svd_meta(const Tensor& x, bool vectors, bool full) {
  const Stack stack = solvable(x, false);
  return packed(stack, svd_parts(stack, vectors, full && stack.shorter() > 0), x.dtype());
}

}  // namespace argand::meta
