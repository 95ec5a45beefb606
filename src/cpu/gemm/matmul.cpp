// Matrix products of tensors, as calls of gemm.
#include "argand/settings.h"
#include "core/parallel.h"
#include "cpu/gemm/gemm.h"
#include "generated/cpu.h"
#include "plan/axes.h"

namespace argand::cpu {

void matmul_kernel(const DeviceContext& /*context*/, const Tensor& x, const Tensor& y, bool conj_x,
                   bool conj_y, const Tensor& out) {
  const int64_t rank = out.ndim();
  const int64_t size = itemsize(out.dtype());
  const Tensor inputs[] = {x, y};
  plan::Axes outer;
  for (int64_t axis = 0; axis < rank - 2; ++axis)
    outer.push(plan::axis_of(inputs, out.shape(), axis));
  const plan::Axis batch = outer.take_last();
  const int64_t rows = out.shape()[rank - 2];
  const int64_t columns = out.shape().back();
  const int64_t depth = x.shape().back();

  const auto run = [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      plan::Offsets offsets{};
      outer.advance(offsets, number);
      const auto operand = [&](int stream, bool conjugate) {
        const Tensor& tensor = inputs[stream];
        return MatrixBatch{static_cast<const char*>(tensor.raw_data()) + offsets[stream],
                           batch.strides[stream] / size, tensor.strides()[tensor.ndim() - 2],
                           tensor.strides().back(), conjugate};
      };
      gemm({out.dtype(), batch.size, rows, columns, depth, operand(0, conj_x), operand(1, conj_y),
            static_cast<char*>(out.raw_data()) + number * batch.size * rows * columns * size});
    }
  };
  constexpr double products_per_piece = 1 << 18;
  const double products = double(batch.size * rows * columns) * double(depth + 1);
  // gemm threads the large ones itself, which shares a few of them more evenly.
  if (products > 16 * products_per_piece && outer.count() < 8 * get_num_threads())
    return run(0, outer.count());
  detail::parallel_for(outer.count(), static_cast<int64_t>(products_per_piece / products) + 1, run);
}

void bmm_kernel(const DeviceContext& context, const Tensor& x, const Tensor& y, const Tensor& out) {
  matmul_kernel(context, x, y, false, false, out);
}

}  // namespace argand::cpu
