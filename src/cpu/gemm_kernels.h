// The loops of the matrix product that each instruction set supplies. The code that drives them
// knows no element type, so every stride here counts bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "argand/dtype.h"
#include "cpu/isa.h"

namespace argand::cpu {

struct Extent {
  int64_t count, rows, columns;
};

// A batch of matrices in memory.
template <class Byte> struct Matrices {
  Byte* data;
  int64_t batch, row, column;

  Matrices at(int64_t n, int64_t i, int64_t j) const {
    return {data + n * batch + i * row + j * column, batch, row, column};
  }
  Matrices transposed() const { return {data, batch, column, row}; }
  Matrices<const Byte> as_source() const { return {data, batch, row, column}; }
};
using Source = Matrices<const std::byte>;
using Target = Matrices<std::byte>;

// Memory that later work will need. Before each tile, `lines_a_tile` more cache lines of each
// stream are requested, so that the misses overlap the arithmetic.
struct ReadAhead {
  const std::byte* streams[3];
  int64_t lines_a_tile[3];
};

inline constexpr int64_t cache_line = 64;

// out = a b, or out += a b, on elements of the compute dtype.
struct Operands {
  Source a, b;
  Target out;
  int64_t depth;
  bool conjugate_a, conjugate_b, accumulate;
  ReadAhead* ahead = nullptr;
};

// One loop over tiles: how many, and how far each operand moves from one to the next.
struct TileWalk {
  int64_t count, a, b, out;
};

// A tile is a few rows by a few vectors of the output, summed in registers. `a` may have any
// strides; the rows of `b` and `out` are contiguous. The last vector starts `last_vector` bytes
// into the row and may overlap the one before, which fits any width without masks.
using TileKernel = void (*)(const Operands&, int64_t last_vector, TileWalk outer, TileWalk inner);

// Sums along the depth, which is contiguous in both operands and fills at least one register.
using DotKernel = void (*)(const Operands&, Extent);

inline constexpr int vector_size_count = 5;  // 4, 8, 16, 32 and 64 bytes
inline constexpr int max_tile_vectors = 4;
inline constexpr int max_tile_rows = 8;

struct TileFamily {
  int max_rows;
  TileKernel with_rows[max_tile_rows];  // by rows - 1
};

struct ProductKernels {
  int register_bytes;
  int panel_vectors;  // the width of the fastest tile; one more is the widest
  TileFamily tiles[vector_size_count][max_tile_vectors];  // by log2(bytes / 4) and vectors - 1
  DotKernel dots;
};

// Each writes matrices whose rows are contiguous.
using MoveKernel = void (*)(const Source&, const Target&, Extent);

struct MoveKernels {
  MoveKernel copy;    // from any strides
  MoveKernel widen;   // from contiguous rows to the compute dtype; null if that is the dtype
  MoveKernel narrow;  // and back
};
ARGAND_PER_ISA(MoveKernels move_kernels(DType dtype))

}  // namespace argand::cpu
