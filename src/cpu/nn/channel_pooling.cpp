#include "cpu/nn/channel_pooling.h"

#include <cstring>

#include "core/parallel.h"
#include "cpu/gemm/product.h"
#include "cpu/nn/pooling_kernels.h"
#include "meta/layers.h"

namespace argand::cpu {
namespace {

struct CoveredRows {
  int64_t first, end;
};

CoveredRows rows_under(const meta::Pooling& pooling, int64_t window, int64_t height) {
  const int64_t start = window * pooling.sweeps[0].stride - pooling.sweeps[0].before;
  return {std::max<int64_t>(start, 0), std::min(start + pooling.size[0], height)};
}

std::byte* row_start(const Tensor& x, int64_t image, int64_t row, int64_t channel) {
  const Shape& shape = x.shape();
  return static_cast<std::byte*>(x.raw_data()) +
         ((image * shape[1] + row) * shape[2] * shape[3] + channel) * itemsize(x.dtype());
}

// All but the pointers and the number of rows.
WindowRow window_row(const meta::Pooling& pooling, const Shape& image, int64_t channels) {
  return {nullptr,
          nullptr,
          0,
          image[2],
          channels,
          image[3],
          pooling.pooled[2],
          pooling.size[1],
          pooling.sweeps[1].stride,
          pooling.sweeps[1].before,
          nullptr};
}

}  // namespace

bool pools_by_channel(const Tensor& image, const Shape& pooling) {
  return pooling[0] == 1 && image.shape()[3] >= 8 && image.is_contiguous();
}

void pool_by_channel(const Tensor& x, const Shape& pooling, const Tensor& out, bool largest) {
  const meta::Pooling pool(pooling, x.shape());
  const ChannelPoolingKernels kernels = ARGAND_ACTIVE(channel_pooling_kernels)(x.dtype());
  const int64_t height = out.shape()[1], count = out.shape()[0] * height;
  const int64_t cost = out.size() / count * pool.size[0] * pool.size[1];
  detail::parallel_for(count, (1 << 17) / cost + 1, [&](int64_t begin, int64_t end) {
    WindowRow row = window_row(pool, x.shape(), x.shape()[3]);
    for (int64_t task = begin; task < end; ++task) {
      const CoveredRows covered = rows_under(pool, task % height, x.shape()[1]);
      row.image = row_start(x, task / height, covered.first, 0);
      row.pooled = row_start(out, task / height, task % height, 0);
      row.rows = covered.end - covered.first;
      (largest ? kernels.largest : kernels.sum)(row);
    }
  });
}

// Windows overlap, so a task has a whole image, for some of its channels. It keeps wide sums for
// only as many rows as a window has, and writes each out once the windows have passed it. Where
// the result's rows have the same form, the sums are made in those.
void spread_by_channel(const Tensor& grad, const Tensor& x, const Shape& pooling,
                       const Tensor& out) {
  const Shape& shape = out.shape();
  const meta::Pooling pool(pooling, shape);
  const ChannelPoolingKernels kernels = ARGAND_ACTIVE(channel_pooling_kernels)(out.dtype());
  const auto pieces = EvenSplit::at_most(shape[3], 128);
  const int64_t size = itemsize(out.dtype()), wide = itemsize(detail::compute_dtype(out.dtype()));
  const int64_t tasks = shape[0] * pieces.count, row_bytes = shape[2] * pieces.size(0) * wide;
  const bool in_place = size == wide && pieces.count == 1;
  detail::parallel_for(
      tasks, (1 << 14) / (out.size() / tasks) + 1, [&](int64_t begin, int64_t end) {
        const Stager stager(out.dtype());
        std::vector<std::byte> memory(in_place ? 0 : pool.size[0] * row_bytes);
        std::vector<void*> sums(pool.size[0]);
        const auto sums_of = [&](int64_t i) {
          return memory.data() + i % pool.size[0] * row_bytes;
        };
        for (int64_t task = begin; task < end; ++task) {
          const int64_t image = task / pieces.count, channel = pieces.start(task % pieces.count);
          WindowRow row = window_row(pool, shape, pieces.size(task % pieces.count));
          row.sums = sums.data();
          int64_t written = 0;
          const auto clear_until = [&](int64_t stop) {
            for (; written < stop; ++written)
              std::memset(row_start(out, image, written, 0), 0, row_bytes);
          };
          const auto write_until = [&](int64_t stop) {
            for (; written < stop; ++written) {
              const Source from{sums_of(written), 0, row.channels * wide, wide};
              const Target to{row_start(out, image, written, channel), 0, shape[3] * size, size};
              const Extent extent{1, shape[2], row.channels};
              size == wide ? stager.copy(from, to, extent) : stager.narrow(from, to, extent);
              std::memset(sums_of(written), 0, row_bytes);
            }
          };
          for (int64_t window = 0; window < pool.pooled[1]; ++window) {
            const CoveredRows covered = rows_under(pool, window, shape[1]);
            in_place ? clear_until(covered.end) : write_until(covered.first);
            for (int64_t i = covered.first; i < covered.end; ++i)
              sums[i - covered.first] = in_place ? row_start(out, image, i, 0) : sums_of(i);
            if (x.defined()) row.image = row_start(x, image, covered.first, channel);
            row.pooled = row_start(grad, image, window, channel);
            row.rows = covered.end - covered.first;
            (x.defined() ? kernels.spread_to_largest : kernels.spread)(row);
          }
          in_place ? clear_until(shape[1]) : write_until(shape[1]);
        }
      });
}

}  // namespace argand::cpu
