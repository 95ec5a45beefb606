// A linear layer on 16-bit parts, whose product stays wide until the bias has been added.
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/gemm/gemm.h"
#include "cpu/gemm/product.h"
#include "generated/cpu.h"

namespace argand::cpu {

bool linear_accepts(const Tensor& x) { return detail::is_half_precision(x.dtype()); }

void linear_kernel(const DeviceContext& context, const Tensor& x, const Tensor& weight,
                   const Tensor& bias, const Tensor& out) {
  const DType wide = detail::compute_dtype(x.dtype());
  const int64_t columns = bias.size(), parts = columns * itemsize(wide) / int64_t{sizeof(float)};
  const int64_t row_bytes = columns * itemsize(x.dtype());
  const Tensor widened = dense(context, bias, wide);
  const auto* offsets = static_cast<const float*>(widened.raw_data());
  // Strips keep the wide sums small, and are tall enough to pay for packing the weight again.
  const auto strips =
      EvenSplit::at_most(x.shape()[0], std::max<int64_t>(1024, (1 << 20) / columns));
  const detail::Scratch sums(strips.size(0) * parts * sizeof(float));
  const Stager stager(x.dtype());
  for (int64_t strip = 0; strip < strips.count; ++strip) {
    const int64_t first = strips.start(strip), rows = strips.size(strip);
    const auto* inputs =
        static_cast<const std::byte*>(x.raw_data()) + first * x.strides()[0] * itemsize(x.dtype());
    gemm({x.dtype(),
          1,
          rows,
          columns,
          x.shape()[1],
          {inputs, 0, x.strides()[0], x.strides()[1], false},
          {weight.raw_data(), 0, weight.strides()[0], weight.strides()[1], false},
          sums.as<void>(),
          true});
    detail::parallel_for(rows, (1 << 15) / parts + 1, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        float* own = sums.as<float>() + row * parts;
        for (int64_t i = 0; i < parts; ++i) own[i] += offsets[i];
        stager.narrow({reinterpret_cast<const std::byte*>(own), 0, 0, itemsize(wide)},
                      {static_cast<std::byte*>(out.raw_data()) + (first + row) * row_bytes, 0, 0,
                       itemsize(x.dtype())},
                      {1, 1, columns});
      }
    });
  }
}

}  // namespace argand::cpu
