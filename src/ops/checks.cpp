#include "ops/checks.h"

#include <cmath>

#include "argand/autograd.h"
#include "argand/ops.h"
#include "core/fail.h"
#include "ops/flags.h"

namespace argand::ops {

void check_positive(const Tensor& x, std::string_view name) {
  if (x.size() == 0) return;
  const NoGrad no_grad;
  const Tensor least = min(x);
  const Tensor greatest = max(x);
  // The values are read only for the message.
  if (usually(logical_and(greater(least, 0), isfinite(greatest)))) return;
  for (const double value : {least_element(least).real(), greatest_element(greatest).real()}) {
    if (!(value > 0) || std::isinf(value)) {
      detail::fail<ValueError>("the ", name, " must be positive and finite, but holds ", value);
    }
  }
}

void check_indices(const Tensor& x, int64_t count, std::string_view name) {
  const Tensor outside = logical_or(less(x, 0), greater_equal(x, count));
  if (!rarely(any(outside))) return;
  detail::fail<IndexError>("there is no ", name, " ", first_where(x, outside), " among ", count);
}

}  // namespace argand::ops
