// Special functions whose arguments need checking or arranging.
#include "core/fail.h"
#include "generated/composites.h"

namespace argand::ops {

Tensor polygamma_composite(const Tensor& x, int64_t n) {
  if (n < 0) detail::fail<ValueError>("n must not be negative, but is ", n);
  return n == 0 ? digamma(x) : _polygamma(x, n);
}

}  // namespace argand::ops
