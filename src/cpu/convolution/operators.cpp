// The kernels of the three convolutions, which leave only empty operands to the composites.
#include "core/dtype_traits.h"
#include "cpu/backend.h"
#include "cpu/convolution/images.h"
#include "cpu/convolution/weight_gradient.h"
#include "generated/cpu.h"

namespace argand::cpu {
namespace {

using convolution::Pass;

const std::byte* bytes_of(const Tensor& x) {
  return x.defined() ? static_cast<const std::byte*>(x.raw_data()) : nullptr;
}

void run_image_pass(const DeviceContext& context, const Tensor& from, const Tensor& weight,
                    const std::optional<Tensor>& bias, const Shape& geometry, const Tensor& out,
                    bool transposed) {
  const Pass pass(from, out, weight.shape(), meta::ConvolutionGeometry(geometry), transposed);
  const DType dtype = detail::compute_dtype(pass.dtype);
  const int64_t taps = convolution::product_of(pass.tap_counts());
  const Tensor offsets = bias ? dense(context, *bias, dtype) : Tensor();
  Tensor factors = dense(context, weight, dtype);
  const int64_t window = taps * pass.element;
  convolution::Weights weights{bytes_of(factors), pass.results * pass.channels * window,
                               pass.channels * window, window, bytes_of(offsets)};
  if (transposed) {
    // A tile reads the weights of a few results for each channel. If those fill little of a cache
    // line, it pays to transpose them first.
    if (line_tile_rows * window < cache_line * convolution::knob("K_TR", 1) && pass.results > 1 && pass.channels > 1) {
      const int64_t matrix = pass.results * pass.channels * taps;
      const detail::Layout swapped{{pass.groups, pass.results, pass.channels, taps},
                                   {matrix, taps, pass.results * taps, 1}, 0, dtype};
      factors = dense(context, detail::alias(factors, swapped), dtype);
      weights.data = bytes_of(factors);
    } else {
      weights.result = window;
      weights.channel = pass.results * window;
    }
  }
  write_images(pass, weights);
}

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
  run_image_pass(context, x, weight, bias, geometry, out, false);
}

void convolve_transposed_kernel(const DeviceContext& context, const Tensor& y, const Tensor& weight,
                                const std::optional<Tensor>& bias, const Shape& geometry,
                                const Shape& /*shape*/, const Tensor& out) {
  run_image_pass(context, y, weight, bias, geometry, out, true);
}

void convolve_weight_kernel(const DeviceContext& /*context*/, const Tensor& x, const Tensor& y,
                            const Shape& geometry, const Shape& shape, const Tensor& out) {
  write_weight_gradient(Pass(x, y, shape, meta::ConvolutionGeometry(geometry), false),
                        static_cast<std::byte*>(out.raw_data()));
}

}  // namespace argand::cpu
