// The optimisers' updates, with a thread for each real number.
#include "generated/gpu.h"
#include "gpu/backend.h"
#include "plan/updates.h"

namespace argand::gpu {
namespace {

void run_update(const DeviceContext& context, plan::Update step, const Tensor& parameter,
                const Tensor& gradient, const std::optional<Tensor>& master,
                const Tensor& first = {}, const Tensor& second = {}) {
  const Tensor dense_gradient = dense(gradient, gradient.dtype());
  plan::set_arrays(step, parameter, dense_gradient, master, first, second);
  Fields fields = fields_of(step.count, static_cast<int64_t>(step.method));
  for (const double number :
       std::bit_cast<std::array<double, sizeof step.rule / sizeof(double)>>(step.rule))
    fields.add(number);
  fields.add(fields_of(step.weights, step.gradient, step.wide_gradient, step.master, step.first,
                       step.second));
  launch(context.device(),
         {"optimizer", instance("Update", {type_name(step.dtype),
                                           type_name(detail::compute_dtype(step.dtype))})},
         blocks_for(step.count), fields);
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

}  // namespace argand::gpu
