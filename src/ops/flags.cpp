#include "ops/flags.h"

#include "argand/ops.h"
#include "executor/batches.h"
#include "executor/without_data.h"

namespace argand::ops {

using executor::every_sample;
using executor::lacks_data;

bool usually(const Tensor& flag) {
  return lacks_data(flag) ||
         (detail::batch_of(flag) ? all(every_sample(flag)) : flag).item().to<bool>();
}

bool rarely(const Tensor& flag) {
  return !lacks_data(flag) &&
         (detail::batch_of(flag) ? any(every_sample(flag)) : flag).item().to<bool>();
}

Scalar first_where(const Tensor& x, const Tensor& mask) {
  // The mask was computed from x, so this gives the two one shape and the same samples.
  const Tensor values = where(mask, x, x);
  return get_item(get_item(every_sample(values), {every_sample(mask)}), {int64_t{0}}).item();
}

Scalar least_element(const Tensor& x) {
  const Tensor values = every_sample(x);
  return lacks_data(x) || values.size() == 0 ? Scalar(0) : min(values).item();
}

Scalar greatest_element(const Tensor& x) {
  const Tensor values = every_sample(x);
  return lacks_data(x) || values.size() == 0 ? Scalar(0) : max(values).item();
}

}  // namespace argand::ops
