#include "cpu/convolution/pass.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/dtype_traits.h"
#include "cpu/copy.h"

namespace argand::cpu::convolution {
namespace {

// Joins neighbours that have no window, so that a 1x1 convolution is one plain product.
void simplify(std::array<Axis, axis_count>& axes) {
  for (int i = 1; i < axis_count; ++i) {
    Axis &outer = axes[i - 1], &inner = axes[i];
    if (outer.is_one_to_one() && inner.is_one_to_one() &&
        outer.source_bytes == inner.source_bytes * inner.source_length &&
        outer.target_bytes == inner.target_bytes * inner.target_length) {
      inner.source_length = inner.target_length *= outer.target_length;
      outer = {};
    }
  }
  std::stable_partition(std::begin(axes), std::end(axes),
                        [](const Axis& axis) { return axis.places() == 1; });
}

// Gives the same elements with another axis as the rows, or as the columns.
template <class Byte> Matrices<Byte> batch_as_rows(const Matrices<Byte>& x) {
  return {x.data, x.row, x.batch, x.column};
}
template <class Byte> Matrices<Byte> batch_as_columns(const Matrices<Byte>& x) {
  return {x.data, x.row, x.column, x.batch};
}

}  // namespace

Position position_of(int64_t number, const Position& counts) {
  Position position{};
  for (int i = axis_count - 1; i >= 0 && number > 0; --i) {
    position[i] = number % counts[i];
    number /= counts[i];
  }
  return position;
}

int64_t product_of(const Position& counts) { return counts[0] * counts[1] * counts[2] * counts[3]; }

Pass::Pass(const Tensor& from, const Tensor& to, const Shape& weight,
           const meta::ConvolutionGeometry& geometry, bool transposed)
    : dtype(from.dtype()),
      far((from.size() + to.size()) * itemsize(dtype) > 8 << 20),
      element(itemsize(detail::compute_dtype(dtype))),
      kernels(ARGAND_ACTIVE(convolution_kernels)(dtype)),
      groups(geometry.groups),
      source(static_cast<const std::byte*>(from.raw_data())),
      target(static_cast<std::byte*>(to.raw_data())) {
  const int64_t size = itemsize(dtype);
  const Shape from_shape = geometry.channels_second(from.shape());
  const Shape to_shape = geometry.channels_second(to.shape());
  const Shape from_strides = geometry.channels_second(from.strides());
  const Shape to_strides = geometry.channels_second(to.strides());
  channels = from_shape[1] / groups;
  results = to_shape[1] / groups;
  source_channel_bytes = from_strides[1] * size;
  target_channel_bytes = to_strides[1] * size;

  const auto measure = [&](Axis& axis, int64_t i) {
    axis.source_length = from_shape[i];
    axis.source_bytes = from_strides[i] * size;
    axis.target_length = to_shape[i];
    axis.target_bytes = to_strides[i] * size;
  };
  const int64_t rank = geometry.rank();
  measure(axes[axis_count + 1 - rank], 0);
  for (int64_t i = rank - 1, weight_step = 1; i >= 2; weight_step *= weight[i--]) {
    const meta::Sweep& sweep = geometry.axes[i - 2];
    Axis& axis = axes[axis_count - rank + i];
    measure(axis, i);
    (transposed ? axis.target_stride : axis.source_stride) = sweep.stride;
    axis.weight_step = weight_step;
    axis.taps.resize(weight[i]);
    for (int64_t tap = 0; tap < weight[i]; ++tap) {
      const int64_t shift = tap * sweep.dilation - sweep.before;
      const int64_t phase = (shift % sweep.stride + sweep.stride) % sweep.stride;
      axis.taps[tap] = transposed ? Tap{(phase - shift) / sweep.stride, phase} : Tap{shift, 0};
    }
  }
  simplify(axes);
}

Position Pass::tap_counts() const {
  Position counts;
  for (int i = 0; i < axis_count; ++i) counts[i] = std::ssize(axes[i].taps);
  return counts;
}

Position Pass::phase_counts() const {
  Position counts;
  for (int i = 0; i < axis_count; ++i) counts[i] = axes[i].phases();
  return counts;
}

int64_t Pass::weight_index(const Position& tap) const {
  int64_t index = 0;
  for (int i = 0; i < axis_count; ++i) index += tap[i] * axes[i].weight_step;
  return index;
}

int64_t Pass::grain(int64_t tasks) const {
  // Moving an element takes about as long as this many multiplications.
  constexpr double move = 12, products_per_piece = 1 << 19;
  double places = double(groups);
  for (const Axis& axis : axes) places *= double(axis.places());
  const double products = double(channels * results * taps());
  const double work = places * (products + move * double(channels + results));
  return static_cast<int64_t>(products_per_piece * double(tasks) / work) + 1;
}

Pass with_long_lines(Pass pass, int64_t most_places) {
  // The images are then transposed, which takes enough arithmetic on each element to pay.
  constexpr int64_t least_terms = 256, least_batch = 8;
  std::array<Axis, axis_count>& axes = pass.axes;
  if (axes[row_axis].places() * axes[column_axis].places() > most_places ||
      std::min(pass.channels, pass.results) * pass.taps() < least_terms)
    return pass;
  const auto batch = std::ranges::find_if(
      axes, [=](const Axis& axis) { return axis.is_one_to_one() && axis.places() >= least_batch; });
  if (batch < axes.begin() + row_axis) std::rotate(batch, batch + 1, axes.end());
  return pass;
}

int64_t groups_at_once(const Pass& pass) {
  constexpr int64_t block_bytes = 16 << 10, last_channels = 16;
  const int64_t widest = std::max(pass.channels, pass.results);
  const int64_t image = pass.axes[row_axis].places() * pass.axes[column_axis].places();
  const int64_t count = pass.has_channels_last() ? last_channels / widest
                                                 : block_bytes / pass.element / widest / image;
  return std::clamp<int64_t>(count, 1, pass.groups);
}

int64_t places_at_once(const Pass& pass) {
  constexpr int64_t line_bytes = 2048;
  // One line alone can be longer and still stay in the first cache.
  return line_bytes / pass.element * (pass.results == 1 && !pass.has_channels_last() ? 4 : 1);
}

int64_t slab_count(int64_t pieces, int64_t most, int64_t tasks, int64_t bytes) {
  // Enough to occupy the threads and to keep each sum short, if adding them up stays cheap.
  constexpr int64_t enough_tasks = 32, most_bytes = 16 << 20;
  const int64_t wanted =
      std::max(pieces_of(enough_tasks, tasks), static_cast<int64_t>(std::sqrt(double(pieces)) / 4));
  const int64_t count = std::max<int64_t>(std::min({wanted, pieces, most, most_bytes / bytes}), 1);
  // A power of two divides evenly among the usual numbers of threads.
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count)));
}

