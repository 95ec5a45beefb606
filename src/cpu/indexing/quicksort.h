// A vectorised quicksort of plain numbers, and the loops that turn elements into such keys.
#pragma once

#include <cstdint>

#include "argand/dtype.h"
#include "cpu/isa.h"

namespace argand::cpu {

// The loops read this many keys past the end of a buffer, and may write there.
inline constexpr int64_t key_slack = 256;

// Sorts `rows` rows of `length` keys each, in place. Only the first `wanted` of a row need come out
// right. `spare` has room for one row. A key is not NaN.
using KeySort = void (*)(void* keys, void* spare, int64_t rows, int64_t length, int64_t wanted);
// For int32, int64 or float64.
ARGAND_PER_ISA(KeySort key_sort(DType dtype))

// How the bits of an element, extended by their sign to at least 32, become a key and back.
struct KeyCode {
  // Those of a float's infinity, which stands in for NaN, or 0 for an integer.
  int64_t infinity;
  // The bits to invert in a negative element, and then those to invert in all.
  int64_t if_negative, always;
};

struct KeyLoops {
  // Returns whether there was a NaN or a negative zero, whose order the keys do not keep.
  bool (*encode)(const void* elements, void* keys, int64_t count, const KeyCode& code);
  void (*decode)(const void* keys, void* elements, int64_t count, const KeyCode& code);
};
ARGAND_PER_ISA(KeyLoops key_loops(int64_t itemsize))

}  // namespace argand::cpu
