#include "plan/updates.h"

#include <cmath>

#include "core/dtype_traits.h"

namespace argand::plan {

Update sgd_update(double scale, double penalty, double rate) {
  Update update{};
  update.method = math::Method::plain;
  update.rule.gradient_scale = scale;
  update.rule.penalty = penalty;
  update.rule.rate = rate;
  update.rule.kept = update.rule.first_share = update.rule.root_scale = 1;
  return update;
}

Update momentum_update(double scale, double penalty, double rate, double momentum, bool nesterov) {
  Update update = sgd_update(scale, penalty, rate);
  update.method = nesterov ? math::Method::nesterov : math::Method::momentum;
  update.rule.first_decay = momentum;
  return update;
}

// The moments start at 0. The two divisions correct the bias that this gives them.
Update adam_update(double scale, double penalty, double rate, double kept, double beta1,
                   double beta2, double epsilon, int64_t step) {
  const auto steps = static_cast<double>(step);
  Update update = sgd_update(scale, penalty, rate / (1 - std::pow(beta1, steps)));
  update.method = math::Method::adam;
  update.rule.root_scale = 1 / std::sqrt(1 - std::pow(beta2, steps));
  update.rule.kept = kept;
  update.rule.first_decay = beta1;
  update.rule.first_share = 1 - beta1;
  update.rule.second_decay = beta2;
  update.rule.second_share = 1 - beta2;
  update.rule.epsilon = epsilon;
  return update;
}

void set_arrays(Update& update, const Tensor& parameter, const Tensor& gradient,
                const std::optional<Tensor>& master, const Tensor& first, const Tensor& second) {
  const DType dtype = parameter.dtype();
  update.dtype = detail::real_dtype(dtype);
  update.count = parameter.size() * (is_complex(dtype) ? 2 : 1);
  update.weights = parameter.raw_data();
  (gradient.dtype() == dtype ? update.gradient : update.wide_gradient) = gradient.raw_data();
  update.master = master ? master->raw_data() : nullptr;
  update.first = first.defined() ? first.raw_data() : nullptr;
  update.second = second.defined() ? second.raw_data() : nullptr;
}

}  // namespace argand::plan
