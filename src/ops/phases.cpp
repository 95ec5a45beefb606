// A complex eigenvector, or a pair of singular vectors, is defined only up to a phase. A loss that
// changes with that phase is no function of the matrix, so its gradient is refused.
#include <cmath>

#include "ops/flags.h"
#include "ops/matrices.h"
#include "ops/ranges.h"

namespace argand::ops {

namespace {

// For each column, how fast the loss changes with its phase.
Tensor phase_slopes(const Tensor& vectors, const Tensor& seeds) {
  return sum(imag(conj(vectors) * seeds), Shape{-2});
}

Tensor longest_column(const Tensor& seeds) {
  return max(linalg::vector_norm(seeds, Shape{-2}), Shape{-1}, true);
}

// `size` is that of the vectors' gradients, and `value_slopes` the values times their gradients.
// Rounding leaves slopes in proportion to both, and in complex64 it may have been complex32's.
void refuse_phases(const Tensor& slopes, const Tensor& size, const Tensor& value_slopes,
                   const Tensor& grad, const char* vectors) {
  const bool single = grad.dtype() == DType::complex64;
  const Tensor allowed =
      (size + max(abs(value_slopes), Shape{-1}, true) * 0.125) * (single ? 0x1p-6 : 0x1p-16);
  const Tensor sizes = abs(slopes);
  if (!rarely(any(greater(sizes, allowed)))) return;
  // A subnormal gradient has an absolute error. It is float16's if all are multiples of its step.
  const Tensor steps = _ldexp(grad, 24);
  const Tensor from_half = all(equal(steps, round(steps)), Shape{-1}, true);
  const Tensor least = astype(from_half, size.dtype()) * 0x1p-20 + normal_range(grad.dtype()).low;
  if (rarely(any(greater(sizes, allowed + least))))
    fail<RuntimeError>("the loss depends on the phase of ", vectors,
                       ", which is arbitrary, so it has no gradient; use what a phase leaves "
                       "unchanged, such as abs(v) or the product of v and conj(v)");
}

}  // namespace

Tensor eigh_vectors_composite(const Tensor& x) { return _eigh(x, true); }
Tensor eig_vectors_composite(const Tensor& x) { return _eig(x, true); }
Tensor svd_vectors_composite(const Tensor& x, bool full) { return _svd(x, true, full); }

Tensor without_eigen_phases_composite(const Tensor& grad, const Tensor& out, const Shape& shape) {
  if (grad.size() == 0) return grad;
  const meta::Parts layout = meta::eigen_parts(Stack(shape), true);
  const std::vector<Tensor> parts = unpacked(out.detach(), layout),
                            seeds = unpacked(grad.detach(), layout);
  refuse_phases(phase_slopes(parts[1], seeds[1]), longest_column(seeds[1]), parts[0] * seeds[0],
                grad.detach(), "an eigenvector");
  return grad;
}

Tensor without_singular_phases_composite(const Tensor& grad, const Tensor& out, const Shape& shape,
                                         bool full) {
  const Stack stack(shape);
  const int64_t k = stack.shorter();
  if (grad.size() == 0 || k == 0) return grad;
  const meta::Parts layout = meta::svd_parts(stack, true, full);
  const std::vector<Tensor> parts = unpacked(out.detach(), layout),
                            seeds = unpacked(grad.detach(), layout);
  const auto left = [&](const std::vector<Tensor>& all) { return columns_of(all[1], 0, k); };
  const auto right = [&](const std::vector<Tensor>& all) {
    return matrix_transpose(rows_of(all[2], 0, k));
  };
  // A row of Vh turns against its column of U.
  refuse_phases(phase_slopes(left(parts), left(seeds)) - phase_slopes(right(parts), right(seeds)),
                longest_column(left(seeds)) + longest_column(right(seeds)), parts[0] * seeds[0],
                grad.detach(), "a singular vector");
  return grad;
}

}  // namespace argand::ops
