// Rules for places in memory.
#pragma once

#include "core/tensor_impl.h"

namespace argand::meta {

// The offsets of the lowest byte and of the one after the highest; both 0 with no elements. Throws
// ValueError if the layout is malformed or they overflow.
std::pair<int64_t, int64_t> byte_range(const detail::Layout& layout);

// A view at a byte offset from the first element of x. Throws ValueError if it leaves the memory of
// x, or is not aligned.
detail::Layout place_layout(const Tensor& x, const Shape& shape, const Shape& strides,
                            int64_t byte_offset, DType dtype);

}  // namespace argand::meta
