// The trace of one matrix, for which planning a reduction would take longer than the sum.
#include "cpu/backend.h"
#include "cpu/copy.h"
#include "cpu/loops.h"
#include "generated/cpu.h"
#include "generated/meta.h"

namespace argand::cpu {

// These dtypes have digits to spare in their totals, which therefore need not be pairwise.
bool trace_accepts(const Tensor& x) {
  const DType computed = detail::compute_dtype(x.dtype());
  return x.ndim() == 2 && (computed == DType::float32 || x.dtype() == DType::complex64);
}

void trace_kernel(const DeviceContext& /*context*/, const Tensor& x, int64_t offset, int64_t axis1,
                  int64_t axis2, const Tensor& out) {
  const detail::Layout diagonal = meta::diagonal_view(x, offset, axis1, axis2).value();
  const int64_t size = itemsize(x.dtype()), step = diagonal.strides[0] * size;
  const AccumulateLoop fold = is_complex(x.dtype())
                                  ? ARGAND_ACTIVE(fold_loop)(plan::Reducer::sum, x.dtype())
                                  : ARGAND_ACTIVE(reading_loop)(x.dtype(), Reading::computed, true);
  constexpr int64_t piece = 512;
  alignas(64) char terms[piece * sizeof(Complex<float>)];
  double total[2] = {};
  for (int64_t done = 0; done < diagonal.shape[0]; done += piece) {
    const int64_t count = std::min(piece, diagonal.shape[0] - done);
    copy_block(terms, {0, size},
               static_cast<const char*>(x.raw_data()) + diagonal.byte_offset + done * step,
               {0, step}, 1, count, size);
    fold(total, terms, 1, 0, count);
  }
  Scalar::read(detail::widest_dtype(x.dtype()), total).write(x.dtype(), out.raw_data());
}

}  // namespace argand::cpu
