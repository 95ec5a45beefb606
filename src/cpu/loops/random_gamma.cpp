// Gamma samples, and Dirichlet samples as gamma samples divided by their sum.
#include "core/allocator.h"
#include "core/parallel.h"
#include "cpu/loops/gamma_block.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

using math::sampling::apply_boost;

constexpr int64_t blocks_a_grain = 8;

// Reads concentrations in order from any element on, round and round.
template <class T> struct Cycle {
  const T* values;
  int64_t period;

  void copy(int64_t first, int64_t count, T* to) const {
    for (int64_t i = 0, at = first % period; i < count; ++i, at = at + 1 == period ? 0 : at + 1)
      to[i] = values[at];
  }
};

template <class Out, class T>
void fill_gamma_as(RandomStream stream, Cycle<T> concentration, Out* out, int64_t count) {
  detail::parallel_for(count, blocks_a_grain * random_block, [&](int64_t begin, int64_t end) {
    GammaBlock<T> gamma;
    alignas(64) T samples[random_block], boosts[random_block];
    for (int64_t first = begin; first < end; first += random_block) {
      const int64_t length = block_length(first, end);
      if (first == begin || random_block % concentration.period != 0) {
        concentration.copy(first, length, gamma.concentrations());
        gamma.prepare(length);
      }
      gamma.draw(stream, first, length, samples);
      if (gamma.boosted()) {
        gamma.draw_boosts(stream, first, length, boosts);
        for (int64_t i = 0; i < length; i += lanes)
          store(samples + i, apply_boost(load(samples + i), load(boosts + i)));
      }
      write_rounded(samples, length, out + first);
    }
  });
}

// Dirichlet rows are worked on as tables of this many columns, whatever the width of a vector, so
// that every instruction set adds in the same order. Short rows are one column each, and all the
// arithmetic runs down the table; a long row fills a table, whose columns are combined at the end.
constexpr int table_width = 16;

template <class T> class Table {
 public:
  Table(T* samples, T* boosts, int64_t lines, bool is_one_row)
      : samples_(samples), boosts_(boosts), lines_(lines), is_one_row_(is_one_row) {}

  // Only the ratios in a row matter, so its largest boost becomes 1 and its sum cannot underflow.
  void apply_boosts() {
    T peaks[table_width];
    for (int column = 0; column < table_width; column += lanes) {
      V peak = load(boosts_ + column);
      for (int64_t line = 1; line < lines_; ++line)
        peak = larger(peak, load(boosts_ + line * table_width + column));
      store(peaks + column, peak);
    }
    combine_columns(peaks, [](T a, T b) { return a > b ? a : b; });
    update([&](V sample, int64_t at, int column) __attribute__((always_inline)) {
      return apply_boost(sample, load(boosts_ + at) - load(peaks + column));
    });
  }

  // With `rounds_again`, leaves floats that round to a 16-bit type as the exact quotients would.
  void normalise(bool rounds_again) {
    double sums[table_width];
    if (!sum_rows(sums)) {
      shrink_rows_that_overflow(sums);
      sum_rows(sums);
    }
    if constexpr (sizeof(T) == 8) {
      update([&](V sample, int64_t, int column) { return sample / load(sums + column); });
    } else {
      for (int column = 0; column < table_width; column += lanes)
        store(sums + column, Vec<double>(1) / load(sums + column));
      update([&](V sample, int64_t, int column) __attribute__((always_inline)) {
        const Vec<double> share = convert<double>(sample) * load(sums + column);
        return rounds_again ? math::narrow_to_odd(share) : convert<float>(share);
      });
    }
  }

 private:
  using V = Vec<T>;

  template <class Function> ARGAND_PRIMITIVE void update(Function function) {
    for (int64_t line = 0; line < lines_; ++line) {
      for (int column = 0; column < table_width; column += lanes) {
        const int64_t at = line * table_width + column;
        store(samples_ + at, function(load(samples_ + at), at, column));
      }
    }
  }

  // Where the table is one row, gives every column the result for the whole of it.
  template <class U, class Combine> void combine_columns(U* columns, Combine combine) const {
    if (!is_one_row_) return;
    for (int half = table_width / 2; half > 0; half /= 2) {
      for (int i = 0; i < half; ++i) columns[i] = combine(columns[i], columns[i + half]);
    }
    for (int i = 1; i < table_width; ++i) columns[i] = columns[0];
  }

  // Adds lines [first, first + count) pairwise, down to short runs.
  void sum_lines(int64_t first, int64_t count, double* sums) const {
    if (count > 8) {
      double rest[table_width];
      sum_lines(first, count / 2, sums);
      sum_lines(first + count / 2, count - count / 2, rest);
      for (int column = 0; column < table_width; column += lanes)
        store(sums + column, load(sums + column) + load(rest + column));
      return;
    }
    for (int column = 0; column < table_width; column += lanes) {
      Vec<double> sum(0);
      for (int64_t line = first; line < first + count; ++line)
        sum += convert<double>(load(samples_ + line * table_width + column));
      store(sums + column, sum);
    }
  }

  // Returns whether every sum is finite.
  bool sum_rows(double* sums) const {
    sum_lines(0, lines_, sums);
    combine_columns(sums, [](double a, double b) { return a + b; });
    bool finite = true;
    for (int column = 0; column < table_width; column += lanes)
      finite &= all(math::isfinite(load(sums + column)));
    return finite;
  }

  ARGAND_RARE void shrink_rows_that_overflow(const double* sums) {
    update([&](V sample, int64_t, int column) {
      return select(math::isfinite(load(sums + column)), sample, sample * T{0x1p-64});
    });
  }

  T *samples_, *boosts_;
  int64_t lines_;
  bool is_one_row_;
};

