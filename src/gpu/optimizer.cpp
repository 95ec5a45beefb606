// The optimisers' updates, with a thread for each real number. Within a Gathering they share
// launches.
#include "generated/gpu.h"
#include "gpu/backend.h"
#include "gpu/kernels/update_batch.h"
#include "plan/updates.h"

namespace argand::gpu {
namespace {

// Returns false if the batch is full.
template <class Wide>
bool add_update(UpdateBatch<Wide>& batch, int64_t& blocks, const plan::Update& step) {
  const auto rule = math::rule_in<Wide>(step.rule);
  using Bytes = std::array<char, sizeof rule>;
  int number = 0;
  while (number < batch.rules_used &&
         std::bit_cast<Bytes>(batch.rules[number]) != std::bit_cast<Bytes>(rule))
    ++number;
  const int64_t end = blocks + blocks_for(step.count);
  if (number == most_update_rules || batch.parameters_used == most_updated ||
      (blocks > 0 && end > INT32_MAX))
    return false;
  batch.rules[number] = rule;
  batch.rules_used = std::max(batch.rules_used, number + 1);
  batch.parameters[batch.parameters_used++] = {step.weights,
                                               step.gradient ? step.gradient : step.wide_gradient,
                                               static_cast<Wide*>(step.master),
                                               static_cast<Wide*>(step.first),
                                               static_cast<Wide*>(step.second),
                                               step.count,
                                               static_cast<uint32_t>(end),
                                               static_cast<uint8_t>(number),
                                               step.method,
                                               step.gradient == nullptr};
  blocks = end;
  return true;
}

template <class Wide> void launch_update(Device device, const plan::Update& step, Merging merging) {
  UpdateBatch<Wide> batch{};
  int64_t blocks = 0;
  add_update(batch, blocks, step);
  Fields fields;
  fields.add_bytes(batch);
  merging.merge_into = [&](KernelLaunch& earlier) {
    std::memcpy(&batch, earlier.fields.data(), sizeof batch);
    if (!add_update(batch, earlier.blocks, step)) return false;
    std::memcpy(earlier.fields.data(), &batch, sizeof batch);
    return true;
  };
  launch(device,
         {"optimizer", instance("Update", {type_name(step.dtype), type_name(dtype_of<Wide>)})},
         blocks, fields, &merging);
}

void run_update(const DeviceContext& context, plan::Update step, const Tensor& parameter,
                const Tensor& gradient, const std::optional<Tensor>& master,
                const Tensor& first = {}, const Tensor& second = {}) {
  const Tensor dense_gradient = dense(gradient, gradient.dtype());
  plan::set_arrays(step, parameter, dense_gradient, master, first, second);
  Merging merging;
  for (const Tensor& x : {parameter, dense_gradient, master.value_or(Tensor()), first, second}) {
    if (!x.defined()) continue;
    const auto address = reinterpret_cast<uintptr_t>(x.raw_data());
    merging.touched.emplace_back(address, address + x.size() * itemsize(x.dtype()));
  }
  const auto typed = step.dtype == DType::float64 ? launch_update<double> : launch_update<float>;
  typed(context.device(), step, std::move(merging));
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
