// Gathers and scatters. Indices are first checked and turned into byte offsets in the table.
#pragma once

#include "gpu/kernels/teams.h"
#include "gpu/kernels/walk.h"

namespace argand::gpu::kernels {

// `spanned` walks the indexed axes. A negative index has `wrap` added.
template <class Spanned> struct Locate {
  Spanned spanned;
  i64 count, wrap;
  const i64* indices;
  i64* offsets;
  // Lowered to the number of the first index that is out of range. It is null for trusted indices.
  unsigned long long* first_refused;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= count) return;
    const i64 position = indices[number] + (indices[number] < 0 ? wrap : 0);
    if (u64(position) >= u64(spanned.count)) {
      if (first_refused) atomicMin(first_refused, static_cast<unsigned long long>(number));
      offsets[number] = 0;
      return;
    }
    typename Spanned::Index offset[1] = {};
    spanned.advance(typename Spanned::Index(position), offset);
    offsets[number] = offset[0];
  }
};

template <class T> ARGAND_INLINE T& element(char* data, i64 offset) {
  return *reinterpret_cast<T*>(data + offset);
}

// The streams are the table, the offsets and the result.
template <class T, class Steps> struct Gather {
  Steps steps;
  char *table, *offsets, *out;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= steps.count) return;
    typename Steps::Index at[3] = {};
    steps.advance(typename Steps::Index(number), at);
    element<T>(out, at[2]) = element<T>(table, at[0] + element<i64>(offsets, at[1]));
  }
};

struct Replace {};

// Each row of `length` offsets has been sorted, so one thread can take all the values that reach an
// element, in their order: there are no atomics, and results are the CPU's. The streams are the
// table, the row of offsets and of their order, the row of values, and the rank in the row.
template <class Reducer, class T, class Total, class Steps> struct Scatter {
  Steps steps;
  i64 length, value_stride;
  char *table, *offsets, *orders, *values;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= steps.count) return;
    typename Steps::Index at[4] = {};
    steps.advance(typename Steps::Index(number), at);
    const i64* row = &element<i64>(offsets, at[1]);
    const i64* order = &element<i64>(orders, at[1]);
    i64 rank = at[3];
    const i64 offset = row[order[rank]];
    T& target = element<T>(table, at[0] + offset);
    if constexpr (is_same<Reducer, Replace>) {
      if (rank + 1 == length || row[order[rank + 1]] != offset)
        target = element<T>(values, at[2] + order[rank] * value_stride);
    } else if (rank == 0 || row[order[rank - 1]] != offset) {
      Total total = cast<Total>(target);
      for (; rank < length && row[order[rank]] == offset; ++rank) {
        const T value = element<T>(values, at[2] + order[rank] * value_stride);
        total = Reducer::combine(total, cast<Total>(value));
      }
      target = cast<T>(total);
    }
  }
};

// `totals` are the running counts of a mask's true elements.
struct TruePositions {
  i64 count, wanted;
  const i64* totals;
  i64* out;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= count) return;
    const i64 before = number > 0 ? totals[number - 1] : 0;
    if (totals[number] > before && before < wanted) out[before] = number;
  }
};

}  // namespace argand::gpu::kernels
