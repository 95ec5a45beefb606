// Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw, "Parallel random
// numbers: as easy as 1, 2, 3" (2011). Each lane turns its own counter into 128 random bits.
#pragma once

#include "math/lane.h"

namespace argand::math {

// Words 0 and 1, and words 2 and 3; the earlier word of a pair is the low half.
template <class U> struct Bits128 {
  U low, high;
};

// Replaces each counter by its bits. U has 64-bit lanes. Several at once hide one another's
// latency.
template <Unsigned U, int Count> ARGAND_INLINE void philox(Bits128<U> (&blocks)[Count], u64 key) {
  // A word sits in the low half of a lane. The multiplication ignores the high half, so that is
  // cleared only at the end.
  U words[Count][4];
  ARGAND_UNROLL
  for (int i = 0; i < Count; ++i) {
    words[i][0] = blocks[i].low;
    words[i][1] = blocks[i].low >> 32;
    words[i][2] = blocks[i].high;
    words[i][3] = blocks[i].high >> 32;
  }
  u64 key0 = key, key1 = key >> 32;
  ARGAND_UNROLL
  for (int round = 0; round < 10; ++round) {
    ARGAND_UNROLL
    for (U(&word)[4] : words) {
      const U product0 = multiply_low_halves(word[0], U(u64(0xd2511f53)));
      const U product2 = multiply_low_halves(word[2], U(u64(0xcd9e8d57)));
      word[0] = (product2 >> 32) ^ (word[1] ^ U(key0));
      word[2] = (product0 >> 32) ^ (word[3] ^ U(key1));
      word[1] = product2;
      word[3] = product0;
    }
    key0 += 0x9e3779b9;
    key1 += 0xbb67ae85;
  }
  const U low_half(u64(0xffffffff));
  ARGAND_UNROLL
  for (int i = 0; i < Count; ++i) {
    blocks[i] = {(words[i][0] & low_half) | (words[i][1] << 32),
                 (words[i][2] & low_half) | (words[i][3] << 32)};
  }
}

template <Unsigned U> ARGAND_INLINE Bits128<U> philox(Bits128<U> counter, u64 key) {
  Bits128<U> blocks[] = {counter};
  philox(blocks, key);
  return blocks[0];
}

}  // namespace argand::math
