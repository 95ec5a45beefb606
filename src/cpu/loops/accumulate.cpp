// The inner loop of every reduction.
#include "cpu/loops/reducers.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

// Few enough rows that the prefetcher follows them all, and enough to keep totals in registers.
constexpr int64_t rows_together = 8;

template <Reducer R, class T> void accumulate(void* totals_memory, const void* memory, int64_t rows,
                                              int64_t stride, int64_t columns) {
  using Sum = Total<R, T>;
  auto* totals = static_cast<Sum*>(totals_memory);
  const auto* data = static_cast<const T*>(memory);
  const int64_t whole = columns / lanes * lanes;
  for (int64_t first = 0; first < rows; first += rows_together) {
    const int64_t count = rows - first < rows_together ? rows - first : rows_together;
    const T* top = data + first * stride;
    for (int64_t column = 0; column < whole; column += lanes) {
      Lane<Sum> total = load(totals + column);
      const T* from = top + column;
      int64_t row = 0;
      for (; row + 2 <= count; row += 2) {
        total = combine<R>(total, combine<R>(load_total<Sum>(from + row * stride),
                                             load_total<Sum>(from + (row + 1) * stride)));
      }
      if (row < count) total = combine<R>(total, load_total<Sum>(from + row * stride));
      store(totals + column, total);
    }
    for (int64_t column = whole; column < columns; ++column) {
      Sum total = totals[column];
      for (int64_t row = 0; row < count; ++row)
        total = combine<R>(total, read_total<Sum>(top + row * stride + column));
      totals[column] = total;
    }
  }
}

}  // namespace

AccumulateLoop accumulate_loop(Reducer reducer, DType dtype) {
  return visit_reducer<AccumulateLoop>(reducer, dtype, []<Reducer R, class T>() -> AccumulateLoop {
    if constexpr (R == Reducer::sum && detail::is_complex_type<T>) {
      // The parts add alike, so they need no splitting.
      return [](void* totals, const void* data, int64_t rows, int64_t stride, int64_t columns) {
        accumulate<R, detail::RealType<T>>(totals, data, rows, 2 * stride, 2 * columns);
      };
    } else {
      return accumulate<R, T>;
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
