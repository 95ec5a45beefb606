#include "cpu/convolution/products.h"

#include <algorithm>

#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/gemm/gemm.h"

namespace argand::cpu::convolution {
namespace {

// The places of an image have then merged into the columns, and the batch is the rows unless it has
// merged too.
bool is_product(const Pass& pass) {
  return pass.groups == 1 && pass.axes[0].places() * pass.axes[1].places() == 1 &&
         std::ranges::all_of(pass.axes, &Axis::is_one_to_one);
}

// The source and the target as [batch, channels, places].
Source source_matrices(const Pass& pass) {
  return {pass.source, pass.axes[row_axis].source_bytes, pass.source_channel_bytes,
          pass.axes[column_axis].source_bytes};
}
Source target_matrices(const Pass& pass) {
  return {pass.target, pass.axes[row_axis].target_bytes, pass.target_channel_bytes,
          pass.axes[column_axis].target_bytes};
}

MatrixBatch operand(const Source& x, DType dtype, bool conjugate = false) {
  const int64_t size = itemsize(dtype);
  return {x.data, x.batch / size, x.row / size, x.column / size, conjugate && is_complex(dtype)};
}

// Copies the images side by side, as one matrix of [channels, batch * places].
Source side_by_side(const Source& images, Extent extent, int64_t size, std::byte* to) {
  const int64_t image = extent.columns * size, channel = extent.count * image;
  const Target joined{to, image, channel, size};
  constexpr int64_t grain_bytes = 1 << 17;
  detail::parallel_for(extent.rows, grain_bytes / channel + 1, [&](int64_t begin, int64_t end) {
    copy_elements(images.at(0, begin, 0), joined.at(0, begin, 0),
                  {extent.count, end - begin, extent.columns}, size);
  });
  return {to, 0, channel, size};
}

}  // namespace

bool write_images_as_product(const Pass& pass, const std::byte* weight, bool transposed) {
  if (!is_product(pass)) return false;
  const int64_t size = itemsize(pass.dtype);
  const int64_t batch = pass.axes[row_axis].places(), places = pass.axes[column_axis].places();
  const Source from = source_matrices(pass), to = target_matrices(pass);
  // As [results, channels].
  const Source weights = transposed ? Source{weight, 0, size, pass.results * size}
                                    : Source{weight, 0, pass.channels * size, size};
  if (batch > 1 && to.batch != pass.results * places * size) return false;
  if (to.row == size && to.column == pass.results * size) {
    gemm({pass.dtype, batch, places, pass.results, pass.channels,
          operand(from.transposed(), pass.dtype), operand(weights.transposed(), pass.dtype),
          pass.target});
    return true;
  }
  // A box of several small images fills vectors that one would not.
  if (to.column != size || to.row != places * size || places * size < cache_line) return false;
  gemm({pass.dtype, batch, pass.results, places, pass.channels, operand(weights, pass.dtype),
        operand(from, pass.dtype), pass.target});
  return true;
}

bool write_gradient_as_product(const Pass& pass, std::byte* out) {
  if (!is_product(pass)) return false;
  const int64_t size = itemsize(pass.dtype), bytes = pass.results * pass.channels * size;
  const int64_t batch = pass.axes[row_axis].places(), places = pass.axes[column_axis].places();
  const auto multiply = [&](const Source& y, const Source& x, int64_t count, int64_t depth,
                            std::byte* to) {
    gemm({pass.dtype, count, pass.results, pass.channels, depth, operand(y, pass.dtype),
          operand(x.transposed(), pass.dtype, true), to});
  };
  const Source x = source_matrices(pass), y = target_matrices(pass);
  // The sum over the batch takes a product for each image or a copy of both operands, whichever is
  // smaller.
  if (batch == 1) {
    multiply(y, x, 1, places, out);
  } else if (bytes > (pass.results + pass.channels) * places * size) {
    const int64_t channel = batch * places * size;
    const detail::Scratch xs(pass.channels * channel), ys(pass.results * channel);
    multiply(side_by_side(y, {batch, pass.results, places}, size, ys.as<std::byte>()),
             side_by_side(x, {batch, pass.channels, places}, size, xs.as<std::byte>()), 1,
             batch * places, out);
  } else if (size == pass.element) {
    const detail::Scratch parts(batch * bytes);
    multiply(y, x, batch, places, parts.as<std::byte>());
    add_slabs(pass, parts.as<std::byte>(), batch, bytes, bytes);
    store_rounded(pass, parts.as<std::byte>(), out, bytes / size);
  } else {
    // Each image's product would be rounded to 16 bits.
    return false;
  }
  return true;
}

}  // namespace argand::cpu::convolution
