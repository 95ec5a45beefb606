// The kernels of composites that work along one axis: which rows they take, and how threads share
// those.
#include <cstring>

#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/loops.h"
#include "cpu/nn/row_kernels.h"
#include "generated/cpu.h"

namespace argand::cpu {
namespace {

void run_rows(const DeviceContext& context, RowKernel RowKernels::* which,
              std::initializer_list<Tensor> given, const Tensor& out, int64_t grain_elements) {
  const DType dtype = given.begin()->dtype();
  const RowKernel kernel = ARGAND_ACTIVE(row_kernels)(dtype).*which;
  std::vector<Tensor> inputs;
  for (const Tensor& x : given) inputs.push_back(dense(context, x, dtype));
  const int64_t length = inputs[0].shape().back(), count = inputs[0].size() / length;
  const int64_t row_bytes = length * itemsize(dtype);
  const int64_t out_bytes = out.size() / count * itemsize(out.dtype());
  // A piece's last rows would reach past it, so they are worked on in copies with room to spare.
  const int64_t reaching = ((-length & (max_lanes - 1)) + length - 1) / length;
  const int64_t spare = max_lanes * sizeof(double), work_bytes = length * sizeof(double) + spare;

  detail::parallel_for(count, grain_elements / length + 1, [&](int64_t begin, int64_t end) {
    const int64_t copied = std::min(reaching, end - begin), middle = end - copied;
    const int64_t slot = (copied * std::max(row_bytes, out_bytes) / spare + 2) * spare;
    const detail::Scratch memory(3 * slot + work_bytes);
    char* const slots = memory.as<char>();
    char* const results = static_cast<char*>(out.raw_data());
    DenseRows direct{results + begin * out_bytes, {}, middle - begin, length, slots + 3 * slot};
    DenseRows last{slots + 2 * slot, {}, copied, length, direct.work};
    for (int64_t i = 0; i < std::ssize(inputs); ++i) {
      const char* data = static_cast<const char*>(inputs[i].raw_data());
      direct.in[i] = data + begin * row_bytes;
      last.in[i] = std::memcpy(slots + i * slot, data + middle * row_bytes, copied * row_bytes);
      std::memset(slots + i * slot + copied * row_bytes, 0, spare);
    }
    kernel(direct);
    kernel(last);
    std::memcpy(results + middle * out_bytes, last.out, copied * out_bytes);
  });
}

}  // namespace

// The axes must be the last one, and its rows real, dense, and short enough to stay in the near
// caches. Shorter rows than these would leave most lanes idle.
bool suits_rows(const Tensor& x, const std::optional<Shape>& axis) {
  constexpr int64_t shortest = 4, longest = 1 << 16;
  const int64_t length = x.ndim() == 0 ? 1 : x.shape().back();
  return length >= shortest && length <= longest && is_floating_point(x.dtype()) &&
         x.is_contiguous() &&
         meta::normalize_axes(axis, x.ndim()) == meta::normalize_axes(Shape{-1}, x.ndim());
}

bool softmax_backward_accepts(const Tensor& grad, const Tensor& out,
                              const std::optional<Shape>& axis) {
  return grad.shape() == out.shape() && suits_rows(out, axis);
}

bool log_softmax_backward_accepts(const Tensor& grad, const Tensor& x,
                                  const std::optional<Shape>& axis) {
  return softmax_backward_accepts(grad, x, axis);
}

bool position_accepts(const Tensor& x, std::optional<int64_t> axis) {
  return suits_rows(x, axis ? std::optional(Shape{*axis}) : std::nullopt);
}

void softmax_kernel(const DeviceContext& context, const Tensor& x,
                    const std::optional<Shape>& /*axis*/, const Tensor& out) {
  run_rows(context, &RowKernels::softmax, {x}, out, 1 << 14);
}

void log_softmax_kernel(const DeviceContext& context, const Tensor& x,
                        const std::optional<Shape>& /*axis*/, const Tensor& out) {
  run_rows(context, &RowKernels::log_softmax, {x}, out, 1 << 14);
}

void softmax_backward_kernel(const DeviceContext& context, const Tensor& grad, const Tensor& out,
                             const std::optional<Shape>& /*axis*/, const Tensor& result) {
  run_rows(context, &RowKernels::softmax_backward, {grad, out}, result, 1 << 15);
}

void log_softmax_backward_kernel(const DeviceContext& context, const Tensor& grad, const Tensor& x,
                                 const std::optional<Shape>& /*axis*/, const Tensor& out) {
  run_rows(context, &RowKernels::log_softmax_backward, {grad, x}, out, 1 << 14);
}

void argmax_kernel(const DeviceContext& context, const Tensor& x, std::optional<int64_t> /*axis*/,
                   const Tensor& out) {
  run_rows(context, &RowKernels::argmax, {x}, out, 1 << 16);
}

void argmin_kernel(const DeviceContext& context, const Tensor& x, std::optional<int64_t> /*axis*/,
                   const Tensor& out) {
  run_rows(context, &RowKernels::argmin, {x}, out, 1 << 16);
}

}  // namespace argand::cpu
