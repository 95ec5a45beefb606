// The axes that a kernel walks, with neighbours merged wherever every operand's strides allow.
#pragma once

#include "meta/shapes.h"
#include "plan/program.h"

namespace argand::plan {

// A program's inputs, then one output.
inline constexpr int max_streams = max_inputs + 1;
inline constexpr int output_stream = max_inputs;
using Offsets = std::array<int64_t, max_streams>;

struct Axis {
  int64_t size = 1;
  // In bytes.
  Offsets strides = {};
};

class Axes {
 public:
  // Adds an innermost axis.
  void push(const Axis& axis);
  // Removes an axis and gives it. With none left, gives one of size 1.
  Axis take(size_t index);
  Axis take_last() { return take(axes_.size() - 1); }

  std::span<const Axis> all() const { return axes_; }
  int64_t count() const;
  // Adds the offsets of the element with this row-major number.
  void advance(Offsets& offsets, int64_t number) const;

 private:
  detail::SmallVector<Axis, 4> axes_;
};

// The inputs' strides along one axis of `shape`, to which they broadcast.
Axis axis_of(std::span<const Tensor> inputs, const Shape& shape, int64_t axis);

// Work is done in rectangles of rows × columns elements, small enough to stay in the L1 cache.
struct Tiling {
  Axes outer;
  Axis row;
  Axis column;
  int64_t rows = 1;
  int64_t columns = 1;
  // Some input lies along the rows' axis, and across the output.
  bool transposes = false;

  int64_t row_blocks() const { return (row.size + rows - 1) / rows; }
  int64_t column_blocks() const { return (column.size + columns - 1) / columns; }
};

// At most this many rows: in eights they make whole vectors, however short they are.
constexpr int64_t whole_vectors_of(int64_t rows) { return rows < 8 ? rows : rows / 8 * 8; }

// Tiles a pointwise program's output, in blocks of at most `block` elements.
Tiling tile_pointwise(std::span<const Tensor> inputs, const Tensor& out, int64_t block);

// Strides for a result in the order of the inputs that have its shape, so that it needs no
// transposing. Nothing if one of them is contiguous, or there are none.
std::optional<Shape> inherited_strides(const Program& program);

}  // namespace argand::plan
