// The loops of the matrix product that each instruction set supplies. The code that drives them
// knows no element type, so every stride here counts bytes.
#pragma once

#include "cpu/moves.h"

namespace argand::cpu {

// Memory that later work will need. Before each matrix of a run, the next `bytes` of each stream
// are requested, so that the misses overlap the arithmetic.
struct ReadAhead {
  const std::byte* streams[3];
  int64_t bytes[3];
};

// out = a b, or out += a b, on elements of the compute dtype.
struct Operands {
  Source a, b;
  Target out;
  int64_t depth;
  bool conjugate_a, conjugate_b, accumulate;
  // The operands have left the near caches.
  bool far = false;
  const ReadAhead* ahead = nullptr;
};

// One loop over tiles: how many, and how far each operand moves from one to the next.
struct TileWalk {
  int64_t count, a, b, out;
};

// Three such loops, outermost first.
struct TileWalks {
  TileWalk batch, down, across;
};

// A tile is a few rows by a few vectors of the output, summed in registers. `a` may have any
// strides; the rows of `b` and `out` are contiguous. The last vector starts `last_vector` bytes
// into the row and may overlap the one before, which fits any width without masks.
using TileKernel = void (*)(const Operands&, int64_t last_vector, const TileWalks&);

// For a run of products whose `b` fits in registers, and stays there while the rows of `a` pass.
// Those are contiguous too. Nothing is accumulated.
using ResidentKernel = void (*)(const Operands&, int64_t last_vector, int64_t count, int64_t rows);

// Sums along the depth, which is contiguous in both operands and fills at least one register.
using DotKernel = void (*)(const Operands&, Extent);

inline constexpr int vector_size_count = 5;  // 4, 8, 16, 32 and 64 bytes
inline constexpr int max_tile_vectors = 4;
inline constexpr int max_tile_rows = 8;
inline constexpr int max_resident_depth = 16;

struct TileFamily {
  int max_rows;
  int busy_rows;                                  // the fewest that keep the multipliers busy
  TileKernel with_rows[max_tile_rows];            // by rows - 1
  ResidentKernel with_depth[max_resident_depth];  // by depth - 1; null where there is none
};

struct ProductKernels {
  int register_bytes;
  int panel_vectors;  // the width of the fastest tile; one more is the widest
  TileFamily tiles[vector_size_count][max_tile_vectors];  // by log2(bytes / 4) and vectors - 1
  DotKernel dots;
};

// Some processors add two bfloat16 products to a float32 sum in one step, the upper halves first.
// Their tiles take a pair of terms as one 4-byte element. That gives the bits of two multiply-adds,
// but that subnormal numbers count as zero.
struct PairingKernels {
  // Reads contiguous rows and writes whole registers. False if a sum could become subnormal.
  using Pair = bool (*)(const Source& from, const Target& to, int64_t rows, int64_t columns);
  Pair in_rows;  // of neighbours in a row
  Pair of_rows;  // of neighbours in a column
};

inline constexpr int max_streamed_rows = 4;
// How many rows of `b` pass at a time. The processor's prefetcher can follow that many.
inline constexpr int streamed_depth = 8;

// Loops that widen a `b` of 16-bit floats in registers. `a` and `out` are float32. The kernels are
// listed by the rows of `a` less one.
struct StreamedKernels {
  // out += a b, for a `b` whose rows are contiguous. `columns` is a whole number of vectors. The
  // next call reads the `b` that is one batch stride on.
  using AlongRows = void (*)(const Operands&, int64_t columns);
  // out = a b, for a `b` whose columns are contiguous and hold at least a vector.
  using AlongColumns = void (*)(const Operands&, int64_t columns);
  AlongRows along_rows[max_streamed_rows];
  AlongColumns along_columns[max_streamed_rows];
};

}  // namespace argand::cpu
