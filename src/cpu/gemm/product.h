// What the strategies for a matrix product share: its description in bytes, and the staging of
// its operands in working memory.
#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "core/allocator.h"
#include "core/dtype_traits.h"
#include "cpu/gemm/kernels.h"

namespace argand::cpu {

struct Product {
  // All three compute in the same dtype.
  DType a_dtype, b_dtype, out_dtype;
  int64_t batch, rows, columns, depth;
  Source a, b;
  Target out;
  bool conjugate_a, conjugate_b;

  DType wide_dtype() const { return detail::compute_dtype(a_dtype); }
  int64_t wide_size() const { return itemsize(wide_dtype()); }
  int64_t a_size() const { return itemsize(a_dtype); }
  int64_t b_size() const { return itemsize(b_dtype); }
  bool widens_a() const { return a_size() != wide_size(); }
  bool widens_b() const { return b_size() != wide_size(); }
  bool narrows() const { return itemsize(out_dtype) != wide_size(); }

  // The same numbers, as the transpose of b times the transpose of a.
  Product transposed() const {
    return {b_dtype,        a_dtype,        out_dtype,        batch,       columns,    rows, depth,
            b.transposed(), a.transposed(), out.transposed(), conjugate_b, conjugate_a};
  }
};

// Many products, each of which fits the first-level cache: a run of them a kernel call.
bool is_small(const Product& product);
void multiply_small(const Product& product);
// Products of any size, in blocks that fit the caches.
void multiply_blocked(const Product& product);
// Products with few columns, as dot products. `out` is of the compute dtype, with any strides.
void multiply_by_dots(const Product& product);
// A few rows times a large b of narrow floats, which is read once and widened in registers. `out`
// is of the compute dtype, with any strides.
bool streams_narrow_b(const Product& product);
void multiply_streamed(const Product& product);

const ProductKernels& product_kernels_for(DType dtype);
// The tiles that take pairs of bfloat16 terms, or null if they do not suit.
const ProductKernels* paired_kernels_for(const Product& product);

inline int64_t divide_up(int64_t n, int64_t divisor) { return (n + divisor - 1) / divisor; }
inline int64_t round_up(int64_t n, int64_t step) { return divide_up(n, step) * step; }

// How many tasks of this cost make up a share of work that is worth a thread.
int64_t tasks_per_grain(const Product& product, Extent task);

// [0, length) cut into `count` pieces, of which the first `longer` have one more than `shorter`.
struct EvenSplit {
  int64_t count, shorter, longer;

  EvenSplit(int64_t length, int64_t pieces)
      : count(pieces), shorter(length / pieces), longer(length % pieces) {}
  static EvenSplit at_most(int64_t length, int64_t limit) {
    return {length, divide_up(length, limit)};
  }
  int64_t start(int64_t piece) const { return piece * shorter + std::min(piece, longer); }
  int64_t size(int64_t piece) const { return shorter + (piece < longer ? 1 : 0); }
};

inline Target dense_matrices(std::byte* data, Extent extent, int64_t size) {
  return {data, extent.rows * extent.columns * size, extent.columns * size, size};
}

// Working memory that grows on demand, and loses its contents when it does.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() { release(); }

  std::byte* reserve(int64_t bytes);
  Target dense(Extent extent, int64_t size) {
    return dense_matrices(reserve(extent.count * extent.rows * extent.columns * size), extent,
                          size);
  }

 private:
  void release() noexcept;

  void* block_ = nullptr;
  int64_t bytes_ = 0;
};

// `lines` by `depth` terms, as pairs along the depth. Nothing if they must be taken one by one.
std::optional<Source> pair_terms(Source from, int64_t lines, int64_t depth, Buffer& buffer);

// Converts between matrices of one dtype and row-major ones of its compute dtype. One a thread.
class Stager {
 public:
  explicit Stager(DType dtype);

  int64_t stored_size() const { return size_; }
  bool widens() const { return size_ != wide_size_; }

  // `from` may have any strides.
  void stage(Source from, Target to, Extent extent);
  // The same into `buffer`, with no gaps. A broadcast batch is staged once.
  Source stage(Source from, Buffer& buffer, Extent extent);
  // Copies from any strides, without widening.
  void copy(Source from, Target to, Extent extent) const { stored_.copy(from, to, extent); }
  // Rounds results to the dtype, which is not a compute dtype.
  void narrow(Source from, Target to, Extent extent) const;

 private:
  MoveKernels stored_, wide_;
  int64_t size_, wide_size_;
  Buffer gathered_, widened_;
};

}  // namespace argand::cpu
