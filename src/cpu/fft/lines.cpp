#include "cpu/fft/lines.h"

#include <algorithm>

#include "core/parallel.h"
#include "cpu/loops.h"

namespace argand::cpu {
namespace {

using detail::parallel_for;
using detail::Scratch;

constexpr int64_t points_a_piece = 1 << 14;

constexpr int64_t longest_read_ahead = 1 << 13;

template <class T> ColumnSteps<T> reading_ahead(ColumnSteps<T> steps, const void* memory) {
  steps.ahead = memory;
  return steps;
}

// Working memory, which for short transforms is on the stack.
template <class T> class LineMemory {
 public:
  explicit LineMemory(int64_t points) {
    if (points * sizeof(Complex<T>) > sizeof local_) heap_.emplace(points * sizeof(Complex<T>));
  }
  T* parts() { return heap_ ? heap_->as<T>() : local_; }
  Complex<T>* points() { return reinterpret_cast<Complex<T>*>(parts()); }

 private:
  alignas(64) T local_[20480 / sizeof(T)];
  std::optional<Scratch> heap_;
};

// Calls body(number, first, work) for each vector of columns, with working memory for one. The last
// may overlap the one before it, so those two stay on one thread.
template <class T, class Body>
void each_vector(int64_t columns, int64_t rows, int64_t width, const Body& body) {
  const int64_t whole = columns / width;
  parallel_for(whole, 1 + 2 * points_a_piece / (rows * width), [&](int64_t begin, int64_t end) {
    LineMemory<T> work(rows * width);
    for (int64_t i = begin; i < end; ++i) body(i, i * width, work.parts());
    if (end == whole && whole * width < columns) body(whole, columns - width, work.parts());
  });
}

template <class T>
void rows_as_matrices(const MatrixPlan<T>& plan, Rows<T> lines, Scaling<T> scaling) {
  const FourierKernels<T>& kernels = fourier_kernels<T>();
  const int64_t width = kernels.width, rows = plan.down.length(), columns = plan.across.length();
  const ColumnSteps<T> down = plan.down.steps(), across = plan.across.steps();
  const T* twiddles = plan.twiddles.template as<T>();
  LineMemory<T> middle((rows + width) * columns);
  const bool reads_ahead = rows * columns <= longest_read_ahead;
  for (int64_t line = 0; line < lines.count; ++line) {
    // The processor cannot foresee these strides, so each step asks for its share of the next row.
    const bool has_next = reads_ahead && line + 1 < lines.count;
    each_vector<T>(columns, rows, width, [&](int64_t number, int64_t first, T* work) {
      const void* next =
          has_next ? lines.from + (line + 1) * lines.from_stride + first * rows : nullptr;
      kernels.first_half(reading_ahead(down, next), lines.from + line * lines.from_stride + first,
                         columns, scaling.inverse, twiddles + 2 * width * rows * number,
                         middle.parts() + 2 * width * first, columns, work);
    });
    each_vector<T>(rows, columns, width, [&](int64_t number, int64_t first, T* work) {
      const void* next =
          has_next ? lines.to + (line + 1) * lines.to_stride + first * columns : nullptr;
      kernels.second_half(reading_ahead(across, next),
                          middle.parts() + 2 * width * columns * number,
                          lines.to + line * lines.to_stride + first, rows, scaling, work);
    });
  }
}

template <class T>
void rows_by_chirp(const ChirpPlan<T>& plan, int64_t length, Rows<T> lines, Scaling<T> scaling) {
  const auto multiply = fourier_kernels<T>().multiply;
  const int64_t size = plan.padded->length;
  const auto* chirp = plan.chirp.template as<Complex<T>>();
  const auto* filter = plan.filter.template as<Complex<T>>();
  const Scaling<T> plain{false, 1};
  LineMemory<T> memory(size);
  Complex<T>* padded = memory.points();
  const Rows<T> in_place{padded, size, padded, size, 1};
  for (int64_t line = 0; line < lines.count; ++line) {
    multiply(lines.from + line * lines.from_stride, scaling.inverse, chirp, padded, length, plain);
    std::fill(padded + length, padded + size, Complex<T>{});
    transform_rows(*plan.padded, in_place, plain);
    multiply(padded, false, filter, padded, size, plain);
    transform_rows(*plan.padded, in_place, {true, 1});
    multiply(padded, false, chirp, lines.to + line * lines.to_stride, length, scaling);
  }
}

// Transforms lines that are not neighbours in memory, by copying a vector of them side by side.
// from(i) and to(i) are the first points of line i, whose others are `stride` apart.
template <class T, class From, class To>
void lines_side_by_side(const ColumnPlan<T>& plan, int64_t count, int64_t stride, const From& from,
                        const To& to, Scaling<T> scaling) {
  const FourierKernels<T>& kernels = fourier_kernels<T>();
  const int64_t width = kernels.width, length = plan.length();
  LineMemory<T> memory(2 * length * width);
  Complex<T>* block = memory.points();
  for (int64_t first = 0; first < count; first += width) {
    const int64_t live = std::min(width, count - first);
    if (live < width) std::fill_n(block, length * width, Complex<T>{});
    for (int64_t lane = 0; lane < live; ++lane) {
      const Complex<T>* line = from(first + lane);
      for (int64_t i = 0; i < length; ++i) block[i * width + lane] = line[i * stride];
    }
    kernels.columns(plan.steps(), block, block, width, scaling,
                    memory.parts() + 2 * length * width);
    for (int64_t lane = 0; lane < live; ++lane) {
      Complex<T>* line = to(first + lane);
      for (int64_t i = 0; i < length; ++i) line[i * stride] = block[i * width + lane];
    }
  }
}

// Transforms as many whole vectors of rows as there are, and gives the number of rows done.
template <class T>
int64_t rows_in_vectors(const ColumnPlan<T>& plan, Rows<T> lines, Scaling<T> scaling) {
  const FourierKernels<T>& kernels = fourier_kernels<T>();
  const int64_t width = kernels.width;
  if (plan.length() < width) return 0;
  LineMemory<T> work(2 * plan.length() * width);
  int64_t first = 0;
  for (; first + width <= lines.count; first += width) {
    kernels.rows(plan.steps(), lines.from + first * lines.from_stride, lines.from_stride,
                 lines.to + first * lines.to_stride, lines.to_stride, scaling, work.parts());
  }
  return first;
}

}  // namespace

int64_t lines_a_piece(int64_t length) {
  const int64_t lines = std::max<int64_t>(points_a_piece / length, 1);
  return lines > max_lanes ? lines / max_lanes * max_lanes : lines;
}

template <class T>
void transform_rows(const FourierPlan<T>& plan, Rows<T> rows, Scaling<T> scaling) {
  parallel_for(rows.count, lines_a_piece(plan.length), [&](int64_t begin, int64_t end) {
    const auto from = [&](int64_t i) { return rows.from + (begin + i) * rows.from_stride; };
    const auto to = [&](int64_t i) { return rows.to + (begin + i) * rows.to_stride; };
    const Rows<T> piece{from(0), rows.from_stride, to(0), rows.to_stride, end - begin};
    if (plan.matrix) return rows_as_matrices(*plan.matrix, piece, scaling);
    if (plan.chirp) return rows_by_chirp(*plan.chirp, plan.length, piece, scaling);
    // Both ways do the same arithmetic on a row.
    begin += rows_in_vectors(*plan.columns, piece, scaling);
    lines_side_by_side(*plan.columns, end - begin, 1, from, to, scaling);
  });
}

template <class T> void transform_axis(const FourierPlan<T>& plan, const Complex<T>* from,
                                       Complex<T>* to, int64_t outer, int64_t inner,
                                       Scaling<T> scaling) {
  const int64_t length = plan.length;
  if (inner == 1) return transform_rows(plan, {from, length, to, length, outer}, scaling);
  const FourierKernels<T>& kernels = fourier_kernels<T>();
  const int64_t width = kernels.width;

  const int64_t vectors = plan.columns ? inner / width : 0;
  parallel_for(outer * vectors, lines_a_piece(length * width), [&](int64_t begin, int64_t end) {
    LineMemory<T> work(length * width);
    for (int64_t i = begin; i < end; ++i) {
      const int64_t at = i / vectors * length * inner + i % vectors * width;
      kernels.columns(plan.columns->steps(), from + at, to + at, inner, scaling, work.parts());
    }
  });

  // The columns that no vector took.
  const int64_t rest = inner - vectors * width;
  parallel_for(outer * rest, lines_a_piece(length), [&](int64_t begin, int64_t end) {
    const auto start = [&](int64_t i) {
      return (begin + i) / rest * length * inner + vectors * width + (begin + i) % rest;
    };
    if (plan.columns && !plan.matrix) {
      return lines_side_by_side(
          *plan.columns, end - begin, inner, [&](int64_t i) { return from + start(i); },
          [&](int64_t i) { return to + start(i); }, scaling);
    }
    LineMemory<T> memory(length);
    Complex<T>* row = memory.points();
    for (int64_t line = 0; line < end - begin; ++line) {
      const int64_t at = start(line);
      for (int64_t i = 0; i < length; ++i) row[i] = from[at + i * inner];
      transform_rows(plan, {row, length, row, length, 1}, scaling);
      for (int64_t i = 0; i < length; ++i) to[at + i * inner] = row[i];
    }
  });
}

template void transform_rows(const FourierPlan<float>&, Rows<float>, Scaling<float>);
template void transform_rows(const FourierPlan<double>&, Rows<double>, Scaling<double>);
template void transform_axis(const FourierPlan<float>&, const complex64*, complex64*, int64_t,
                             int64_t, Scaling<float>);
template void transform_axis(const FourierPlan<double>&, const complex128*, complex128*, int64_t,
                             int64_t, Scaling<double>);

}  // namespace argand::cpu
