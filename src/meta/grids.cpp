// Shape rules for sampling images at the points of a grid.
#include "core/fail.h"
#include "generated/meta.h"
#include "meta/layers.h"
#include "meta/shapes.h"

namespace argand::meta {

namespace {

Shape sampled_shape(const Shape& images, DType dtype, const Tensor& grid,
                    const std::string& padding) {
  using detail::fail;
  const int64_t axes = std::ssize(images) - 2;
  if (axes < 1 || axes > 3 || grid.ndim() != axes + 2 || grid.shape()[0] != images[0] ||
      grid.shape().back() != axes)
    fail<ValueError>("the grid ", grid.shape(), " does not fit the images ", images);
  if (padding != "zeros" && padding != "border" && padding != "reflection")
    fail<ValueError>("the padding is 'zeros', 'border' or 'reflection', not '", padding, "'");
  if (!is_floating_point(grid.dtype()))
    fail<TypeError>("the grid must be real, not ", grid.dtype());
  if (!is_inexact(dtype)) fail<TypeError>("the images must be inexact, not ", dtype);
  if (*std::min_element(images.begin() + 2, images.end()) < 1)
    fail<ValueError>("the images ", images, " have no samples");
  return replace_axes(images, 2, axes, {grid.shape().begin() + 1, grid.shape().end() - 1});
}

}  // namespace

TensorSpec sample_grid_meta(const Tensor& x, const Tensor& grid, const std::string& padding) {
  return {sampled_shape(x.shape(), x.dtype(), grid, padding), x.dtype()};
}

TensorSpec sample_grid_transposed_meta(const Tensor& grad, const Tensor& grid, const Shape& shape,
                                       const std::string& padding) {
  check_operand("gradient", grad,
                {sampled_shape(shape, grad.dtype(), grid, padding), grad.dtype()});
  return {shape, grad.dtype()};
}

TensorSpec sample_grid_slopes_meta(const Tensor& grad, const Tensor& x, const Tensor& grid,
                                   const std::string& padding) {
  check_operand("gradient", grad, sample_grid_meta(x, grid, padding));
  return {grid.shape(), grid.dtype()};
}

}  // namespace argand::meta
