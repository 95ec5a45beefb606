#include "ops/checks.h"

#include <cmath>

#include "argand/autograd.h"
#include "argand/ops.h"
#include "core/fail.h"

namespace argand::ops {

void check_positive(const Tensor& x, std::string_view name) {
  if (x.size() == 0) return;
  const NoGrad no_grad;
  for (const Tensor& extreme : {min(x), max(x)}) {
    const double value = extreme.item().real();
    if (!(value > 0) || std::isinf(value)) {
      detail::fail<ValueError>("the ", name, " must be positive and finite, but holds ", value);
    }
  }
}

}  // namespace argand::ops
