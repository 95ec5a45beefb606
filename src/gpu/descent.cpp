#include "plan/descent.h"

#include "gpu/backend.h"

namespace argand::gpu {

void descend(const detail::DeviceContext& context, const plan::Descent& step) {
  Fields fields = fields_of(step.count, static_cast<int64_t>(step.method));
  for (const double number :
       std::bit_cast<std::array<double, sizeof step.rule / sizeof(double)>>(step.rule))
    fields.add(number);
  fields.add(fields_of(step.weights, step.gradient, step.master, step.first, step.second));
  launch(context.device(),
         {"descent", instance("Descend", {type_name(step.dtype),
                                          type_name(detail::compute_dtype(step.dtype))})},
         blocks_for(step.count), fields);
}

}  // namespace argand::gpu
