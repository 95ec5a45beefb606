// The SIMD loops that move batches of matrices in memory. Every stride counts bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "argand/dtype.h"
#include "cpu/isa.h"

namespace argand::cpu {

inline constexpr int64_t cache_line = 64;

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

// Each writes matrices whose rows are contiguous.
using MoveKernel = void (*)(const Source&, const Target&, Extent);

struct MoveKernels {
  MoveKernel copy;    // from any strides
  MoveKernel widen;   // from contiguous rows to the compute dtype; null if that is the dtype
  MoveKernel narrow;  // and back
};
ARGAND_PER_ISA(MoveKernels move_kernels(DType dtype))
ARGAND_PER_ISA(MoveKernel copy_kernel(int64_t itemsize))
// Copies rows of at least a cache line, counted in bytes, with writes that bypass the caches.
ARGAND_PER_ISA(void stream_rows(const Source& from, const Target& to, Extent bytes))

}  // namespace argand::cpu
