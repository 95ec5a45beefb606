// The factors and tables that a Fourier transform of one length needs, and their cache.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/allocator.h"
#include "cpu/fft/kernels.h"

namespace argand::cpu {

template <class T> const FourierKernels<T>& fourier_kernels();
template <> const FourierKernels<float>& fourier_kernels();
template <> const FourierKernels<double>& fourier_kernels();

// For a length with no prime factor over max_radix.
template <class T> class ColumnPlan {
 public:
  explicit ColumnPlan(int64_t length);
  ColumnPlan(const ColumnPlan&) = delete;
  ColumnPlan& operator=(const ColumnPlan&) = delete;

  int64_t length() const { return length_; }
  ColumnSteps<T> steps() const {
    return {length_, stages_.data(), static_cast<int>(stages_.size()), order_.data()};
  }

 private:
  int64_t length_;
  std::vector<FourierStage<T>> stages_;
  std::vector<Complex<T>> twiddles_;
  std::vector<int64_t> order_;
};

// A row as a matrix with at least a vector's width each way, so that one transform fills vectors.
template <class T> struct MatrixPlan {
  MatrixPlan(int64_t rows, int64_t columns);

  ColumnPlan<T> down, across;
  // For each vector of columns, a row of parts for each row of the matrix.
  detail::Scratch twiddles;
};

template <class T> struct FourierPlan;

// Bluestein's method: the transform as a circular convolution of a longer, convenient length.
template <class T> struct ChirpPlan {
  explicit ChirpPlan(int64_t length);

  std::shared_ptr<const FourierPlan<T>> padded;
  detail::Scratch chirp;
  // The transform of the conjugate chirp, over the padded length.
  detail::Scratch filter;
};

// It has a chirp, or else one or both of the other two.
template <class T> struct FourierPlan {
  explicit FourierPlan(int64_t length);

  int64_t length;
  std::optional<ColumnPlan<T>> columns;
  std::optional<MatrixPlan<T>> matrix;
  std::optional<ChirpPlan<T>> chirp;
};

// For an even number of real points, which are transformed as half as many complex ones.
template <class T> struct RealFourierPlan {
  explicit RealFourierPlan(int64_t length);

  FourierPlan<T> half;
  std::vector<Complex<T>> turns;
};

// The most recently used plans are kept, up to a number and a total length.
template <class Plan> std::shared_ptr<const Plan> cached_plan(int64_t length);

}  // namespace argand::cpu
