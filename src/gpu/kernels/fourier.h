// What the vendor's Fourier transforms leave undone.
#pragma once

#include "gpu/kernels/elements.h"

namespace argand::gpu::kernels {

// Scales real numbers, or the parts of complex ones. If `points` is not 0, the rows are half
// spectra of so many points, and a term that is its own mirror image loses its imaginary part.
template <class T> struct ScaledParts {
  i64 count, points;
  double scale;
  const T* in;
  T* out;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= count) return;
    const i64 part = points == 0 ? 0 : number % (points / 2 * 2 + 2);
    const bool dropped = part % 2 == 1 && (part == 1 || part == points + 1);
    out[number] = dropped ? T(0) : in[number] * T(scale);
  }
};

}  // namespace argand::gpu::kernels
