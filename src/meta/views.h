// Rules for places in memory.
#pragma once

#include "core/tensor_impl.h"

namespace argand::meta {

// The offsets of the lowest byte and of the one after the highest; both 0 with no elements. Throws
// ValueError if the layout is malformed or they overflow.
std::pair<int64_t, int64_t> byte_range(const detail::Layout& layout);

}  // namespace argand::meta
