// Shape rules for the samplers of integers and of gamma numbers.
#include "generated/meta.h"

namespace argand::meta {

TensorSpec random_offsets_meta(const Shape& shape) { return {shape, DType::uint64}; }
TensorSpec permutation_meta(int64_t n) { return {{n}, DType::int64}; }
TensorSpec gamma_samples_meta(const Tensor& x) { return detail::spec_of(x); }

}  // namespace argand::meta
