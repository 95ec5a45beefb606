// Complex Fourier transforms of many lines of memory. A line's method follows from the shape alone,
// so threads never change a bit. The input may be the output, and strides count elements.
#pragma once

#include "cpu/fft/plan.h"

namespace argand::cpu {

template <class T> struct Rows {
  const Complex<T>* from;
  int64_t from_stride;
  Complex<T>* to;
  int64_t to_stride;
  int64_t count;
};

// How many lines of this length make a piece of work for a thread: whole vectors, if they are
// short.
int64_t lines_a_piece(int64_t length);

template <class T>
void transform_rows(const FourierPlan<T>& plan, Rows<T> rows, Scaling<T> scaling);

// Along the middle axis of a contiguous [outer, length, inner] array.
template <class T> void transform_axis(const FourierPlan<T>& plan, const Complex<T>* from,
                                       Complex<T>* to, int64_t outer, int64_t inner,
                                       Scaling<T> scaling);

}  // namespace argand::cpu