void add_slabs(const Pass& pass, std::byte* first, int64_t slabs, int64_t stride, int64_t bytes) {
  for (int64_t distance = 1; distance < slabs; distance *= 2) {
    for (int64_t slab = 0; slab + distance < slabs; slab += 2 * distance)
      pass.kernels.add(first + slab * stride, first + (slab + distance) * stride, bytes);
  }
}

void store_rounded(const Pass& pass, const std::byte* from, std::byte* to, int64_t count) {
  const MoveKernels moves = ARGAND_ACTIVE(move_kernels)(pass.dtype);
  (moves.narrow ? moves.narrow : moves.copy)({from, 0, 0, pass.element},
                                             {to, 0, 0, itemsize(pass.dtype)}, {1, 1, count});
}

Upcoming upcoming(Source elements, Extent extent, int64_t itemsize, int64_t steps) {
  struct Level {
    int64_t stride, count;
  };
  Level levels[] = {{elements.column, extent.columns},
                    {elements.row, extent.rows},
                    {elements.batch, extent.count}};
  if (levels[2].count > 1 && levels[2].stride < levels[0].stride)
    std::rotate(levels, levels + 2, levels + 3);
  // Levels join the run for as long as they leave no cache line out.
  int64_t bytes = itemsize;
  for (Level& level : levels) {
    if (level.count <= 0 || level.stride < 0) return {};
    if (level.count > 1 && level.stride >= bytes + cache_line) break;
    bytes += (level.count - 1) * level.stride;
    level.count = 1;
  }
  if (levels[0].count > 1 || levels[1].count <= 0 || levels[2].count <= 0) return {};
  // A run may start anywhere in a cache line.
  bytes += cache_line - itemsize;
  const int64_t lines = pieces_of(bytes, cache_line) * levels[1].count * levels[2].count;
  return {elements.data,    levels[2].count, levels[2].stride,       levels[1].count,
          levels[1].stride, bytes,           pieces_of(lines, steps)};
}

void copy_elements(Source from, Target to, Extent extent, int64_t itemsize) {
  // The SIMD loops write along the columns, and transpose if they can read along the rows.
  if (to.column != itemsize && to.batch == itemsize) {
    from = batch_as_columns(from);
    to = batch_as_columns(to);
    extent = {extent.rows, extent.columns, extent.count};
  } else if (to.column != itemsize && to.row == itemsize) {
    from = from.transposed();
    to = to.transposed();
    std::swap(extent.rows, extent.columns);
  } else if (from.column != itemsize && from.batch == itemsize) {
    from = batch_as_rows(from);
    to = batch_as_rows(to);
    extent = {extent.rows, extent.count, extent.columns};
  }
  if (to.column == itemsize) return ARGAND_ACTIVE(copy_kernel)(itemsize)(from, to, extent);
  for (int64_t n = 0; n < extent.count; ++n) {
    copy_block(to.data + n * to.batch, {to.row, to.column}, from.data + n * from.batch,
               {from.row, from.column}, extent.rows, extent.columns, itemsize);
  }
}

}  // namespace argand::cpu::convolution
