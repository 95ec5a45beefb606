#include "ops/checks.h"

#include <cmath>

#include "argand/autograd.h"
#include "argand/ops.h"
#include "core/fail.h"
#include "core/observer.h"

namespace argand::ops {

void check_positive(const Tensor& x, std::string_view name) {
  if (x.size() == 0) return;
  const NoGrad no_grad;
  const Tensor least = min(x);
  const Tensor greatest = max(x);
  // One bool, which a graph can guard; the values are read only for the message.
  if (logical_and(greater(least, 0), isfinite(greatest)).item().to<bool>()) return;
  const detail::Observing untraced(nullptr);
  for (const Tensor& extreme : {least, greatest}) {
    const double value = extreme.item().real();
    if (!(value > 0) || std::isinf(value)) {
      detail::fail<ValueError>("the ", name, " must be positive and finite, but holds ", value);
    }
  }
}

}  // namespace argand::ops
