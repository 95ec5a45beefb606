// A block's threads in teams that each work on one row, and the ways in which they combine values.
#pragma once

#include "gpu/kernels/elements.h"
#include "math/arithmetic.h"

namespace argand::gpu::kernels {

struct Sum {
  template <class T> static ARGAND_INLINE T combine(T a, T b) { return math::add(a, b); }
};
struct Product {
  template <class T> static ARGAND_INLINE T combine(T a, T b) {
    if constexpr (is_complex<T>) {
      return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    } else {
      return math::multiply(a, b);
    }
  }
};
struct Maximum {
  template <class T> static ARGAND_INLINE T combine(T a, T b) { return math::maximum(a, b); }
};
struct Minimum {
  template <class T> static ARGAND_INLINE T combine(T a, T b) { return math::minimum(a, b); }
};

// A thread's place: its team's number, its lane in the team, and how many threads apart lanes are.
struct Member {
  i64 team;
  int lane, spacing;
};

struct Teams {
  // A team has 2^lane_bits threads.
  i64 lane_bits;
  // Whether neighbouring threads are in one team, or else in neighbouring teams.
  i64 adjacent;

  ARGAND_INLINE int lanes() const { return 1 << int(lane_bits); }

  // Each `group` is a block's worth of teams.
  ARGAND_INLINE Member member(i64 group) const {
    const int thread = thread_in_block();
    const int teams = block_threads >> int(lane_bits);
    if (adjacent) return {group * teams + (thread >> int(lane_bits)), thread & (lanes() - 1), 1};
    return {group * teams + thread % teams, thread / teams, teams};
  }

  // Combines the values of a team's first `active` lanes pairwise, and gives each lane the result.
  // Every thread of the block must call it.
  template <class Reducer, class T>
  ARGAND_INLINE T total(const Member& self, T value, int active) const {
    __shared__ T values[block_threads];
    const int thread = thread_in_block();
    values[thread] = value;
    __syncthreads();
    ARGAND_ROLLED
    for (int half = lanes() / 2; half > 0; half /= 2) {
      if (self.lane < half && self.lane + half < active)
        values[thread] = Reducer::combine(values[thread], values[thread + half * self.spacing]);
      __syncthreads();
    }
    value = values[thread - self.lane * self.spacing];
    __syncthreads();
    return value;
  }
};

}  // namespace argand::gpu::kernels