// Draws rows in runs: as many tables as fit a block, or one table that spans several blocks.
template <class T> class DirichletSampler {
 public:
  DirichletSampler(RandomStream stream, Cycle<T> concentration, int64_t classes)
      : stream_(stream),
        concentration_(concentration),
        classes_(classes),
        long_rows_(classes * table_width > random_block),
        table_rows_(long_rows_ ? 1 : table_width),
        table_size_(long_rows_ ? divide_up(classes, table_width) * table_width
                               : classes * table_width),
        run_rows_(table_rows_ * (table_size_ < random_block ? random_block / table_size_ : 1)),
        run_blocks_(divide_up(table_size_, random_block)) {}

  template <class Out> void fill(Out* out, int64_t rows) const {
    const int64_t grain = divide_up(blocks_a_grain, run_blocks_) * run_rows_;
    detail::parallel_for(rows, grain, [&](int64_t begin, int64_t end) {
      const detail::Scratch scratch(2 * run_blocks_ * random_block * sizeof(T));
      T* samples = scratch.as<T>();
      T* boosts = samples + run_blocks_ * random_block;
      GammaBlock<T> gamma;
      for (int64_t row = begin; row < end; row += run_rows_) {
        const int64_t count = end - row < run_rows_ ? end - row : run_rows_;
        const bool prepared = row != begin && run_rows_ * classes_ % concentration_.period == 0;
        draw_run(gamma, prepared, row, count, !detail::is_compute_type<Out>, samples, boosts);
        Out* to = out + row * classes_;
        if (long_rows_) {
          for (int64_t i = 0; i < count; ++i)
            write_rounded(samples + i * table_size_, classes_, to + i * classes_);
        } else if constexpr (detail::is_compute_type<Out>) {
          columns_to_rows(samples, count, to);
        } else {
          columns_to_rows(samples, count, boosts);
          write_rounded(boosts, count * classes_, to);
        }
      }
    });
  }

 private:
  static int64_t divide_up(int64_t n, int64_t divisor) { return (n + divisor - 1) / divisor; }

  void draw_run(GammaBlock<T>& gamma, bool prepared, int64_t row, int64_t rows, bool rounds_again,
                T* samples, T* boosts) const {
    const int64_t tables = divide_up(rows, table_rows_), size = tables * table_size_;
    const int64_t first = row / run_rows_ * run_blocks_ * random_block;
    bool boosted = true;
    if (run_blocks_ == 1) {
      if (!prepared) prepare_tables(gamma, row, tables, boosts);
      gamma.draw(stream_, first, size, samples);
      boosted = gamma.boosted();
      if (boosted) gamma.draw_boosts(stream_, first, size, boosts);
    } else {
      draw_huge_row(row, first, samples, boosts);
    }
    for (int64_t at = 0; at < size; at += table_size_) {
      for (int64_t i = at + classes_; long_rows_ && i < at + table_size_; ++i) {
        samples[i] = 0;
        boosts[i] = -math::infinity<T>();
      }
      Table<T> table(samples + at, boosts + at, table_size_ / table_width, long_rows_);
      if (boosted) table.apply_boosts();
      table.normalise(rounds_again);
    }
  }

  // A long row's padding takes the concentrations that follow it; its samples are then dropped.
  void prepare_tables(GammaBlock<T>& gamma, int64_t row, int64_t tables, T* spare) const {
    for (int64_t table = 0; table < tables; ++table) {
      T* to = gamma.concentrations() + table * table_size_;
      concentration_.copy((row + table * table_rows_) * classes_, table_size_,
                          long_rows_ ? to : spare);
      for (int64_t line = 0; !long_rows_ && line < classes_; ++line) {
        ARGAND_UNROLL
        for (int column = 0; column < table_width; ++column)
          to[line * table_width + column] = spare[column * classes_ + line];
      }
    }
    gamma.prepare(tables * table_size_);
  }

  // Threads share the blocks of a row when there are too few rows to share.
  void draw_huge_row(int64_t row, int64_t first, T* samples, T* boosts) const {
    detail::parallel_for(classes_, blocks_a_grain * random_block, [&](int64_t begin, int64_t end) {
      GammaBlock<T> gamma;
      for (int64_t at = begin; at < end; at += random_block) {
        const int64_t length = block_length(at, end);
        concentration_.copy(row * classes_ + at, length, gamma.concentrations());
        gamma.prepare(length);
        gamma.draw(stream_, first + at, length, samples + at);
        if (gamma.boosted()) {
          gamma.draw_boosts(stream_, first + at, length, boosts + at);
        } else {
          std::memset(boosts + at, 0, length * sizeof(T));
        }
      }
    });
  }

  void columns_to_rows(const T* tables, int64_t rows, T* out) const {
    const int64_t classes = classes_;
    for (int64_t row = 0; row < rows; ++row, out += classes) {
      const T* column = tables + row / table_width * table_size_ + row % table_width;
      _Pragma("GCC unroll 4") for (int64_t i = 0; i < classes; ++i) out[i] =
          column[i * table_width];
    }
  }

  RandomStream stream_;
  Cycle<T> concentration_;
  int64_t classes_;
  bool long_rows_;
  int64_t table_rows_, table_size_, run_rows_, run_blocks_;
};

}  // namespace

void fill_gamma(RandomStream stream, DType dtype, const void* concentration, int64_t period,
                void* out, int64_t count) {
  visit_real_parts(dtype, [&]<class Out>() {
    using T = detail::ComputeType<Out>;
    fill_gamma_as<Out, T>(stream, {static_cast<const T*>(concentration), period},
                          static_cast<Out*>(out), count);
  });
}

void fill_dirichlet(RandomStream stream, DType dtype, const void* concentration, int64_t period,
                    int64_t classes, void* out, int64_t count) {
  if (count == 0) return;
  visit_real_parts(dtype, [&]<class Out>() {
    using T = detail::ComputeType<Out>;
    DirichletSampler<T>(stream, {static_cast<const T*>(concentration), period}, classes)
        .fill(static_cast<Out*>(out), count / classes);
  });
}

}  // namespace argand::cpu::ARGAND_ISA
