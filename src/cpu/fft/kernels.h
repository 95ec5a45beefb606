// The loops of the Fourier transform that each instruction set supplies. All of them work on
// `width` neighbouring columns at once, one to a lane, so no butterfly needs a shuffle.
#pragma once

#include <cstdint>

#include "argand/value_types.h"

namespace argand::cpu {

// A length with a larger prime factor is transformed as a convolution.
inline constexpr int max_radix = 127;

// One pass of decimation in time: it joins `radix` transforms of length `span`.
template <class T> struct FourierStage {
  int radix;
  int64_t span;
  // radix - 1 for each position in the span.
  const Complex<T>* twiddles;
  // The radix's own roots of unity.
  const Complex<T>* roots;
};

// A transform down columns. It has at least two stages, of which some may have radix 1.
template <class T> struct ColumnSteps {
  int64_t length;
  const FourierStage<T>* stages;
  int stage_count;
  // The first input row of each butterfly of the first stage.
  const int64_t* order;
  // Memory for later, as large as the columns, to ask for a little at each butterfly.
  const void* ahead = nullptr;
};

// An inverse transform is a forward one between two conjugations.
template <class T> struct Scaling {
  bool inverse;
  T factor;
};

// A `work` or `middle` array holds rows of `width` real parts and then as many imaginary ones.
// `work` has one for each point of the column, and strides count complex numbers.
template <class T> struct FourierKernels {
  int width;
  // Which of the columns each lane holds.
  int (*column_of_lane)(int lane);

  // `from` and `to` may be the same.
  void (*columns)(const ColumnSteps<T>&, const Complex<T>* from, Complex<T>* to, int64_t stride,
                  Scaling<T>, T* work);
  // `width` rows, of at least `width` points. `work` has two rows of parts for each point.
  void (*rows)(const ColumnSteps<T>&, const Complex<T>* from, int64_t from_stride, Complex<T>* to,
               int64_t to_stride, Scaling<T>, T* work);
  // A long row is a matrix. The first half transforms its columns, multiplies by twiddles laid out
  // like `work`, and writes each square transposed, `square_stride` rows of `middle` apart. The
  // last square overlaps the one before it if the width does not divide the length.
  void (*first_half)(const ColumnSteps<T>&, const Complex<T>* from, int64_t stride, bool inverse,
                     const T* twiddles, T* middle, int64_t square_stride, T* work);
  void (*second_half)(const ColumnSteps<T>&, const T* middle, Complex<T>* to, int64_t stride,
                      Scaling<T>, T* work);

  // Converts between the transform of 2 * half real points taken as complex ones and their own
  // spectrum, for terms 1 to half - 1. `turns[k]` is -i exp(-i pi k / half). It works in place too.
  void (*untangle)(const Complex<T>* from, Complex<T>* to, int64_t half, const Complex<T>* turns,
                   Scaling<T>);
  // to = from * by. `conjugate` applies to `from`, and the scaling to the product.
  void (*multiply)(const Complex<T>* from, bool conjugate, const Complex<T>* by, Complex<T>* to,
                   int64_t count, Scaling<T>);
};

}  // namespace argand::cpu
