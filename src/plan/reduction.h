// How a reduction is cut up. The cuts depend on shapes and strides alone, never on the thread
// count, so the order of operations, and with it every bit of the result, is fixed.
#pragma once

#include "plan/axes.h"
#include "plan/reducer.h"

namespace argand::plan {

struct Reduction {
  Reducer reducer;
  // Of the program's shape.
  meta::AxisSet axes;
};

// The total of no elements, which combining leaves any other total unchanged.
Scalar identity(Reducer reducer, DType accumulator);

// A tile is `columns` neighbouring results, which are reduced together. A chunk is up to `rows`
// steps along the innermost reduced axis. Chunks are combined pairwise.
struct ReductionPlan {
  Axes kept_outer;
  Axis column;
  int64_t columns = 1;
  Axes reduced_outer;
  Axis row;
  int64_t rows = 1;
  // Whether vectors run along the reduced axis, which is the denser one, or else across the tile.
  bool folds = false;
  // Each tile's chunks form this many runs, which threads may take separately.
  int64_t segments = 1;

  int64_t column_blocks() const { return (column.size + columns - 1) / columns; }
  int64_t tiles() const { return kept_outer.count() * column_blocks(); }
  int64_t row_blocks() const { return (row.size + rows - 1) / rows; }
  int64_t chunks() const { return reduced_outer.count() * row_blocks(); }
};

// The output is contiguous, with elements of `out_itemsize` bytes. No axis may be empty.
ReductionPlan plan_reduction(const Program& program, meta::AxisSet axes, int64_t out_itemsize,
                             int64_t block);

}  // namespace argand::plan
