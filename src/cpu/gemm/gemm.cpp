// Chooses how to compute a matrix product. The strategy depends on the problem alone, never on
// the number of threads.
#include "cpu/gemm/gemm.h"

#include <cstring>

#include "core/parallel.h"
#include "cpu/gemm/product.h"

namespace argand::cpu {
namespace {

// Depths over four times this are cut into slices of this length, whose products add up pairwise.
constexpr int64_t slice_depth = 4096;

void multiply(Product product);

// An axis of length 1 may come with any stride; this makes it look contiguous.
Source with_plain_strides(Source matrices, int64_t rows, int64_t columns, int64_t size) {
  if (columns == 1) matrices.column = size;
  if (rows == 1) matrices.row = size;
  return matrices;
}

// Whether a is best read along its rows, and b has too few columns to fill a tile.
bool suits_dots(const Product& product) {
  const int64_t size = product.wide_size();
  const int64_t vector = product_kernels_for(product.a_dtype).register_bytes;
  const int64_t stored = product.a_size();
  const bool along_rows =
      product.a.column == stored || product.a.row != stored || product.rows == 1;
  const bool few_columns = product.columns * size < vector && product.columns <= 4;
  return along_rows && few_columns && product.depth * size >= 2 * vector * product.columns;
}

// The same for the transposed product, where dots also spare the transposing of b.
bool suits_transposed_dots(const Product& product) {
  const int64_t vector = product_kernels_for(product.a_dtype).register_bytes;
  const int64_t stored = product.b_size();
  return product.b.row == stored && product.b.column != stored && product.rows <= 4 &&
         product.depth * product.wide_size() >= 4 * vector * product.rows;
}

// Writes a contiguous run of sums of the compute dtype to the output.
void write_sums(const Product& product, Target sums, Target out, int64_t count) {
  if (product.narrows()) {
    Stager(product.out_dtype).narrow(sums.as_source(), out, {1, 1, count});
  } else {
    std::memcpy(out.data, sums.data, count * product.wide_size());
  }
}

// For the strategies that write sums of the compute dtype, with any strides.
void multiply_by(void (*strategy)(const Product&), const Product& product, bool transpose) {
  Buffer sums;
  Product wide = product;
  wide.out_dtype = product.wide_dtype();
  if (product.narrows())
    wide.out = sums.dense({product.batch, product.rows, product.columns}, product.wide_size());
  strategy(transpose ? wide.transposed() : wide);
  if (product.narrows())
    write_sums(product, wide.out, product.out, product.batch * product.rows * product.columns);
}

// For few columns when the columns of a are contiguous: the transposed product streams through a.
void multiply_transposed(const Product& product) {
  Buffer buffer;
  Product flipped = product.transposed();
  flipped.out =
      buffer.dense({product.batch, product.columns, product.rows}, itemsize(product.out_dtype));
  multiply_blocked(flipped);
  Stager(product.out_dtype)
      .copy(flipped.out.transposed().as_source(), product.out,
            {product.batch, product.rows, product.columns});
}

// Adds `count` runs of `length` numbers into the first.
template <class T> void add_pairwise(T* runs, int64_t count, int64_t length) {
  while (count > 1) {
    const int64_t kept = (count + 1) / 2;
    for (int64_t i = 0; i < (count - kept) * length; ++i) runs[i] += runs[kept * length + i];
    count = kept;
  }
}

// Keeps the error of a very long sum small, and gives threads work when the output is small.
void multiply_in_slices(const Product& product) {
  const int64_t whole = product.depth / slice_depth, rest = product.depth % slice_depth;
  const int64_t slices = whole + (rest > 0 ? 1 : 0), elements = product.rows * product.columns;
  const DType wide = product.wide_dtype();
  const int64_t grain = tasks_per_grain(product, {1, product.rows, product.columns});
  // Threads share out the batch or the slices, whichever are more.
  const int64_t batch_grain = product.batch > slices ? grain : product.batch;
  detail::parallel_for(product.batch, batch_grain, [&](int64_t begin, int64_t end) {
    Buffer buffer;
    const Target sums = buffer.dense({slices, product.rows, product.columns}, itemsize(wide));
    for (int64_t n = begin; n < end; ++n) {
      const auto multiply_slices = [&](int64_t first, int64_t count, int64_t depth) {
        Source a = product.a.at(n, 0, first * slice_depth);
        Source b = product.b.at(n, first * slice_depth, 0);
        a.batch = slice_depth * a.column;
        b.batch = slice_depth * b.row;
        multiply({product.a_dtype, product.b_dtype, wide, count, product.rows, product.columns,
                  depth, a, b, sums.at(first, 0, 0), product.conjugate_a, product.conjugate_b});
      };
      multiply_slices(0, whole, slice_depth);
      if (rest > 0) multiply_slices(whole, 1, rest);
      if (const int64_t length = elements * (is_complex(wide) ? 2 : 1);
          detail::real_dtype(wide) == DType::float32) {
        add_pairwise(reinterpret_cast<float*>(sums.data), slices, length);
      } else {
        add_pairwise(reinterpret_cast<double*>(sums.data), slices, length);
      }
      write_sums(product, sums, product.out.at(n, 0, 0), elements);
    }
  });
}

void multiply(Product product) {
  // One b for the whole batch makes one tall product.
  if (product.b.batch == 0 &&
      (product.rows == 1 || product.a.batch == product.rows * product.a.row)) {
    if (product.rows == 1) product.a.row = product.a.batch;
    product.rows *= std::exchange(product.batch, 1);
  }
  product.a = with_plain_strides(product.a, product.rows, product.depth, product.a_size());
  product.b = with_plain_strides(product.b, product.depth, product.columns, product.b_size());

  // The slices' sums take no more memory than a quarter of the operands' elements would.
  if (is_inexact(product.a_dtype) && product.depth > 4 * slice_depth &&
      std::min(product.rows, product.columns) <= slice_depth / 4)
    return multiply_in_slices(product);
  if (streams_narrow_b(product)) return multiply_by(multiply_streamed, product, false);
  if (streams_narrow_b(product.transposed())) return multiply_by(multiply_streamed, product, true);
  if (suits_dots(product)) return multiply_by(multiply_by_dots, product, false);
  if (suits_transposed_dots(product)) return multiply_by(multiply_by_dots, product, true);
  // A column of results is as contiguous as a row, and a row fills registers.
  if (product.columns == 1 && product.a.row == product.a_size()) {
    product = product.transposed();
    product.out.column = itemsize(product.out_dtype);
  }
  if (is_small(product)) return multiply_small(product);
  if (product.a.row == product.a_size() && product.columns <= max_tile_rows &&
      std::min(product.rows, product.depth) >= 64)
    return multiply_transposed(product);
  multiply_blocked(product);
}

Source in_bytes(const MatrixBatch& matrices, int64_t size) {
  return {static_cast<const std::byte*>(matrices.data), matrices.batch_stride * size,
          matrices.row_stride * size, matrices.column_stride * size};
}

}  // namespace

void gemm(const GemmProblem& problem) {
  const int64_t out_size = itemsize(problem.out_dtype);
  const Extent extent{problem.batch, problem.rows, problem.columns};
  const int64_t elements = extent.count * extent.rows * extent.columns;
  if (elements == 0) return;
  if (problem.depth == 0) {
    std::memset(problem.out, 0, elements * out_size);
    return;
  }
  multiply({problem.dtype, problem.b_dtype, problem.out_dtype, problem.batch, problem.rows,
            problem.columns, problem.depth, in_bytes(problem.a, itemsize(problem.dtype)),
            in_bytes(problem.b, itemsize(problem.b_dtype)),
            dense_matrices(static_cast<std::byte*>(problem.out), extent, out_size),
            problem.a.conjugate, problem.b.conjugate});
}

}  // namespace argand::cpu
