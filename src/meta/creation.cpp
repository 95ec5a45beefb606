// Shape rules for operators that make tensors.
#include "generated/meta.h"

namespace argand::meta {

TensorSpec iota_meta(int64_t count, DType dtype) { return {{count}, dtype}; }

}  // namespace argand::meta
