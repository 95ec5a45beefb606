// The Dirichlet distribution.
#include "argand/distribution.h"
#include "core/fail.h"
#include "generated/composites.h"
#include "generated/meta.h"
#include "ops/checks.h"

namespace argand {

Tensor ops::sample_dirichlet_composite(const Tensor& concentration, const Shape& shape) {
  meta::dirichlet_meta(concentration, shape);
  check_positive(concentration, "concentration");
  return _dirichlet(concentration, shape);
}

namespace distribution {

Dirichlet::Dirichlet(Tensor concentration) : concentration_(std::move(concentration)) {
  // Drawing nothing checks the arguments, and gives the dtype of the samples.
  const DType dtype = detail::as_operator(
      "Dirichlet", [&] { return _sample_dirichlet(concentration_, {0}).dtype(); });
  concentration_ = astype(concentration_, dtype, false);
}

Tensor Dirichlet::sample(const Shape& shape) const {
  return detail::as_operator("Dirichlet.sample",
                             [&] { return _sample_dirichlet(concentration_, shape); });
}

}  // namespace distribution
}  // namespace argand
