// argmax and argmin of the rows in stream 0, into stream 1.
#pragma once

#include "gpu/kernels/rows.h"
#include "gpu/kernels/sorting.h"

namespace argand::gpu::kernels {

template <class T, class AllRows> struct ExtremePosition {
  using Key = KeyOf<T>;

  struct Best {
    Key key;
    i64 position;

    static ARGAND_INLINE Best combine(Best a, Best b) {
      return a.key > b.key || (a.key == b.key && a.position < b.position) ? a : b;
    }
  };

  AllRows rows;
  i64 largest;

  // The first NaN wins either way.
  ARGAND_INLINE Key rank_of(T x) const {
    const Key key = key_of(x);
    const bool is_nan = (math::Real<T> || is_narrow_float<T>) && key == ~Key(0);
    return largest != 0 || is_nan ? key : ~key;
  }

  ARGAND_INLINE void run(i64 block) const {
    Row<AllRows> row(rows, block);
    Best best{0, i64(~u64(0) >> 1)};
    const bool is_whole = row.template reduce<Best>(best, [&](const auto& at, i64 position) {
      const auto x = row.template read<T, T, 0>(at);
      row.for_items(
          at, [&](int k) { best = Best::combine(best, {rank_of(x.items[k]), position + k}); });
    });
    if (is_whole && row.is_leader()) row.template first<i64, 1>() = best.position;
  }
};

}  // namespace argand::gpu::kernels
