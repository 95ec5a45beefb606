// The kernels of the three convolutions, which choose a way for each pass. They leave only empty
// operands to the composites.
#include "core/allocator.h"
#include "core/dtype_traits.h"
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/convolution/depthwise.h"
#include "cpu/convolution/images.h"
#include "cpu/convolution/products.h"
#include "cpu/convolution/weight_gradient.h"
#include "cpu/convolution/winograd.h"
#include "generated/cpu.h"
#include "generated/terms.h"
#include "plan/convolution.h"

namespace argand::cpu {
namespace {

using convolution::Pass;
using convolution::pieces_of;
using convolution::Weights;

const std::byte* bytes_of(const Tensor& x) {
  return x.defined() ? static_cast<const std::byte*>(x.raw_data()) : nullptr;
}

// The weight has the transposed pass's results inside its channels, so a tile would read short runs
// that lie far apart. This puts the runs of each tile one after another.
void gather_tiles(const Pass& pass, Weights& weights, std::byte* to) {
  constexpr int64_t block_channels = 32, block_bytes = 1 << 16;
  const int64_t run = weights.tile, whole = pass.results / line_tile_rows;
  const int64_t rest = pass.results % line_tile_rows * weights.result;
  const Source from{weights.data, run, weights.channel, 1};
  const int64_t from_group = weights.group;
  weights.data = to;
  weights.channel = run;
  weights.tile = pass.channels * run;
  weights.group = pieces_of(pass.results, line_tile_rows) * weights.tile;
  const int64_t blocks = pieces_of(pass.channels, block_channels);
  const int64_t grain = block_bytes / block_channels / from.row + 1;
  detail::parallel_for(pass.groups * blocks, grain, [&](int64_t begin, int64_t end) {
    for (int64_t block = begin; block < end; ++block) {
      const int64_t group = block / blocks, first = block % blocks * block_channels;
      const int64_t channels = std::min(block_channels, pass.channels - first);
      const Source source = from.at(0, first, group * from_group);
      const Target target = Target{to, weights.tile, run, 1}.at(0, first, group * weights.group);
      convolution::copy_elements(source, target, {whole, channels, run}, 1);
      if (rest > 0)
        convolution::copy_elements(source.at(whole, 0, 0), target.at(whole, 0, 0),
                                   {1, channels, rest}, 1);
    }
  });
}

// Gives false, having done nothing, unless the pass is a plain product.
bool run_as_product(const DeviceContext& context, const Pass& pass, const Tensor& weight,
                    const std::optional<Tensor>& bias, const Tensor& out, bool transposed) {
  // A 16-bit product would round before the bias is added.
  if (pass.taps() > 1 || (bias && detail::is_low_precision(pass.dtype))) return false;
  const Tensor matrix = dense(context, weight, pass.dtype);
  if (!write_images_as_product(pass, bytes_of(matrix), transposed)) return false;
  if (bias) {
    plan::Program program;
    program.finish(plan::terms::add(program.input(out), program.input(*bias)), out.dtype());
    run_program(context, program, out);
  }
  return true;
}

// For a dense weight and bias in the compute dtype.
Weights weights_of(const Pass& pass, const Tensor& weight, const Tensor& bias, bool transposed) {
  const int64_t window = pass.taps() * pass.element;
  const int64_t result = transposed ? window : pass.channels * window;
  return {.data = bytes_of(weight),
          .group = pass.results * pass.channels * window,
          .tile = line_tile_rows * result,
          .result = result,
          .channel = transposed ? pass.results * window : window,
          .bias = bytes_of(bias)};
}

void write_transposed_images(const Pass& pass, Weights weights) {
  constexpr int64_t first_cache = 16 << 10;
  if (pass.results <= line_tile_rows || weights.group <= first_cache)
    return write_images(pass, weights);
  const detail::Scratch gathered(pass.groups * pieces_of(pass.results, line_tile_rows) *
                                 pass.channels * weights.tile);
  gather_tiles(pass, weights, gathered.as<std::byte>());
  write_images(pass, weights);
}

void run_image_pass(const DeviceContext& context, const Tensor& from, const Tensor& weight,
                    const std::optional<Tensor>& bias, const Shape& geometry, const Tensor& out,
                    bool transposed) {
  const Pass pass(from, out, weight.shape(), meta::ConvolutionGeometry(geometry), transposed);
  if (run_as_product(context, pass, weight, bias, out, transposed)) return;
  const DType dtype = detail::compute_dtype(pass.dtype);
  const Tensor factors = dense(context, weight, dtype);
  const Tensor offsets = bias ? dense(context, *bias, dtype) : Tensor();
  const Weights weights = weights_of(pass, factors, offsets, transposed);
  const auto survey = [&](const Tensor& x, int64_t count) {
    return pass.kernels.survey(bytes_of(x), count * pass.element);
  };
  if (is_depthwise_with_channels_last(pass))
    return write_depthwise_images(pass, weights, transposed);
  // A weight of 0 must hide its input exactly, as in a masked convolution.
  if (suits_winograd(pass) && survey(factors, factors.size()).ordinary)
    return write_winograd_images(pass, weights);
  if (!transposed) return write_images(pass, weights);

  // Each phase has a table, and a vast stride would make those larger than the images.
  constexpr int64_t most_phases = 1 << 16;
  if (convolution::product_of(pass.phase_counts()) <= most_phases) {
    write_transposed_images(pass, weights);
    // That put zeros around the source, where the definition has no terms at all. They matter only
    // to a weight that is not finite, which spoils every image. So if the first image is smaller
    // than the weight, it is checked first.
    const int64_t image = out.size() / out.shape()[0];
    if (dtype == pass.dtype && image < factors.size() && survey(out, image).finite) return;
    if (survey(factors, factors.size()).finite) return;
  }
  constexpr int64_t piece_elements = 1 << 17;
  plan::PiecewiseConvolution(context, out.shape(), weight.shape(), geometry, piece_elements)
      .transposed(from, weight, bias, out);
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
  const Pass pass(x, y, shape, meta::ConvolutionGeometry(geometry), false);
  auto* const sums = static_cast<std::byte*>(out.raw_data());
  if (is_depthwise_with_channels_last(pass)) return write_depthwise_gradient(pass, sums);
  if (!write_gradient_as_product(pass, sums)) write_weight_gradient(pass, sums);
}

}  // namespace argand::cpu
