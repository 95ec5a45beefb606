// Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw, "Parallel random
// numbers: as easy as 1, 2, 3" (2011). Each lane turns its own counter into 128 random bits.
#pragma once

#include "math/lane.h"

namespace argand::math {

// Words 0 and 1, and words 2 and 3; the earlier word of a pair is the low half.
template <class U> struct Bits128 {
  U low, high;
};

// U has 64-bit lanes.
template <Unsigned U> ARGAND_INLINE Bits128<U> philox(Bits128<U> counter, u64 key) {
  // A word sits in the low half of a lane. The multiplication ignores the high half, so that is
  // cleared only at the end.
  U word0 = counter.low, word1 = counter.low >> 32;
  U word2 = counter.high, word3 = counter.high >> 32;
  u64 key0 = key, key1 = key >> 32;
  ARGAND_UNROLL
  for (int round = 0; round < 10; ++round) {
    const U product0 = multiply_low_halves(word0, U(u64(0xd2511f53)));
    const U product2 = multiply_low_halves(word2, U(u64(0xcd9e8d57)));
    word0 = (product2 >> 32) ^ (word1 ^ U(key0));
    word2 = (product0 >> 32) ^ (word3 ^ U(key1));
    word1 = product2;
    word3 = product0;
    key0 += 0x9e3779b9;
    key1 += 0xbb67ae85;
  }
  const U low_half(u64(0xffffffff));
  return {(word0 & low_half) | (word1 << 32), (word2 & low_half) | (word3 << 32)};
}

}  // namespace argand::math
