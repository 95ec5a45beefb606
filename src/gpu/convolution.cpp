// The kernels of the three convolutions, which leave only empty operands to the composites.
#include "plan/convolution.h"

#include "generated/gpu.h"

namespace argand::gpu {
namespace {

// Enough to fill a GPU.
constexpr int64_t window_piece_elements = 1 << 25;

}  // namespace

bool convolve_accepts(const Tensor& x, const Tensor& weight) {
  return x.size() > 0 && weight.size() > 0;
}
bool convolve_transposed_accepts(const Tensor& y, const Tensor& weight) {
  return convolve_accepts(y, weight);
}
bool convolve_weight_accepts(const Tensor& x, const Tensor& y) { return convolve_accepts(x, y); }

void convolve_kernel(const DeviceContext& context, const Tensor& x, const Tensor& weight,
                     const std::optional<Tensor>& bias, const Shape& geometry, const Tensor& out) {
  plan::PiecewiseConvolution(context, x.shape(), weight.shape(), geometry, window_piece_elements)
      .forward(x, weight, bias, out);
}

void convolve_transposed_kernel(const DeviceContext& context, const Tensor& y, const Tensor& weight,
                                const std::optional<Tensor>& bias, const Shape& geometry,
                                const Shape& shape, const Tensor& out) {
  plan::PiecewiseConvolution(context, shape, weight.shape(), geometry, window_piece_elements)
      .transposed(y, weight, bias, out);
}

void convolve_weight_kernel(const DeviceContext& context, const Tensor& x, const Tensor& y,
                            const Shape& geometry, const Shape& shape, const Tensor& out) {
  plan::PiecewiseConvolution(context, x.shape(), shape, geometry, window_piece_elements)
      .weight_gradient(x, y, out);
}

}  // namespace argand::gpu
