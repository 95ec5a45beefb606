// Running totals down the rows of a dense [outer, rows, stride] tensor. A team takes one tile of
// one line, and each lane a run of it.
#pragma once

#include "gpu/kernels/teams.h"

namespace argand::gpu::kernels {

// The map y -> factor y + term. A linear recurrence is a running composition of these.
template <class T> struct Affine {
  T factor, term;
};
struct Composition {
  template <class T> static ARGAND_INLINE Affine<T> combine(Affine<T> first, Affine<T> second) {
    return {Product::combine(second.factor, first.factor),
            Sum::combine(Product::combine(second.factor, first.term), second.term)};
  }
};

template <class Reducer, class T, class Total> struct Scan {
  Teams teams;
  i64 lines, rows, stride, tiles;
  const T* in;
  // With no `out`, each tile's total is written to [outer, tiles, stride] here. With one, these
  // must be the running totals of those.
  Total* tile_totals;
  T* out;

  ARGAND_INLINE void run(i64 block) const {
    const Member self = teams.member(block / tiles);
    const i64 tile = block % tiles;
    const i64 outer = self.team / stride, column = self.team % stride;
    const i64 row = (tile * teams.lanes() + self.lane) * scan_run;
    const i64 first = (outer * rows + row) * stride + column;
    const i64 left = self.team < lines ? rows - row : 0;

    Total running[scan_run] = {};
    Total own = {};
    ARGAND_UNROLL
    for (int k = 0; k < scan_run; ++k) {
      if (k >= left) continue;
      const Total term = cast<Total>(in[first + k * stride]);
      running[k] = own = k == 0 ? term : Reducer::combine(own, term);
    }

    __shared__ Total lanes[block_threads];
    const int thread = thread_in_block();
    for (int distance = 1;; distance *= 2) {
      lanes[thread] = own;
      __syncthreads();
      if (distance == teams.lanes()) break;
      if (self.lane >= distance)
        own = Reducer::combine(lanes[thread - distance * self.spacing], own);
      __syncthreads();
    }
    if (left <= 0) return;

    const i64 slot = (outer * tiles + tile) * stride + column;
    if (!out) {
      if (left <= scan_run || self.lane + 1 == teams.lanes()) tile_totals[slot] = own;
      return;
    }
    Total before = tile > 0 ? tile_totals[slot - stride] : Total{};
    if (self.lane > 0) {
      const Total in_tile = lanes[thread - self.spacing];
      before = tile > 0 ? Reducer::combine(before, in_tile) : in_tile;
    }
    ARGAND_UNROLL
    for (int k = 0; k < scan_run; ++k) {
      if (k >= left) continue;
      out[first + k * stride] =
          cast<T>(row > 0 ? Reducer::combine(before, running[k]) : running[k]);
    }
  }
};

}  // namespace argand::gpu::kernels
