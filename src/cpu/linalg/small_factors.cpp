#include "cpu/linalg/small_factors.h"

#include "core/dtype_traits.h"
#include "core/parallel.h"
#include "cpu/linalg/matrices.h"
#include "cpu/loops.h"

namespace argand::cpu {

bool suits_panel(const FactorPanel& job, DType dtype) {
  // That is 24 by 24 in float32. Without vectors the time goes into square roots and quotients,
  // which in 32 bits cost a whole register no more than they cost one number.
  const bool roomy =
      job.job != Factorization::qr && !job.vectors && detail::real_dtype(dtype) == DType::float32;
  const int64_t most_bytes = roomy ? 4608 : 2304, size = itemsize(dtype);
  const int64_t longer = std::max(job.rows, job.columns), shorter = std::min(job.rows, job.columns);
  return longer * size <= 512 && longer * (job.full ? longer : shorter) * size <= most_bytes;
}

std::vector<uint8_t> factor_in_panels(const FactorPanel& job, const Tensor& x,
                                      std::span<const Tensor> results) {
  const int64_t elements = int64_t{job.rows} * job.columns, count = x.size() / elements;
  const int64_t lanes = ARGAND_ACTIVE(lane_count)(), size = itemsize(x.dtype());
  const int64_t shorter = std::min(job.rows, job.columns);
  const FactorKernel kernel = ARGAND_ACTIVE(factor_kernel)(x.dtype());
  int64_t all_elements = elements + factor_work_elements(shorter);
  for (const Tensor& result : results) all_elements += result.size() / count;

  std::vector<uint8_t> refused(count);
  const int64_t panels = (count + lanes - 1) / lanes;
  const int64_t grain = 1 + 20000 / ((elements + 100) * shorter * size);
  detail::parallel_for(panels, grain, [&](int64_t begin, int64_t end) {
    const detail::Scratch memory(all_elements * lanes * size);
    auto* next = memory.as<std::byte>();
    const auto take = [&](int64_t room) { return std::exchange(next, next + room * lanes * size); };
    FactorPanel panel = job;
    panel.a = take(elements);
    panel.work = take(factor_work_elements(shorter));
    for (size_t i = 0; i < results.size(); ++i) panel.results[i] = take(results[i].size() / count);
    const Target input{static_cast<std::byte*>(panel.a), 0, lanes * size, size};
    const MoveKernel gather = ARGAND_ACTIVE(copy_kernel)(size);

    for (int64_t first = begin * lanes; first < std::min(end * lanes, count); first += lanes) {
      const int64_t filled = std::min(lanes, count - first);
      // Spare lanes get zeros, which need no iteration.
      if (filled < lanes) std::memset(panel.a, 0, elements * lanes * size);
      gather({record_of(x, count, first), 0, size, elements * size}, input, {1, elements, filled});
      const unsigned bits = kernel(panel);
      for (int64_t lane = 0; lane < filled; ++lane) refused[first + lane] = bits >> lane & 1;
      for (size_t i = 0; i < results.size(); ++i) {
        const int64_t item = itemsize(results[i].dtype()), items = results[i].size() / count;
        ARGAND_ACTIVE(copy_kernel)(item)(
            {static_cast<std::byte*>(panel.results[i]), 0, item, lanes * item},
            {record_of(results[i], count, first), 0, items * item, item}, {1, filled, items});
      }
    }
  });
  return refused;
}

}  // namespace argand::cpu
