// Shape rules for the kernels of CTC.
#include "core/fail.h"
#include "generated/meta.h"

namespace argand::meta {

TensorSpec ctc_meta(const Tensor& x, const Tensor& labels, const Tensor& durations,
                    const Tensor& lengths) {
  if (x.ndim() != 3 || labels.ndim() != 2 || labels.shape()[0] != x.shape()[0] ||
      durations.shape() != Shape{x.shape()[0]} || lengths.shape() != durations.shape())
    detail::fail<ValueError>("the log-probabilities ", x.shape(), " do not fit the labels ",
                             labels.shape(), " and the lengths ", durations.shape(), " and ",
                             lengths.shape());
  return {durations.shape(), x.dtype()};
}

TensorSpec ctc_shares_meta(const Tensor& x, const Tensor& labels, const Tensor& durations,
                           const Tensor& lengths) {
  ctc_meta(x, labels, durations, lengths);
  return detail::spec_of(x);
}

}  // namespace argand::meta
