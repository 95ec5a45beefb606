// The optimisers' updates, shared among threads.
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/isa.h"
#include "generated/cpu.h"
#include "plan/updates.h"

namespace argand::cpu {

ARGAND_PER_ISA(void update_range(const plan::Update& step, int64_t begin, int64_t end))

namespace {

void run_update(const DeviceContext& context, plan::Update step, const Tensor& parameter,
                const Tensor& gradient, const std::optional<Tensor>& master,
                const Tensor& first = {}, const Tensor& second = {}) {
  const Tensor dense_gradient = dense(context, gradient, gradient.dtype());
  plan::set_arrays(step, parameter, dense_gradient, master, first, second);
  detail::parallel_for(step.count, 16384, [&](int64_t begin, int64_t end) {
    ARGAND_ACTIVE(update_range)(step, begin, end);
  });
}

}  // namespace

void sgd_update_kernel(const DeviceContext& context, const Tensor& parameter,
                       const Tensor& gradient, const std::optional<Tensor>& master, double scale,
                       double penalty, double rate) {
  run_update(context, plan::sgd_update(scale, penalty, rate), parameter, gradient, master);
}

void momentum_update_kernel(const DeviceContext& context, const Tensor& parameter,
                            const Tensor& gradient, const std::optional<Tensor>& master,
                            const Tensor& velocity, double scale, double penalty, double rate,
                            double momentum, bool nesterov) {
  run_update(context, plan::momentum_update(scale, penalty, rate, momentum, nesterov), parameter,
             gradient, master, velocity);
}

void adam_update_kernel(const DeviceContext& context, const Tensor& parameter,
                        const Tensor& gradient, const std::optional<Tensor>& master,
                        const Tensor& first, const Tensor& second, double scale, double penalty,
                        double rate, double kept, double beta1, double beta2, double epsilon,
                        int64_t step) {
  run_update(context, plan::adam_update(scale, penalty, rate, kept, beta1, beta2, epsilon, step),
             parameter, gradient, master, first, second);
}

}  // namespace argand::cpu
