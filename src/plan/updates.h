// From the arguments of the operators in ops/optimizers.yaml to an Update.
#pragma once

#include <optional>

#include "argand/tensor.h"
#include "plan/optimizer.h"

namespace argand::plan {

// These give the method and the rule, and no arrays yet.
Update sgd_update(double scale, double penalty, double rate);
Update momentum_update(double scale, double penalty, double rate, double momentum, bool nesterov);
Update adam_update(double scale, double penalty, double rate, double kept, double beta1,
                   double beta2, double epsilon, int64_t step);

// The tensors are contiguous. A moment that the method lacks is undefined.
void set_arrays(Update& update, const Tensor& parameter, const Tensor& gradient,
                const std::optional<Tensor>& master, const Tensor& first, const Tensor& second);

}  // namespace argand::plan
