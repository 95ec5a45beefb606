// Data movement, which is compiled by element size and never by dtype.
#pragma once

#include <cstdint>

namespace argand::cpu {

template <int Size> struct Item {
  char bytes[Size];
};

// Calls visitor.operator()<Item<size>>().
template <class Visitor> void visit_item_size(int64_t size, const Visitor& visitor) {
  switch (size) {
    case 1: return visitor.template operator()<Item<1>>();
    case 2: return visitor.template operator()<Item<2>>();
    case 4: return visitor.template operator()<Item<4>>();
    case 8: return visitor.template operator()<Item<8>>();
    default: return visitor.template operator()<Item<16>>();
  }
}

// In bytes.
struct BlockStrides {
  int64_t row, column;
};

// The two are apart, or the same memory. With `streams`, long rows are written past the caches.
void copy_block(void* to, BlockStrides to_strides, const void* from, BlockStrides from_strides,
                int64_t rows, int64_t columns, int64_t itemsize, bool streams = false);
// Whether a pass over this much memory would push its own output out of the last cache.
bool outgrows_cache(int64_t bytes);
// Writes `count` copies of one element.
void fill(void* to, const void* element, int64_t count, int64_t itemsize);

}  // namespace argand::cpu
