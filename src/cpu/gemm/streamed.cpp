// The strategy for a few rows times a large matrix of narrow floats, as in decoding. Reading that
// matrix is all of the time, so it goes straight from memory to registers.
#include <cstring>

#include "argand/settings.h"
#include "core/parallel.h"
#include "cpu/copy.h"
#include "cpu/gemm/product.h"
#include "cpu/loops.h"

namespace argand::cpu {

ARGAND_PER_ISA(const StreamedKernels& streamed_kernels(DType dtype))

namespace {

// Computes some columns of one product, into a buffer of its own.
class ColumnStreamer {
 public:
  explicit ColumnStreamer(const Product& product)
      : product_(product),
        kernels_(ARGAND_ACTIVE(streamed_kernels)(product.b_dtype)),
        lanes_(ARGAND_ACTIVE(lane_count)()),
        stager_(product.a_dtype) {}

  void multiply(int64_t n, int64_t first, int64_t columns) {
    const int64_t rows = product_.rows;
    if (std::exchange(staged_, n) != n)
      a_ = stager_.stage(product_.a.at(n, 0, 0), staged_a_, {1, rows, product_.depth});
    // The spare vector is for a tail.
    const Target sums = sums_.dense({1, rows, columns + lanes_}, sizeof(float));
    const Source b = product_.b.at(n, 0, first);
    if (b.column == product_.b_size()) {
      along_rows(b, sums, columns);
    } else {
      along_columns(b, sums, columns);
    }
    const Target out = product_.out.at(n, 0, first);
    copy_block(out.data, {out.row, out.column}, sums.data, {sums.row, sums.column}, rows, columns,
               sizeof(float));
  }

 private:
  // Calls visit(first row, rows - 1) on groups of rows whose sums fit the registers.
  template <class Visit> void for_each_group(const Visit& visit) const {
    const auto groups = EvenSplit::at_most(product_.rows, max_streamed_rows);
    for (int64_t group = 0; group < groups.count; ++group)
      visit(groups.start(group), groups.size(group) - 1);
  }

  void along_rows(Source b, Target sums, int64_t columns) const {
    // A tail is one more vector, which overlaps the last and has the spare sums.
    const int64_t whole = columns / lanes_ * lanes_, tail = columns - lanes_;
    std::memset(sums.data, 0, sums.batch);
    const auto add_rows = [&](int64_t k, int64_t count, int64_t apart) {
      for_each_group([&](int64_t row, int64_t kernel) {
        Operands operands{
            a_.at(0, row, k), b.at(0, k, 0), sums.at(0, row, 0), count, false, false, true};
        operands.a.column *= apart;
        operands.b.batch = b.row;
        operands.b.row *= apart;
        kernels_.along_rows[kernel](operands, whole);
        operands.b.data += tail * b.column;
        operands.out.data += columns * sums.column;
        if (whole < columns) kernels_.along_rows[kernel](operands, lanes_);
      });
    };
    // Rows that pass together lie far apart, so that each continues one run through memory.
    const int64_t apart = product_.depth / streamed_depth;
    for (int64_t k = 0; k < apart; ++k) add_rows(k, streamed_depth, apart);
    add_rows(apart * streamed_depth, product_.depth % streamed_depth, 1);
    for (int64_t row = 0; whole < columns && row < product_.rows; ++row)
      std::memcpy(sums.at(0, row, tail).data, sums.at(0, row, columns).data,
                  lanes_ * sizeof(float));
  }

  void along_columns(Source b, Target sums, int64_t columns) const {
    // A later group of rows finds these columns in a near cache.
    const int64_t together = product_.rows > max_streamed_rows ? 32 : columns;
    for (int64_t j = 0; j < columns; j += together) {
      for_each_group([&](int64_t row, int64_t kernel) {
        kernels_.along_columns[kernel]({a_.at(0, row, 0), b.at(0, 0, j), sums.at(0, row, j),
                                        product_.depth, false, false, false},
                                       std::min(together, columns - j));
      });
    }
  }

  const Product& product_;
  const StreamedKernels& kernels_;
  int64_t lanes_;
  Stager stager_;
  Buffer staged_a_, sums_;
  // The product whose `a` is in staged_a_.
  int64_t staged_ = -1;
  Source a_{};
};

}  // namespace

bool streams_narrow_b(const Product& product) {
  constexpr int64_t shortest = 64;
  return product.widens_b() && is_floating_point(product.b_dtype) &&
         product.rows <= 2 * max_streamed_rows &&
         std::min(product.depth, product.columns) >= shortest &&
         (product.b.column == product.b_size() || product.b.row == product.b_size());
}

void multiply_streamed(const Product& product) {
  // Long runs of each row of b read fastest, as long as their sums stay in the first-level cache.
  // Where the columns are cut changes no result.
  constexpr int64_t unit = 32, most_sums = 4096;
  const int64_t units = product.columns / unit, threads = get_num_threads();
  int64_t pieces = divide_up(units, most_sums / unit / product.rows);
  if (tasks_per_grain(product, {1, product.rows, product.columns / threads}) == 1)
    pieces = std::min(units, round_up(pieces, threads));
  const EvenSplit split(units, pieces);
  const int64_t grain = tasks_per_grain(product, {1, product.rows, split.shorter * unit});
  detail::parallel_for(product.batch * pieces, grain, [&](int64_t begin, int64_t end) {
    ColumnStreamer streamer(product);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t piece = task % pieces, first = split.start(piece) * unit;
      streamer.multiply(task / pieces, first,
                        piece + 1 == pieces ? product.columns - first : split.size(piece) * unit);
    }
  });
}

}  // namespace argand::cpu
