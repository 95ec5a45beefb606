// The kernels of cross-entropy, which store no log-probabilities.
#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/nn/likelihood_kernels.h"
#include "generated/cpu.h"

namespace argand::cpu {
namespace {

// `out` is null for the forward pass.
void run_labelled_rows(const DeviceContext& context, const Tensor& x, const Tensor& label,
                       const Tensor& picked, void* out) {
  const LikelihoodKernels kernels = ARGAND_ACTIVE(likelihood_kernels)(x.dtype());
  const int64_t length = x.shape().back();
  const Tensor given = dense(context, label, DType::int64);
  const auto* first = static_cast<const int64_t*>(given.raw_data());
  // cross_entropy has checked its labels. This keeps any other caller within the rows.
  std::vector<int64_t> labels(first, first + given.size());
  for (int64_t& each : labels) each = std::clamp<int64_t>(each, 0, length - 1);
  const LabelledRows rows{x.raw_data(), labels.data(), length, picked.raw_data(), out, nullptr};
  detail::parallel_for(given.size(), (1 << 14) / length + 1, [&](int64_t begin, int64_t end) {
    if (out == nullptr) return kernels.forward(rows, begin, end);
    const detail::Scratch work(length * itemsize(picked.dtype()));
    LabelledRows own = rows;
    own.work = work.as<void>();
    kernels.backward(own, begin, end);
  });
}

}  // namespace

bool log_likelihood_accepts(const Tensor& x, int64_t axis) {
  return x.ndim() > 0 && (axis == -1 || axis == x.ndim() - 1) && x.shape().back() > 0 &&
         is_floating_point(x.dtype()) && x.is_contiguous();
}

bool log_likelihood_backward_accepts(const Tensor& x, int64_t axis) {
  return log_likelihood_accepts(x, axis);
}

void log_likelihood_kernel(const DeviceContext& context, const Tensor& x, const Tensor& label,
                           const Tensor& out) {
  run_labelled_rows(context, x, label, out, nullptr);
}

void log_likelihood_backward_kernel(const DeviceContext& context, const Tensor& grad,
                                    const Tensor& x, const Tensor& label, const Tensor& out) {
  run_labelled_rows(context, x, label, dense(context, grad, detail::compute_dtype(x.dtype())),
                    out.raw_data());
}

}  // namespace argand::cpu
