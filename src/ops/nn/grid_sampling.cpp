// Images at the points of a grid, and the gradients of that.
#include "argand/arithmetic.h"
#include "generated/meta.h"
#include "ops/fused.h"
#include "ops/nn/images.h"
#include "ops/precision.h"

namespace argand::ops {

namespace {

// One of the samples around each point, as [batch, 1, points].
struct Corner {
  Tensor number, is_inside;
  // For each axis, the weight along it and whether this is the later of the two samples.
  std::vector<std::pair<Tensor, bool>> sides;

  // With an axis, the weight's derivative with respect to the place along that one.
  Tensor weight(std::optional<size_t> axis = std::nullopt) const {
    Tensor product;
    for (size_t i = 0; i < sides.size(); ++i) {
      const auto& [own, is_later] = sides[i];
      const Tensor factor = i == axis ? full_like(own, is_later ? 1 : -1) : own;
      product = product.defined() ? product * factor : factor;
    }
    return product;
  }
};

struct Surroundings {
  Surroundings(const Shape& images, DType dtype, const Tensor& grid, bool nearest,
               const std::string& padding, bool align_corners) {
    const Tensor points = expand_dims(flatten(grid, 1, -2), {1});
    const DType part = detail::real_dtype(detail::compute_dtype(dtype));
    corners = {
        {zeros({}, DType::int64, grid.device()), ones({}, DType::boolean, grid.device()), {}}};
    for (int64_t axis = 2; axis < std::ssize(images); ++axis) {
      const int64_t length = images[axis];
      const Tensor place =
          place_along(astype(_slice(points, {Ellipsis(), 1 - axis}), DType::float64), length,
                      padding, align_corners);
      const Tensor below = nearest ? round(place.detach()) : floor(place.detach());
      const Tensor share = astype(nearest ? below * 0 : place - below, part, false);
      std::vector<Corner> more;
      for (int side = 0; side < (nearest ? 1 : 2); ++side) {
        const Tensor own = below + side,
                     is_inside = logical_and(greater_equal(own, 0), less(own, length));
        const Tensor number = astype(where(is_inside, own, 0), DType::int64),
                     weight = side == 0 ? 1 - share : share;
        for (const Corner& corner : corners) {
          more.push_back({corner.number * length + number, logical_and(corner.is_inside, is_inside),
                          corner.sides});
          more.back().sides.emplace_back(weight, side == 1);
        }
      }
      corners = std::move(more);
    }
  }

  // A coordinate in [-1, 1] as a place along a length, after the padding's rule.
  Tensor place_along(const Tensor& coordinate, int64_t length, const std::string& padding,
                     bool align_corners) {
    const double half = static_cast<double>(align_corners ? length - 1 : length) / 2;
    const bool reflects = padding == "reflection";
    const Tensor turn = reflects ? remainder(coordinate + 1, 4) - 2 : coordinate;
    const Tensor place =
        (reflects ? 1 - abs(turn) : turn) * half + static_cast<double>(length - 1) / 2;
    const int64_t margin = padding == "zeros" ? 2 : 0;
    const Tensor moves = logical_and(greater(place, -margin), less(place, length - 1 + margin));
    const Tensor slope = reflects ? sign(turn.detach()) * -half : full_like(place, half);
    slopes.push_back(where(moves, slope, 0));
    return where(moves, place, clip(place.detach(), -margin, length - 1 + margin));
  }

  std::vector<Corner> corners;
  // For each axis, the derivative of the place with respect to the coordinate.
  std::vector<Tensor> slopes;
};

Tensor flat_images(const Tensor& x) { return flatten(widened(x), 2, -1); }

}  // namespace

Tensor grid_sample_composite(const Tensor& x, const Tensor& grid, const std::string& mode,
                             const std::string& padding_mode, bool align_corners) {
  if (mode != "bilinear" && mode != "nearest")
    fail<ValueError>("the mode is 'bilinear' or 'nearest', not '", mode, "'");
  return rounded_like(
      _sample_grid(widened(x), widened(grid), mode == "nearest", padding_mode, align_corners), x);
}

Tensor sample_grid_composite(const Tensor& x, const Tensor& grid, bool nearest,
                             const std::string& padding, bool align_corners) {
  const Shape shape = meta::sample_grid_meta(x, grid, padding).shape;
  const Surroundings around(x.shape(), x.dtype(), grid, nearest, padding, align_corners);
  const Tensor images = flat_images(x);
  Tensor total;
  for (const Corner& corner : around.corners) {
    plan::Program program;
    const plan::Term sample = program.input(_gather(images, corner.number, 2));
    const plan::Term term =
        where(program.input(corner.is_inside), sample, 0) * program.input(corner.weight());
    total = evaluate(program, total.defined() ? program.input(total) + term : term, images.dtype());
  }
  return rounded_like(_reshape(total, shape), x);
}

Tensor sample_grid_transposed_composite(const Tensor& grad, const Tensor& grid, const Shape& shape,
                                        bool nearest, const std::string& padding,
                                        bool align_corners) {
  meta::sample_grid_transposed_meta(grad, grid, shape, padding);
  const Surroundings around(shape, grad.dtype(), grid, nearest, padding, align_corners);
  const Tensor values = flat_images(grad);
  Tensor total = flatten(zeros(shape, values.dtype(), grad.device()), 2, -1);
  for (const Corner& corner : around.corners)
    total =
        _scatter_add(total, corner.number, where(corner.is_inside, values * corner.weight(), 0), 2);
  return rounded_like(_reshape(total, shape), grad);
}

Tensor sample_grid_slopes_composite(const Tensor& grad, const Tensor& x, const Tensor& grid,
                                    bool nearest, const std::string& padding, bool align_corners) {
  meta::sample_grid_slopes_meta(grad, x, grid, padding);
  if (nearest) return zeros_like(grid);
  const Surroundings around(x.shape(), x.dtype(), grid, nearest, padding, align_corners);
  const Tensor images = flat_images(x), pull = conj(flat_images(grad));
  std::vector<Tensor> totals(around.slopes.size(), zeros({}, DType::float64, x.device()));
  for (const Corner& corner : around.corners) {
    const Tensor terms = real(_gather(images, corner.number, 2) * pull);
    const Tensor aligned = where(corner.is_inside, sum(terms, Shape{1}, std::nullopt, true), 0);
    for (size_t i = 0; i < totals.size(); ++i) totals[i] = totals[i] + aligned * corner.weight(i);
  }
  for (size_t i = 0; i < totals.size(); ++i)
    totals[i] = where(equal(around.slopes[i], 0), 0, totals[i] * around.slopes[i]);
  std::ranges::reverse(totals);
  return astype(_reshape(stack(totals, -1), grid.shape()), grid.dtype(), false);
}

}  // namespace argand::ops
