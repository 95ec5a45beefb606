// Copies that the pointwise kernel would make slowly: of many tensors, and across a transposition.
#pragma once

#include "gpu/kernels/elements.h"
#include "gpu/kernels/walk.h"

namespace argand::gpu::kernels {

// Puts matrices side by side, with a thread for each unit of the result. Strides are in bytes.
template <class Unit, int Capacity> struct Join {
  struct Piece {
    const char* data;
    i64 row_stride;
    // The column after its last.
    i32 end, step;
  };

  i64 count, pieces_used, columns, out_row_stride;
  char* out;
  Piece pieces[Capacity];

  ARGAND_INLINE void run(i64 block) const {
    const i64 number = thread_number(block);
    if (number >= count) return;
    const i64 row = number / columns;
    const i32 column = i32(number - row * columns);
    int low = 0;
    for (int high = int(pieces_used) - 1; low < high;) {
      const int middle = (low + high) / 2;
      pieces[middle].end <= column ? low = middle + 1 : high = middle;
    }
    const Piece& piece = pieces[low];
    const i64 own = column - (low > 0 ? pieces[low - 1].end : 0);
    reinterpret_cast<Unit*>(out + row * out_row_stride)[column] =
        *reinterpret_cast<const Unit*>(piece.data + row * piece.row_stride + own * piece.step);
  }
};

// The input is dense along the rows' axis, and the result along the columns'. A tile passes through
// shared memory, so that neighbouring threads read neighbours, and also write them.
template <class T, class Batch> struct Transpose {
  // Its streams are the input and the result.
  Batch batch;
  i64 rows, columns, in_column_stride, out_row_stride;
  const char* in;
  char* out;

  ARGAND_INLINE void run(i64 block) const {
    constexpr int tile = transpose_tile;
    const i64 across = (columns + tile - 1) / tile, tiles = (rows + tile - 1) / tile * across;
    const i64 top = block % tiles / across * tile, left = block % across * tile;
    typename Batch::Index at[2] = {};
    batch.advance(typename Batch::Index(block / tiles), at);
    // One spare column keeps the threads that read a column off a single memory bank.
    __shared__ T held[tile][tile + 1];
    const int near = thread_in_block() % tile;
    for (int far = thread_in_block() / tile; far < tile; far += block_threads / tile) {
      if (top + near < rows && left + far < columns)
        held[far][near] =
            reinterpret_cast<const T*>(in + at[0] + (left + far) * in_column_stride)[top + near];
    }
    __syncthreads();
    for (int far = thread_in_block() / tile; far < tile; far += block_threads / tile) {
      if (top + far < rows && left + near < columns)
        reinterpret_cast<T*>(out + at[1] + (top + far) * out_row_stride)[left + near] =
            held[near][far];
    }
  }
};

}  // namespace argand::gpu::kernels
