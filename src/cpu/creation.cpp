// Kernels that make tensors.
#include "generated/cpu.h"
#include "plan/transfer.h"

namespace argand::cpu {

void iota_kernel(const DeviceContext& /*context*/, const Tensor& out) {
  detail::visit_dtype(out.dtype(), [&]<class T>() {
    if constexpr (std::is_arithmetic_v<T> && sizeof(T) >= 4) {
      T* values = out.data<T>();
      for (int64_t i = 0, count = out.size(); i < count; ++i) values[i] = static_cast<T>(i);
    }
  });
}

void transfer_kernel(const DeviceContext& /*context*/, const Tensor& x, const Tensor& out) {
  plan::transfer(x, out);
}

}  // namespace argand::cpu
