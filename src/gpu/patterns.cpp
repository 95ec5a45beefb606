// Arithmetic progressions, and the triangles of matrices.
#include "generated/gpu.h"
#include "gpu/backend.h"

namespace argand::gpu {

void progression_kernel(const DeviceContext& /*context*/, const Scalar& start, const Scalar& step,
                        const Tensor& out) {
  const bool exact = is_integer(out.dtype());
  const Fields terms = exact ? fields_of(start.to<uint64_t>(), step.to<uint64_t>())
                             : fields_of(start.real(), step.real());
  launch(out.device(),
         {"patterns", instance("Progression", {type_name(out.dtype()), exact ? "u64" : "double"})},
         blocks_for(out.size()), fields_of(out.size(), terms, out));
}

void iota_kernel(const DeviceContext& context, const Tensor& out) {
  progression_kernel(context, 0, 1, out);
}

void triangle_kernel(const DeviceContext& /*context*/, const Tensor& x, int64_t k, bool lower,
                     const Tensor& out) {
  const Tensor source = dense(x, x.dtype());
  const int64_t rows = x.shape()[x.ndim() - 2];
  const int64_t columns = x.shape().back();
  const int64_t shift = std::clamp(k, -rows, columns) + (lower ? 1 : 0);
  launch(out.device(), {"patterns", instance("Triangle", {bits_name(x.dtype())})},
         blocks_for(out.size()), fields_of(out.size(), rows, columns, shift, lower, source, out));
}

}  // namespace argand::gpu
