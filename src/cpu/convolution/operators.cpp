// The kernels of the three convolutions, which leave only empty operands to the composites.
#include "core/allocator.h"
#include "core/dtype_traits.h"
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/convolution/images.h"
#include "cpu/convolution/weight_gradient.h"
#include "generated/cpu.h"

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
        convolution::copy_elements(source.at(whole, 0, 0), target.at(whole, 0, 0), {1, channels, rest}, 1);
    }
  });
}

void run_image_pass(const DeviceContext& context, const Tensor& from, const Tensor& weight,
                    const std::optional<Tensor>& bias, const Shape& geometry, const Tensor& out,
                    bool transposed) {
  const Pass pass(from, out, weight.shape(), meta::ConvolutionGeometry(geometry), transposed);
  const DType dtype = detail::compute_dtype(pass.dtype);
  const Tensor factors = dense(context, weight, dtype);
  const Tensor offsets = bias ? dense(context, *bias, dtype) : Tensor();
  const int64_t window = convolution::product_of(pass.tap_counts()) * pass.element;
  const int64_t result = transposed ? window : pass.channels * window;
  Weights weights{.data = bytes_of(factors),
                  .group = pass.results * pass.channels * window,
                  .tile = line_tile_rows * result,
                  .result = result,
                  .channel = transposed ? pass.results * window : window,
                  .bias = bytes_of(offsets)};
  constexpr int64_t first_cache = 16 << 10;
  if (!transposed || pass.results <= line_tile_rows || weights.group <= first_cache)
    return write_images(pass, weights);
  const detail::Scratch gathered(pass.groups * pieces_of(pass.results, line_tile_rows) *
                                 pass.channels * weights.tile);
  gather_tiles(pass, weights, gathered.as<std::byte>());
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
