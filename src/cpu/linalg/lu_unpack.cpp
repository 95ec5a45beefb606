// P, L and U from packed factors, in one pass.
#include <numeric>

#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/linalg/matrices.h"
#include "generated/cpu.h"

namespace argand::cpu {

bool lu_unpack_accepts(const Tensor& x, const Tensor& /*pivots*/) { return x.size() > 0; }

void lu_unpack_kernel(const DeviceContext& context, const Tensor& x, const Tensor& pivots,
                      std::span<const Tensor> results) {
  const meta::Stack stack(x.shape());
  const int64_t m = stack.rows, n = stack.columns, k = stack.shorter(), count = stack.count();
  const Tensor factors = dense(context, x, x.dtype()), rows = dense(context, pivots, DType::int64);
  const auto* exchanges = static_cast<const int64_t*>(rows.raw_data());
  for (int64_t i = 0; i < count * k; ++i) {
    if (exchanges[i] >= 1 && exchanges[i] <= m) continue;
    const Tensor given = dense(context, pivots, pivots.dtype());
    meta::fail_at_pivot(m, Scalar::read(given.dtype(), record_of(given, count * k, i)));
  }
  const int64_t size = itemsize(x.dtype());
  alignas(16) std::byte one[16];
  Scalar(1).write(x.dtype(), one);
  detail::parallel_for(count, 1 + 20000 / (m * (m + n)), [&](int64_t begin, int64_t end) {
    std::vector<int64_t> order(m);
    for (int64_t number = begin; number < end; ++number) {
      const std::byte* from = record_of(factors, count, number);
      std::byte* const p = record_of(results[0], count, number);
      std::byte* const lower = record_of(results[1], count, number);
      std::byte* const upper = record_of(results[2], count, number);
      std::memset(p, 0, m * m * size);
      std::memset(lower, 0, m * k * size);
      std::memset(upper, 0, k * n * size);
      std::iota(order.begin(), order.end(), 0);
      for (int64_t i = 0; i < k; ++i) std::swap(order[i], order[exchanges[number * k + i] - 1]);
      for (int64_t i = 0; i < m; ++i, from += n * size) {
        std::memcpy(p + (order[i] * m + i) * size, one, size);
        std::memcpy(lower + i * k * size, from, std::min(i, k) * size);
        if (i >= k) continue;
        std::memcpy(lower + (i * k + i) * size, one, size);
        std::memcpy(upper + (i * n + i) * size, from + i * size, (n - i) * size);
      }
    }
  });
}

}  // namespace argand::cpu
