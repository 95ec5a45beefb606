// Distances, similarities and integrals.
#include "ops/arrays/arrays.h"
#include "ops/flags.h"
#include "ops/linalg/matrices.h"
#include "ops/reductions.h"

namespace argand::ops {

namespace {

Tensor norm_along(const Tensor& x, int64_t axis, double p, bool keepdims = false) {
  return linalg::vector_norm(x, Shape{axis}, keepdims, p);
}

// As |x|^2 + |y|^2 - 2 x·y. In 64 bits, that cancels only digits which 32-bit rows do not have.
Tensor euclidean_distances(const Tensor& x, const Tensor& y) {
  const auto widest = [](const Tensor& rows) {
    const Tensor wide = astype(rows, detail::widest_dtype(rows.dtype()));
    return is_complex(rows.dtype()) ? flatten(as_real(wide), -2, -1) : wide;
  };
  const Tensor a = widest(x), b = widest(y);
  const Tensor sizes = as_column(vecdot(a, a)) + as_row(vecdot(b, b));
  const Tensor squares = sizes - times_adjoint(a + a, b);
  // Equal rows must give 0, where the root has no slope.
  const Tensor same = less_equal(squares, sizes.detach() * 0x1p-50);
  return astype(where(same, 0, sqrt(where(same, 1, squares))), detail::real_dtype(x.dtype()));
}

// The area of each trapezium.
Tensor areas_under(const Tensor& y, const std::optional<Tensor>& x, std::optional<double> dx, int64_t axis) {
  if (x && dx) fail<ValueError>("give the points x or their step dx, not both");
  axis = meta::normalize_axis(axis, y.ndim());
  const int64_t size = y.shape()[axis];
  const Tensor sums = narrowed(y, axis, 1, size) + narrowed(y, axis, 0, -1);
  if (!x) return sums * (dx.value_or(1) / 2);
  const Tensor points = x->ndim() == 1 ? laid_along(*x, axis, y.ndim()) : *x;
  if (points.ndim() != y.ndim() || points.shape()[axis] != size)
    fail<ValueError>("the points ", x->shape(), " do not fit axis ", axis, " of ", y.shape());
  return sums * (diff(points, axis) / 2);
}

}  // namespace

Tensor dist_composite(const Tensor& x, const Tensor& y, double p) {
  return linalg::vector_norm(x - y, std::nullopt, false, p);
}

Tensor cdist_composite(const Tensor& x, const Tensor& y, double p) {
  if (Stack(x.shape()).columns != Stack(y.shape(), "y").columns)
    fail<ValueError>("the rows of x ", x.shape(), " and y ", y.shape(), " differ in length");
  if (!(p >= 0)) fail<ValueError>("p must not be negative, but is ", p);
  if (p == 2 && x.dtype() != detail::widest_dtype(x.dtype()) &&
      usually(logical_and(all(isfinite(x)), all(isfinite(y)))))
    return euclidean_distances(x, y);
  return norm_along(expand_dims(x, {-2}) - expand_dims(y, {-3}), -1, p);
}

Tensor pdist_composite(const Tensor& x, double p) {
  if (x.ndim() != 2) fail<ValueError>("expected a matrix, but x is ", x.shape());
  const Tensor distances = cdist(x, x, p);
  return gather_nd(distances, matrix_transpose(triu_indices(x.shape()[0], std::nullopt, 1, x.device())));
}

Tensor renorm_composite(const Tensor& x, double p, int64_t axis, double max_norm) {
  if (!(p > 0 && max_norm >= 0)) fail<ValueError>("p is ", p, " and max_norm ", max_norm, ", which must be positive");
  const meta::AxisSet others = meta::normalize_axes(std::nullopt, x.ndim()) ^ meta::normalize_axes(Shape{axis}, x.ndim());
  const Tensor norms = linalg::vector_norm(x, meta::listed_axes(others), true, p), exceeds = greater(norms, max_norm);
  return x * where(exceeds, max_norm / where(exceeds, norms, 1), 1);
}

Tensor normalize_composite(const Tensor& x, double p, int64_t axis, double epsilon) {
  return x / maximum(norm_along(x, x.ndim() == 1 && axis == 1 ? 0 : axis, p, true), epsilon);
}

// Each is scaled first, so that no product leaves the range.
Tensor cosine_similarity_composite(const Tensor& x1, const Tensor& x2, int64_t axis, double eps) {
  const std::vector<Tensor> both = broadcast_arrays({x1, x2});
  const Tensor a = norm_along(both[0], axis, 2, true), b = norm_along(both[1], axis, 2, true);
  const Tensor small = less(a * b, eps);
  const Tensor first = both[0] / where(small, eps, a), second = both[1] / where(small, 1, b);
  return vecdot(moveaxis(first, {axis}, {-1}), moveaxis(second, {axis}, {-1}));
}

Tensor pairwise_distance_composite(const Tensor& x, const Tensor& y, double p, double epsilon, bool keepdim) {
  return norm_along(x - y + epsilon, -1, p, keepdim);
}

Tensor trapezoid_composite(const Tensor& y, const std::optional<Tensor>& x, std::optional<double> dx, int64_t axis) {
  return sum(areas_under(y, x, dx, axis), Shape{axis});
}

Tensor cumulative_trapezoid_composite(const Tensor& y, const std::optional<Tensor>& x, std::optional<double> dx, int64_t axis) {
  return cumulative_sum(areas_under(y, x, dx, axis), axis);
}

}  // namespace argand::ops
