// Pointwise operators whose arguments need checking or arranging.
#include <cmath>

#include "core/fail.h"
#include "generated/composites.h"

namespace argand::ops {

Tensor sgn_composite(const Tensor& x) { return sign(x); }

// A loop sees narrow values as floats, so it has to be told their format.
Tensor nextafter_composite(const Tensor& x1, const Tensor& x2) {
  return _nextafter(x1, x2, detail::properties(x1.dtype()).digits);
}

Tensor clip_composite(const Tensor& x, const std::optional<Operand>& min,
                      const std::optional<Operand>& max) {
  if (is_inexact(x.dtype())) {
    const Tensor clipped = _clip(x, min.value_or(-HUGE_VAL), max.value_or(HUGE_VAL));
    // Wider limits do not widen the result.
    return clipped.dtype() == x.dtype() ? clipped : _cast(clipped, x.dtype());
  }
  if (min && max) return _clip(x, *min, *max);
  if (min) return maximum(x, *min);
  return max ? minimum(x, *max) : clone(x);
}

Tensor logit_composite(const Tensor& x, std::optional<double> eps) {
  if (!eps) return _logit(x, -1);
  if (is_complex(x.dtype())) {
    detail::fail<TypeError>(x.dtype(), " has no order, so it cannot be clipped by eps");
  }
  if (!(*eps >= 0 && *eps <= 0.5)) {
    detail::fail<ValueError>("eps must be in [0, 0.5], but is ", *eps);
  }
  return _logit(x, *eps);
}

}  // namespace argand::ops
