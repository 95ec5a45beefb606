// Matrix products for what the vendor's BLAS lacks or does slowly: integers, float8, and stacks
// of tiny matrices. Elements are T, and sums are kept in V.
#pragma once

#include "gpu/kernels/elements.h"
#include "gpu/kernels/walk.h"
#include "math/arithmetic.h"

namespace argand::gpu::kernels {

template <class V> ARGAND_INLINE V multiply_add(V a, V b, V sum) {
  using math::fma;
  if constexpr (is_complex<V>) {
    return {fma(-a.im, b.im, fma(a.re, b.re, sum.re)), fma(a.im, b.re, fma(a.re, b.im, sum.im))};
  } else if constexpr (math::Real<V>) {
    return fma(a, b, sum);
  } else {
    return math::add(math::multiply(a, b), sum);
  }
}

// One side of a product. `across` steps over x's rows or y's columns. Strides are in bytes.
template <class T, class V> struct Factor {
  const char* data;
  i64 across, along, conjugated;

  ARGAND_INLINE V read(i64 offset) const {
    const V value = cast<V>(*reinterpret_cast<const T*>(data + offset));
    return conjugated ? math::conj(value) : value;
  }
};

// A thread computes one element, so a block takes many matrices. The streams are x and y.
template <class T, class V, class Out, class Steps> struct TinyProduct {
  Steps steps;
  Factor<T, V> x, y;
  i64 depth;
  Out* out;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= steps.count) return;
    typename Steps::Index at[2] = {};
    steps.advance(typename Steps::Index(number), at);
    V sum = {};
    for (int k = 0; k < int(depth); ++k)
      sum = multiply_add(x.read(at[0] + k * x.along), y.read(at[1] + k * y.along), sum);
    out[number] = cast<Out>(sum);
  }
};

// A block computes one tile of one matrix from panels in shared memory, and a thread a square of
// its elements. `batch` walks the stacks of x and y.
template <class T, class V, class Out, class Batch> struct TiledProduct {
  static constexpr int side = 16, square = product_tile / side;
  static constexpr int panel_depth = 16;
  // Sums restart after this many terms, so that their error grows slowly with the depth.
  static constexpr int block_depth = 256;
  static_assert(side * side == block_threads);
  // One spare column keeps the threads that fill a column off a single memory bank.
  using Panel = V[panel_depth][product_tile + 1];

  Batch batch;
  Factor<T, V> x, y;
  i64 rows, columns, depth;
  Out* out;

  // Neighbouring threads read along whichever axis is the denser. Beyond the edges it holds zeros.
  ARGAND_INLINE void fill(Panel& panel, const Factor<T, V>& from, i64 origin, i64 lines_left,
                          i64 first) const {
    const bool deep = math::abs(from.along) < math::abs(from.across);
    ARGAND_ROLLED
    for (int i = thread_in_block(); i < panel_depth * product_tile; i += block_threads) {
      const int k = deep ? i % panel_depth : i / product_tile;
      const int line = deep ? i / panel_depth : i % product_tile;
      panel[k][line] = line < lines_left && first + k < depth
                           ? from.read(origin + line * from.across + (first + k) * from.along)
                           : V{};
    }
  }

  ARGAND_INLINE void run(i64 block) const {
    const i64 tiles_across = (columns + product_tile - 1) / product_tile;
    const i64 tiles = (rows + product_tile - 1) / product_tile * tiles_across;
    const i64 matrix = block / tiles;
    const i64 top = block % tiles / tiles_across * product_tile;
    const i64 left = block % tiles_across * product_tile;
    typename Batch::Index at[2] = {};
    batch.advance(typename Batch::Index(matrix), at);
    const int row = thread_in_block() / side, column = thread_in_block() % side;

    __shared__ Panel x_panel, y_panel;
    V totals[square * square] = {}, sums[square * square] = {};
    for (i64 first = 0; first < depth; first += panel_depth) {
      fill(x_panel, x, at[0] + top * x.across, rows - top, first);
      fill(y_panel, y, at[1] + left * y.across, columns - left, first);
      __syncthreads();
      const bool has_work = top + row < rows && left + column < columns;
      const int terms = has_work ? int(math::smaller(depth - first, i64(panel_depth))) : 0;
      ARGAND_ROLLED
      for (int k = 0; k < terms; ++k) {
        ARGAND_UNROLL
        for (int i = 0; i < square * square; ++i) {
          sums[i] = multiply_add(x_panel[k][row + i / square * side],
                                 y_panel[k][column + i % square * side], sums[i]);
        }
      }
      __syncthreads();
      if ((first + panel_depth) % block_depth != 0 && first + panel_depth < depth) continue;
      ARGAND_UNROLL
      for (int i = 0; i < square * square; ++i) {
        totals[i] = math::add(totals[i], sums[i]);
        sums[i] = {};
      }
    }
    ARGAND_UNROLL
    for (int i = 0; i < square * square; ++i) {
      const i64 r = top + row + i / square * side, c = left + column + i % square * side;
      if (r < rows && c < columns) out[(matrix * rows + r) * columns + c] = cast<Out>(totals[i]);
    }
  }
};

// Makes the real matrices by which x, seen as real with its parts side by side, gives the parts of
// a complex product. Each element of y becomes a 2 × 2 square. The streams are y and the result.
template <class Steps> struct RealForm {
  Steps steps;
  i64 row_bytes, conjugates_x, conjugates_y;
  const char* y;
  char* out;

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= steps.count) return;
    typename Steps::Index at[2] = {};
    steps.advance(typename Steps::Index(number), at);
    constexpr u16 sign = 0x8000;
    const Complex<u16> given = *reinterpret_cast<const Complex<u16>*>(y + at[0]);
    const u16 im = given.im ^ (conjugates_y ? sign : 0), flip = conjugates_x ? sign : 0;
    using Pair = Packet<u16, 2>;
    *reinterpret_cast<Pair*>(out + at[1]) = {given.re, im};
    *reinterpret_cast<Pair*>(out + at[1] + row_bytes) = {u16(im ^ sign ^ flip),
                                                         u16(given.re ^ flip)};
  }
};

}  // namespace argand::gpu::kernels
