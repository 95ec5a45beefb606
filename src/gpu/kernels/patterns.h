// Arithmetic progressions, and the triangles of matrices.
#pragma once

#include "gpu/kernels/elements.h"

namespace argand::gpu::kernels {

// Wide is u64 or double.
template <class T, class Wide> struct Progression {
  i64 count;
  Wide start, step;
  T* out;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number < count) out[number] = cast<T>(Wide(number) * step + start);
  }
};

// Row r is cut before column r + shift.
template <class T> struct Triangle {
  i64 count, rows, columns, shift, lower;
  const T* in;
  T* out;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= count) return;
    const bool before_cut = number % columns < number / columns % rows + shift;
    out[number] = before_cut == (lower != 0) ? in[number] : T{};
  }
};

}  // namespace argand::gpu::kernels
