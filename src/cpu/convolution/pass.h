// One description for the three passes of a convolution, whatever its rank and layout.
//
// At each place, a pass reads a window of a source image, and meets one element of a target image.
// The forward pass writes that element, and the weight's gradient reads it. The transposed pass has
// the convolution's result as its source. Its target falls into phases, the elements whose
// positions leave one remainder when divided by the stride, and each phase is a convolution with
// some of the taps.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "argand/tensor.h"
#include "cpu/convolution/kernels.h"
#include "meta/convolution.h"

namespace argand::cpu::convolution {

constexpr int64_t pieces_of(int64_t length, int64_t piece) { return (length + piece - 1) / piece; }
constexpr int64_t rounded_up(int64_t length, int64_t unit) {
  return pieces_of(length, unit) * unit;
}
// The size of the fewest equal pieces of at most `most`, as a multiple of `unit`.
constexpr int64_t even_piece(int64_t length, int64_t most, int64_t unit = 1) {
  return std::min(length, rounded_up(pieces_of(length, pieces_of(length, most)), unit));
}
// Rows that are an odd number of cache lines apart spread over all the sets of a cache.
constexpr int64_t odd_lines(int64_t bytes) {
  return (pieces_of(bytes, cache_line) | 1) * cache_line;
}

// At place p, a tap reads the source at p * source_stride + shift, or 0 if that is outside it. It
// belongs to the target at p * target_stride + phase.
struct Tap {
  int64_t shift = 0, phase = 0;
};

// The batch is an axis too, with one tap.
struct Axis {
  int64_t source_length = 1, source_stride = 1, source_bytes = 0;
  int64_t target_length = 1, target_stride = 1, target_bytes = 0;
  std::vector<Tap> taps = {{}};
  // The elements from one tap to the next in a dense weight.
  int64_t weight_step = 0;

  int64_t places(int64_t phase = 0) const {
    return pieces_of(target_length - phase, target_stride);
  }
  int64_t phases() const { return std::min(target_stride, target_length); }
  bool is_one_to_one() const {
    return taps.size() == 1 && taps[0].shift == 0 && source_stride == 1 && target_stride == 1 &&
           source_length == target_length;
  }
};

inline constexpr int axis_count = 4, row_axis = 2, column_axis = 3;
// A number for each axis.
using Position = std::array<int64_t, axis_count>;

// The position that has this number when the last axis runs fastest.
Position position_of(int64_t number, const Position& counts);
int64_t product_of(const Position& counts);

struct Pass {
  // The tensors are as the operator stores them, and none is empty.
  Pass(const Tensor& from, const Tensor& to, const Shape& weight,
       const meta::ConvolutionGeometry& geometry, bool transposed);

  Position tap_counts() const;
  Position phase_counts() const;
  bool has_channels_last() const {
    return groups * results > 1 && target_channel_bytes == itemsize(dtype);
  }
  int64_t taps() const { return product_of(tap_counts()); }
  // A tap's place among those of one channel of a dense weight.
  int64_t weight_index(const Position& tap) const;
  // How many of its tasks are worth a thread, if the pass is cut into this many.
  int64_t grain(int64_t tasks) const;

  DType dtype;
  // Whether the images are large enough to come from main memory.
  bool far;
  // The bytes of an element of the compute dtype.
  int64_t element;
  ConvolutionKernels kernels;
  // For each group, the channels of the source and those of the target.
  int64_t groups, channels, results;
  const std::byte* source;
  std::byte* target;
  int64_t source_channel_bytes, target_channel_bytes;
  // Those with one place come first, so that the rows and the columns have many.
  std::array<Axis, axis_count> axes;
};

// The same pass, but if it has many images of at most `most_places`, with the batch as the columns.
// Its lines are then long and have no spare places. The taps keep their order.
Pass with_long_lines(Pass pass, int64_t most_places);

// Small groups go together, so that each call of a loop has enough to do: as many as fill part of
// the first cache, or a cache line where the channels come last.
int64_t groups_at_once(const Pass& pass);
// The most places in a box whose lines run along the places.
int64_t places_at_once(const Pass& pass);

// A sum is cut into blocks of at most this many terms, which keeps its error small and a
// tile's lines in the first cache.
inline constexpr int64_t block_terms = 128;

// A weight's gradient sums each of a few slabs of the places apart. This gives their number, from
// the pieces that the places come in, the most that would be worth a sum of their own, the tasks in
// a slab and the bytes of its sums.
int64_t slab_count(int64_t pieces, int64_t most, int64_t tasks, int64_t bytes);
// Adds the first `bytes` of all slabs pairwise, into the first slab.
void add_slabs(const Pass& pass, std::byte* first, int64_t slabs, int64_t stride, int64_t bytes);
// From the compute dtype to the pass's own.
void store_rounded(const Pass& pass, const std::byte* from, std::byte* to, int64_t count);

// These elements, to be asked for within about `steps` steps. It is empty unless they lie in runs.
Upcoming upcoming(Source elements, Extent extent, int64_t itemsize, int64_t steps);

// Copies between any strides.
void copy_elements(Source from, Target to, Extent extent, int64_t itemsize);

}  // namespace argand::cpu::convolution
