#include "ops/linalg/phases.h"

#include <cmath>

#include "argand/autograd.h"
#include "ops/flags.h"
#include "ops/linalg/matrices.h"
#include "ops/ranges.h"

namespace argand::ops {

namespace {

// For each column, how fast the loss changes with its phase.
Tensor phase_derivatives(const Tensor& vectors, const Tensor& seeds) {
  return sum(imag(conj(vectors) * seeds), Shape{-2});
}

Tensor longest_column(const Tensor& seeds) {
  return max(linalg::vector_norm(seeds, Shape{-2}), Shape{-1}, true);
}

// `size` is that of the vectors' gradients, and `value_terms` the values times their gradients.
// Rounding leaves derivatives in proportion to both, and in complex64 it may have been complex32's.
void refuse_phases(const Tensor& derivatives, const Tensor& size, const Tensor& value_terms,
                   const std::vector<Tensor>& grads, const char* vectors) {
  const DType dtype = grads[1].dtype();
  const bool single = dtype == DType::complex64;
  const Tensor allowed =
      (size + max(abs(value_terms), Shape{-1}, true) * 0.125) * (single ? 0x1p-6 : 0x1p-16);
  const Tensor sizes = abs(derivatives);
  if (!rarely(any(greater(sizes, allowed)))) return;
  // A subnormal gradient has an absolute error. It is float16's if all are multiples of its step.
  const auto on_steps = [](const Tensor& grad, const Shape& axes) {
    const Tensor steps = _ldexp(grad, 24);
    return as_column(all(equal(steps, round(steps)), axes));
  };
  Tensor from_half = on_steps(grads[0], {-1});
  for (size_t i = 1; i < grads.size(); ++i)
    from_half = logical_and(from_half, on_steps(grads[i], {-2, -1}));
  const Tensor least = astype(from_half, size.dtype()) * 0x1p-20 + normal_range(dtype).low;
  if (rarely(any(greater(sizes, allowed + least))))
    fail<RuntimeError>("the loss depends on the phase of ", vectors,
                       ", which is arbitrary, so it has no gradient; use what a phase leaves "
                       "unchanged, such as abs(v) or the product of v and conj(v)");
}

}  // namespace

void check_eigen_phases(const std::vector<Tensor>& results, const std::vector<Tensor>& grads) {
  if (results[0].size() == 0) return;
  const NoGrad no_grad;
  refuse_phases(phase_derivatives(results[1], grads[1]), longest_column(grads[1]),
                results[0] * grads[0], grads, "an eigenvector");
}

void check_singular_phases(const std::vector<Tensor>& results, const std::vector<Tensor>& grads) {
  if (results[0].size() == 0) return;
  const NoGrad no_grad;
  const int64_t k = std::min(Stack(results[1].shape()).rows, Stack(results[2].shape()).columns);
  const auto left = [&](const std::vector<Tensor>& all) { return columns_of(all[1], 0, k); };
  const auto right = [&](const std::vector<Tensor>& all) {
    return matrix_transpose(rows_of(all[2], 0, k));
  };
  // A row of Vh turns against its column of U.
  refuse_phases(phase_derivatives(left(results), left(grads)) -
                    phase_derivatives(right(results), right(grads)),
                longest_column(left(grads)) + longest_column(right(grads)), results[0] * grads[0],
                grads, "a singular vector");
}

}  // namespace argand::ops
