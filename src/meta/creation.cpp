// Shape rules for operators that make tensors.
#include "generated/meta.h"

namespace argand::meta {

TensorSpec iota_meta(int64_t count, DType dtype) { return {{count}, dtype}; }
TensorSpec transfer_meta(const Tensor& x) { return detail::spec_of(x); }

}  // namespace argand::meta
