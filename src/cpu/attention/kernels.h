// The SIMD loops of attention. Untyped pointers are to numbers of the compute dtype.
#pragma once

#include "cpu/moves.h"

namespace argand::cpu {

// Scores with a row for each key and a lane for each query, so that a query's largest score and its
// total need no sum across lanes. Rows, and arrays with a number for each query, are padded to
// whole vectors.
struct ScoreTile {
  void* scores;
  int64_t keys, queries, stride;
  // For dropout, as meta::Dropout describes it. Null without.
  const uint32_t *query_draws, *key_draws;
  uint32_t multipliers[3], threshold;
  double gain;
};

// What to add to a tile's scores. Key j is hidden from query i if j - i exceeds the diagonal.
struct TileMask {
  int64_t diagonal;
  const bool* allowed;  // laid out like the scores, or null
  bool added;           // the scores hold an additive mask already
};

// The softmax so far. `sums` is laid out like the scores, with a row for each element of a value.
struct RunningSoftmax {
  void *peaks, *totals, *sums;
  int64_t value_size;
};

struct SoftmaxGradient {
  // For each query. An inverse total of 0 leaves the query out.
  const void *peaks, *inverse_totals, *centres;
  // Laid out like the scores: the gradient of the weights, which becomes that of the scores.
  void* slopes;
  // The slope of a confident query's winner would cancel, so it is left 0, for the caller to find
  // from the sum of the others. These get its key in the tile or -1, and add to that sum.
  void *winners, *others;
};

// A few queries for each key head, against keys or values that are read where they lie.
struct DecodingRun {
  Source stored;  // by head and key, with contiguous rows
  int64_t heads, rows, keys, size;
  void* vectors;  // [heads, rows, size]: the queries, or the sums of values
  void* scores;   // [heads, rows, decoding_keys]
};
inline constexpr int64_t decoding_keys = 256;

struct AttentionKernels {
  // Scales rows in place, and tells whether each number is then smaller in size than the limit.
  bool (*scale_within)(void* data, int64_t rows, int64_t columns, int64_t stride, double factor,
                       double limit);
  // Writes the mask to the scores, and tells whether any key is visible.
  bool (*write_mask)(const ScoreTile&, const TileMask&);
  // Turns scores into weights that are yet to be divided by the total.
  void (*advance_softmax)(const ScoreTile&, const RunningSoftmax&);
  // Turns scores into weights, and finds their slopes.
  void (*differentiate_softmax)(const ScoreTile&, const SoftmaxGradient&);

  // A score that is not finite becomes NaN.
  void (*score_keys)(const DecodingRun&);
  // Turns a row of scores into weights, of -0 for hidden keys, and gives their peak and total.
  void (*weigh_keys)(void* scores, int64_t keys, void* moments);
  void (*mix_values)(const DecodingRun&);
};

// For real floating dtypes.
ARGAND_PER_ISA(AttentionKernels attention_kernels(DType dtype))

}  // namespace argand::cpu
