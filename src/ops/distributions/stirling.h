// The pieces of the gamma families' closed forms for large concentrations. Terms of size a log a
// cancel in the plain forms; here Stirling's formula has cancelled them by hand. All is float64.
#pragma once

#include "ops/distributions/distribution.h"
#include "ops/flags.h"

namespace argand::distribution {

// lgamma(a) - (a - 1/2) log a + a.
Tensor lgamma_remainder(const Tensor& a);
// log a - digamma(a).
Tensor digamma_shortfall(const Tensor& a);
// y - a - a log(y / a), which is never negative, from excess = y - a and that logarithm.
Tensor deviance(const Tensor& a, const Tensor& excess, const Tensor& log_ratio);

inline Tensor is_large(const Tensor& concentration) { return greater(concentration, 1000); }

// careful() where `large` holds and plain() elsewhere. Without a large element, only the second
// runs.
template <class Plain, class Careful>
Tensor by_size(const Tensor& large, const Plain& plain, const Careful& careful) {
  return ops::rarely(any(large)) ? where(large, careful(), plain()) : plain();
}

}  // namespace argand::distribution
