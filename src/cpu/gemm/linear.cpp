// A product of matrices that each have their own dtype, which stays wide until a bias is added.
#include "cpu/backend.h"
#include "cpu/gemm/gemm.h"
#include "cpu/gemm/product.h"
#include "generated/cpu.h"
#include "generated/terms.h"

namespace argand::cpu {

bool linear_accepts(const Tensor& x) { return is_inexact(x.dtype()); }

void linear_kernel(const DeviceContext& context, const Tensor& x, const Tensor& weight,
                   const std::optional<Tensor>& bias, DType dtype, const Tensor& out) {
  const int64_t columns = out.shape()[1];
  const auto multiply_rows = [&](int64_t first, int64_t rows, void* to, DType to_dtype) {
    const auto* inputs =
        static_cast<const std::byte*>(x.raw_data()) + first * x.strides()[0] * itemsize(x.dtype());
    const MatrixBatch a{inputs, 0, x.strides()[0], x.strides()[1], false};
    const MatrixBatch b{weight.raw_data(), 0, weight.strides()[0], weight.strides()[1], false};
    gemm({x.dtype(), 1, rows, columns, x.shape()[1], a, b, to, weight.dtype(), to_dtype});
  };
  if (!bias) return multiply_rows(0, x.shape()[0], out.raw_data(), dtype);

  const DType wide = detail::compute_dtype(dtype);
  const Tensor offsets = dense(context, *bias, wide);
  // Strips keep the wide sums small, and are tall enough to pay for packing the weight again.
  const auto strips =
      EvenSplit::at_most(x.shape()[0], std::max<int64_t>(1024, (1 << 20) / columns));
  for (int64_t strip = 0; strip < strips.count; ++strip) {
    const int64_t first = strips.start(strip), rows = strips.size(strip);
    const Tensor target = detail::alias(
        out, {{rows, columns}, {columns, 1}, first * columns * itemsize(dtype), dtype});
    const Tensor sums = dtype == wide ? target : detail::new_tensor({rows, columns}, wide);
    multiply_rows(first, rows, sums.raw_data(), wide);
    plan::Program program;
    program.finish(program.input(sums) + program.input(offsets), dtype);
    run_program(context, program, target);
  }
}

}  // namespace argand::cpu
