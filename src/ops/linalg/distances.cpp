// Distances, similarities and integrals.
#include "ops/arrays/arrays.h"
#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/linalg/matrices.h"
#include "ops/precision.h"
#include "ops/ranges.h"
#include "ops/reductions.h"

namespace argand::ops {

namespace {

Tensor norm_along(const Tensor& x, int64_t axis, double p, bool keepdims = false) {
  return linalg::vector_norm(x, Shape{axis}, keepdims, p);
}

// x - y + offset, in at least 32 bits.
Tensor wide_difference(const Tensor& x, const Tensor& y, double offset = 0) {
  plan::Program program;
  const plan::Term first = program.input(x), difference = first - program.input(y);
  return evaluate(program, offset == 0 ? difference : difference + offset,
                  detail::compute_dtype(x.dtype()));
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
Tensor areas_under(const Tensor& y, const std::optional<Tensor>& x, std::optional<double> dx,
                   int64_t axis) {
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
  return rounded_like(linalg::vector_norm(wide_difference(x, y), std::nullopt, false, p), x);
}

Tensor cdist_composite(const Tensor& x, const Tensor& y, double p) {
  if (Stack(x.shape()).columns != Stack(y.shape(), "y").columns)
    fail<ValueError>("the rows of x ", x.shape(), " and y ", y.shape(), " differ in length");
  if (!(p >= 0)) fail<ValueError>("p must not be negative, but is ", p);
  const auto by_differences = [&] {
    return norm_along(expand_dims(x, {-2}) - expand_dims(y, {-3}), -1, p);
  };
  if (p != 2 || x.dtype() == detail::widest_dtype(x.dtype())) return by_differences();
  const Tensor finite_x = all(isfinite(x), Shape{-1}, true),
               finite_y = all(isfinite(y), Shape{-1}, true);
  if (usually(logical_and(all(finite_x), all(finite_y)))) return euclidean_distances(x, y);
  // Pairs of finite rows keep the bits that they would have without the others.
  return where(logical_and(finite_x, matrix_transpose(finite_y)),
               euclidean_distances(where(finite_x, x, 0), where(finite_y, y, 0)), by_differences());
}

Tensor pdist_composite(const Tensor& x, double p) {
  if (x.ndim() != 2) fail<ValueError>("expected a matrix, but x is ", x.shape());
  const Tensor distances = cdist(x, x, p);
  return gather_nd(distances,
                   matrix_transpose(triu_indices(x.shape()[0], std::nullopt, 1, x.device())));
}

Tensor renorm_composite(const Tensor& x, double p, int64_t axis, double max_norm) {
  if (!(p > 0 && max_norm >= 0))
    fail<ValueError>("p is ", p, " and max_norm ", max_norm, ", which must be positive");
  const meta::AxisSet others =
      meta::normalize_axes(std::nullopt, x.ndim()) ^ meta::normalize_axes(Shape{axis}, x.ndim());
  const Tensor norms = linalg::vector_norm(x, meta::listed_axes(others), true, p),
               exceeds = greater(norms, max_norm);
  return x * where(exceeds, max_norm / where(exceeds, norms, 1), 1);
}

Tensor normalize_composite(const Tensor& x, double p, int64_t axis, double epsilon) {
  const Tensor wide = widened(x);
  const Tensor norms =
      maximum(norm_along(wide, x.ndim() == 1 && axis == 1 ? 0 : axis, p, true), epsilon);
  plan::Program program;
  const plan::Term top = program.input(is_on_tape(x) ? wide : x);
  return evaluate(program, top / program.input(norms), x.dtype());
}

// Each is scaled first, so that no product leaves the range.
Tensor cosine_similarity_composite(const Tensor& x1, const Tensor& x2, int64_t axis, double eps) {
  const std::vector<Tensor> both = broadcast_arrays({x1, x2});
  const Tensor a = norm_along(both[0], axis, 2, true), b = norm_along(both[1], axis, 2, true);
  const Tensor small = less(a * b, eps);
  const Tensor first = both[0] / where(small, eps, a), second = both[1] / where(small, 1, b);
  return vecdot(moveaxis(first, {axis}, {-1}), moveaxis(second, {axis}, {-1}));
}

Tensor pairwise_distance_composite(const Tensor& x, const Tensor& y, double p, double epsilon,
                                   bool keepdim) {
  return rounded_like(norm_along(wide_difference(x, y, epsilon), -1, p, keepdim), x);
}

Tensor trapezoid_composite(const Tensor& y, const std::optional<Tensor>& x,
                           std::optional<double> dx, int64_t axis) {
  axis = meta::normalize_axis(axis, y.ndim());
  const int64_t size = y.shape()[axis];
  if (x || size < 2)
    return rounded_like(
        sum(areas_under(widened(y), x ? std::optional(widened(*x)) : x, dx, axis), Shape{axis}), y);
  const auto total = [&](const Slice& part) {
    return sum(_slice(y, on_axis(axis, y.ndim(), part)), Shape{axis},
               detail::compute_dtype(y.dtype()));
  };
  return rounded_like((total({1, size - 1}) + total({0, size, size - 1}) / 2) * dx.value_or(1), y);
}

Tensor cumulative_trapezoid_composite(const Tensor& y, const std::optional<Tensor>& x,
                                      std::optional<double> dx, int64_t axis) {
  return cumulative_sum(areas_under(y, x, dx, axis), axis);
}

}  // namespace argand::ops
