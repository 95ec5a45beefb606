// Cross products of triples that lie side by side. A block at a time is split into its components,
// which go through the loops that the composite uses.
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/copy.h"
#include "cpu/program/evaluator.h"
#include "generated/cpu.h"
#include "generated/operators.h"

namespace argand::cpu {

bool cross_accepts(const Tensor& x1, const Tensor& x2, int64_t axis) {
  return x1.ndim() > 0 && (axis == -1 || axis == x1.ndim() - 1) && x1.shape().back() == 3 &&
         x1.shape() == x2.shape() && x1.is_contiguous() && x2.is_contiguous() &&
         is_inexact(x1.dtype()) && !detail::is_low_precision(x1.dtype());
}

void cross_kernel(const DeviceContext& /*context*/, const Tensor& x1, const Tensor& x2,
                  const Tensor& out) {
  constexpr int64_t bytes = 1024;
  const int64_t size = itemsize(out.dtype()), block = bytes / size;
  const Loop multiply = pointwise_loop(op::multiply.id, out.dtype());
  const Loop subtract = pointwise_loop(op::subtract.id, out.dtype());
  detail::parallel_for(out.size() / 3, 32 * block, [&](int64_t begin, int64_t end) {
    alignas(64) char a[3][bytes], b[3][bytes], forward[bytes], backward[bytes];
    for (; begin < end; begin += block) {
      const int64_t count = std::min(block, end - begin), sizes[] = {size, size, 0};
      const auto triples = [&](const Tensor& x) {
        return static_cast<char*>(x.raw_data()) + 3 * begin * size;
      };
      const auto apply = [&](Loop loop, char* to, const char* left, const char* right) {
        constexpr double no_attributes[2] = {};
        run_loop(loop, {to, {left, right}, {1, 1}, no_attributes, false, true}, count, sizes, size);
      };
      copy_block(a, {bytes, size}, triples(x1), {size, 3 * size}, 3, count, size);
      copy_block(b, {bytes, size}, triples(x2), {size, 3 * size}, 3, count, size);
      for (int k = 0; k < 3; ++k) {
        const int i = (k + 1) % 3, j = (k + 2) % 3;
        apply(multiply, forward, a[i], b[j]);
        apply(multiply, backward, a[j], b[i]);
        apply(subtract, forward, forward, backward);
        copy_block(triples(out) + k * size, {0, 3 * size}, forward, {0, size}, 1, count, size);
      }
    }
  });
}

}  // namespace argand::cpu
