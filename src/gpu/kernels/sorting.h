// A stable merge sort of the rows of a dense tensor, and bisection. Both work on unsigned keys in
// which NaN is the greatest and the two zeros are equal.
#pragma once

#include "gpu/kernels/elements.h"

namespace argand::gpu::kernels {

template <class T> using KeyOf = Choose<sizeof(T) == 8, u64, u32>;

template <class T> ARGAND_INLINE KeyOf<T> key_of(T x) {
  using Key = KeyOf<T>;
  constexpr Key sign = Key(1) << (8 * sizeof(Key) - 1);
  if constexpr (is_narrow_float<T>) {
    return key_of(x.widened());
  } else if constexpr (math::Real<T>) {
    const Key magnitude = math::to_bits(math::abs(x));
    return math::isnan(x) ? ~Key(0) : x < 0 ? sign - magnitude : sign + magnitude;
  } else {
    return T(-1) < 1 ? Key(x) ^ sign : Key(x);
  }
}

// Sorts each run of `run_length` elements, a power of two, with a bitonic network. Equal keys are
// ordered by position, which makes it stable and puts the padding last.
template <class T> struct SortRuns {
  using Key = KeyOf<T>;

  i64 rows, length, run_length, runs_in_row, descending;
  const T* in;
  Key* keys;
  i64* positions;

  struct Slot {
    i64 row_start, run_start;
    int in_run;
    bool used;
  };
  ARGAND_INLINE Slot slot(i64 block, int index) const {
    const i64 number = block * (sort_tile / int(run_length)) + index / int(run_length);
    const i64 row = number / runs_in_row, start = number % runs_in_row * run_length;
    const int in_run = index % int(run_length);
    return {row * length, start, in_run, row < rows && start + in_run < length};
  }

  ARGAND_INLINE void run(i64 block) const {
    __shared__ Key tile_keys[sort_tile];
    __shared__ int places[sort_tile];
    ARGAND_ROLLED
    for (int i = thread_in_block(); i < sort_tile; i += block_threads) {
      const Slot at = slot(block, i);
      const Key flip = descending ? ~Key(0) : 0;
      tile_keys[i] = at.used ? key_of(in[at.row_start + at.run_start + at.in_run]) ^ flip : ~Key(0);
      places[i] = at.in_run;
    }
    __syncthreads();
    for (int size = 2; size <= run_length; size *= 2) {
      for (int gap = size / 2; gap > 0; gap /= 2) {
        ARGAND_ROLLED
        for (int pair = thread_in_block(); pair < sort_tile / 2; pair += block_threads) {
          const int low = 2 * pair - (pair & (gap - 1));
          // The first step pairs mirror images, so that every comparison is ascending.
          const int high = low ^ (gap == size / 2 ? size - 1 : gap);
          const Key a = tile_keys[low], b = tile_keys[high];
          const int from = places[low], to = places[high];
          if (a < b || (a == b && from < to)) continue;
          tile_keys[low] = b, places[low] = to;
          tile_keys[high] = a, places[high] = from;
        }
        __syncthreads();
      }
    }
    ARGAND_ROLLED
    for (int i = thread_in_block(); i < sort_tile; i += block_threads) {
      const Slot at = slot(block, i);
      if (!at.used) continue;
      keys[at.row_start + at.run_start + at.in_run] = tile_keys[i];
      positions[at.row_start + at.run_start + at.in_run] = at.run_start + places[i];
    }
  }
};

// Merges neighbouring sorted runs, of which only the first `wanted` elements matter. Each thread
// bisects for the place where its share of the result begins in the two.
template <class Key> struct MergeRuns {
  i64 count, length, shares_in_row, run_length, wanted;
  const Key* keys;
  const i64* positions;
  Key* merged_keys;
  i64* merged_positions;

  ARGAND_INLINE void run(i64 block) const {
    using math::larger;
    using math::smaller;
    const i64 number = thread_number(block);
    if (number >= count) return;
    const i64 place = number % shares_in_row * merge_run;
    const i64 done = place % (2 * run_length), rest = length - (place - done);
    if (done >= wanted) return;
    const i64 left = number / shares_in_row * length + place - done, right = left + run_length;
    const i64 longest = smaller(run_length, wanted);
    const i64 left_size = smaller(longest, rest);
    const i64 right_size = smaller(longest, larger(rest - run_length, i64(0)));

    i64 i = larger(done - right_size, i64(0));
    for (i64 end = smaller(done, left_size); i < end;) {
      const i64 middle = (i + end) / 2;
      if (keys[left + middle] <= keys[right + done - 1 - middle]) {
        i = middle + 1;
      } else {
        end = middle;
      }
    }
    const i64 stop = smaller(done + merge_run, smaller(left_size + right_size, wanted));
    for (i64 j = done - i, k = done; k < stop; ++k) {
      const bool from_left =
          j == right_size || (i < left_size && keys[left + i] <= keys[right + j]);
      const i64 from = from_left ? left + i++ : right + j++;
      merged_keys[left + k] = keys[from];
      merged_positions[left + k] = positions[from];
    }
  }
};

// How many elements of its row lie below each value, or at most at it. A row has `share` values.
template <class T> struct Search {
  i64 count, length, share, right;
  const T* sorted;
  const T* values;
  i64* out;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= count) return;
    const KeyOf<T> target = key_of(values[number]);
    const i64 row = number / share * length;
    i64 low = 0;
    for (i64 high = length; low < high;) {
      const i64 middle = (low + high) / 2;
      const KeyOf<T> key = key_of(sorted[row + middle]);
      if (key < target || (right && key == target)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    out[number] = low;
  }
};

}  // namespace argand::gpu::kernels
