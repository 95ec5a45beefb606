// The inner loops of every reduction.
#include "cpu/loops/reducers.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

// Terms are combined as a tree of this many before they join a total. It is few enough rows that
// the prefetcher follows them all.
constexpr int group = 8;

template <Reducer R, int Count, class Read>
ARGAND_PRIMITIVE auto tree(const Read& read, int first = 0) {
  if constexpr (Count == 1) {
    return read(first);
  } else {
    return combine<R>(tree<R, Count / 2>(read, first), tree<R, Count / 2>(read, first + Count / 2));
  }
}

template <Reducer R, class T>
ARGAND_OUTLINE Lane<Total<R, T>> wide_total(const T* from, int64_t stride, int64_t count) {
  auto total = load_total<Total<R, T>>(from);
  for (int64_t i = 1; i < count; ++i)
    total = combine<R>(total, load_total<Total<R, T>>(from + i * stride));
  return total;
}

// The total of a group of vectors, `stride` elements apart.
template <Reducer R, class T>
ARGAND_PRIMITIVE Lane<Total<R, T>> group_total(const T* from, int64_t stride) {
  if constexpr (R == Reducer::sum && std::is_same_v<T, float>) {
    // Widening each term would halve the speed, so that is kept for groups that overflow.
    const Vec<float> sum = tree<R, group>(
        [=](int i) __attribute__((always_inline)) { return load(from + i * stride); });
    const Vec<double> total = convert<double>(sum);
    const auto finite = sum - sum == 0;
    if (all(finite)) [[likely]]
      return total;
    return select(finite, total, wide_total<R>(from, stride, group));
  } else if constexpr (R == Reducer::product) {
    return wide_total<R>(from, stride, group);
  } else {
    return tree<R, group>([=](int i) __attribute__((always_inline)) {
      return load_total<Total<R, T>>(from + i * stride);
    });
  }
}

template <Reducer R, class T>
ARGAND_PRIMITIVE Total<R, T> scalar_total(const T* from, int64_t stride, int64_t count) {
  auto total = read_total<Total<R, T>>(from);
  for (int64_t i = 1; i < count; ++i)
    total = combine<R>(total, read_total<Total<R, T>>(from + i * stride));
  return total;
}

template <Reducer R, class T> void accumulate(void* totals_memory, const void* memory, int64_t rows,
                                              int64_t stride, int64_t columns) {
  auto* totals = static_cast<Total<R, T>*>(totals_memory);
  const int64_t whole = columns / lanes * lanes;
  for (int64_t first = 0; first < rows; first += group) {
    const int64_t count = rows - first < group ? rows - first : group;
    const T* top = static_cast<const T*>(memory) + first * stride;
    for (int64_t column = 0; count == group && column < whole; column += lanes) {
      store(totals + column,
            combine<R>(load(totals + column), group_total<R>(top + column, stride)));
    }
    for (int64_t column = 0; count < group && column < whole; column += lanes) {
      auto total = load_total<Total<R, T>>(top + column);
      for (int64_t row = 1; row < count; ++row)
        total = combine<R>(total, load_total<Total<R, T>>(top + row * stride + column));
      store(totals + column, combine<R>(load(totals + column), total));
    }
    for (int64_t column = whole; column < columns; ++column) {
      totals[column] = combine<R>(totals[column], scalar_total<R>(top + column, stride, count));
    }
  }
}

template <Reducer R, class T>
void fold(void* totals_memory, const void* memory, int64_t rows, int64_t stride, int64_t columns) {
  using Sum = Total<R, T>;
  auto* totals = static_cast<Sum*>(totals_memory);
  const int64_t whole = columns / lanes * lanes;
  for (int64_t row = 0; row < rows; ++row) {
    const T* data = static_cast<const T*>(memory) + row * stride;
    if (whole < columns)
      totals[row] = combine<R>(totals[row], scalar_total<R>(data + whole, 1, columns - whole));
    if (whole == 0) continue;
    int64_t next = whole < group * lanes ? lanes : group * lanes;
    Lane<Sum> total = next == lanes ? load_total<Sum>(data) : group_total<R>(data, lanes);
    for (; next + group * lanes <= whole; next += group * lanes)
      total = combine<R>(total, group_total<R>(data + next, lanes));
    for (; next < whole; next += lanes) total = combine<R>(total, load_total<Sum>(data + next));
    Sum parts[lanes];
    store(parts, total);
    totals[row] =
        combine<R>(totals[row],
                   tree<R, lanes>([&](int i) __attribute__((always_inline)) { return parts[i]; }));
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

AccumulateLoop fold_loop(Reducer reducer, DType dtype) {
  return visit_reducer<AccumulateLoop>(
      reducer, dtype, []<Reducer R, class T>() -> AccumulateLoop { return fold<R, T>; });
}

}  // namespace argand::cpu::ARGAND_ISA
