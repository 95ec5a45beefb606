// The inner loops of every reduction.
#include "cpu/loops/reducers.h"
#include "cpu/moves.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

// Terms are combined as a tree of this many before they join a total. It is few enough rows that
// the prefetcher follows them all.
constexpr int group = 8;

// How many elements cannot have a subnormal product in their total's type.
template <class T> constexpr int safe_factors =
    std::is_same_v<T, float> || std::is_same_v<T, Complex<float>> ? 4 : 1;

template <Reducer R, int Count, int Safe = 1, class Read>
ARGAND_PRIMITIVE auto tree(const Read& read, int first = 0) {
  if constexpr (Count == 1) {
    return read(first);
  } else {
    const auto left = tree<R, Count / 2, Safe>(read, first);
    const auto right = tree<R, Count / 2, Safe>(read, first + Count / 2);
    return Count <= Safe ? combine<R>(left, right) : reduce_pair<R>(left, right);
  }
}

template <Reducer R, class T>
ARGAND_OUTLINE Lane<Total<R, T>> wide_total(const T* from, int64_t stride, int64_t count) {
  auto total = load_total<Total<R, T>>(from);
  for (int64_t i = 1; i < count; ++i)
    total = reduce_pair<R>(total, load_total<Total<R, T>>(from + i * stride));
  return total;
}

// Widening each float would halve the speed of a sum, so a few are first added as they are.
// Where that overflows, they are added again.
template <Reducer R, class T> constexpr bool widens_late =
    R == Reducer::sum && term_dtype<T> == DType::float32;

template <Reducer R, class T> ARGAND_PRIMITIVE auto load_term(const T* from) {
  return load_total<std::conditional_t<widens_late<R, T>, float, Total<R, T>>>(from);
}

// Along a row, a few squares too are first added as floats. Where they overflow, or the row is so
// small that their underflow might matter, it is added again.
template <class T> constexpr bool is_squared = false;
template <class T> constexpr bool is_squared<ReadAs<T, Reading::squared>> = true;

// The total of `Count` vectors of terms, `stride` elements apart.
template <Reducer R, int Count, class T>
ARGAND_PRIMITIVE auto total_of_terms(const T* from, int64_t stride) {
  if constexpr (R == Reducer::product && std::is_same_v<T, Complex<float>>) {
    // The factors are split in the order that is fastest, and only their product is put in order.
    constexpr auto order = LaneOrder::fastest;
    const auto product = tree<R, Count, safe_factors<T>>([=](int i) ARGAND_LAMBDA {
      const float* parts = &from[i * stride].re;
      const auto low = load_total<double>(parts), high = load_total<double>(parts + lanes);
      return Lane<Complex<double>>{split_pairs<order, 0>(low, high),
                                   split_pairs<order, 1>(low, high)};
    });
    Complex<double> ordered[lanes];
    store<order>(ordered, product);
    return load(ordered);
  } else {
    return tree<R, Count, safe_factors<T>>(
        [=](int i) ARGAND_LAMBDA { return load_term<R>(from + i * stride); });
  }
}

// The total of a group of vectors, `stride` elements apart.
template <Reducer R, class T>
ARGAND_PRIMITIVE Lane<Total<R, T>> group_total(const T* from, int64_t stride) {
  if constexpr (R == Reducer::product && !std::is_floating_point_v<T> && safe_factors<T> == 1)
    return wide_total<R>(from, stride, group);
  const auto sum = total_of_terms<R, group>(from, stride);
  if constexpr (widens_late<R, T>) {
    const Vec<double> total = convert<double>(sum);
    const auto finite = sum - sum == 0;
    if (all(finite)) [[likely]]
      return total;
    return select(finite, total, wide_total<R>(from, stride, group));
  } else {
    return sum;
  }
}

template <Reducer R, class T>
ARGAND_OUTLINE Total<R, T> scalar_total(const T* from, int64_t stride, int64_t count) {
  auto total = read_total<Total<R, T>>(from);
  for (int64_t i = 1; i < count; ++i)
    total = reduce_pair<R>(total, read_total<Total<R, T>>(from + i * stride));
  return total;
}

template <Reducer R, class T> ARGAND_OUTLINE void accumulate(void* totals_memory,
                                                             const void* memory, int64_t rows,
                                                             int64_t stride, int64_t columns) {
  auto* totals = static_cast<Total<R, T>*>(totals_memory);
  const int64_t whole = columns / lanes * lanes;
  for (int64_t first = 0; first < rows; first += group) {
    const int64_t count = rows - first < group ? rows - first : group;
    const T* top = static_cast<const T*>(memory) + first * stride;
    for (int64_t column = 0; count == group && column < whole; column += lanes) {
      store(totals + column,
            reduce_pair<R>(load(totals + column), group_total<R>(top + column, stride)));
    }
    for (int64_t column = 0; count < group && column < whole; column += lanes) {
      auto total = load_total<Total<R, T>>(top + column);
      for (int64_t row = 1; row < count; ++row)
        total = reduce_pair<R>(total, load_total<Total<R, T>>(top + row * stride + column));
      store(totals + column, reduce_pair<R>(load(totals + column), total));
    }
    for (int64_t column = whole; column < columns; ++column) {
      const auto read = [=](int i) __attribute__((always_inline)) {
        return read_total<Total<R, T>>(top + i * stride + column);
      };
      totals[column] = reduce_pair<R>(
          totals[column],
          count == group ? tree<R, group>(read) : scalar_total<R>(top + column, stride, count));
    }
  }
}

// Across short rows, totalling a vector's lanes would be most of the work, so they are transposed.
constexpr int short_row = 5 * lanes;

template <Reducer R, class T>
void fold_short(Total<R, T>* totals, const T* data, int64_t rows, int64_t stride, int64_t columns) {
  constexpr int64_t size = sizeof(T), together = 256 / size;
  alignas(64) T turned[short_row * together];
  const MoveKernel copy = copy_kernel(size);
  for (int64_t row = 0; row < rows; row += together) {
    const int64_t count = rows - row < together ? rows - row : together;
    copy({reinterpret_cast<const std::byte*>(data + row * stride), 0, size, stride * size},
         {reinterpret_cast<std::byte*>(turned), 0, together * size, size}, {1, columns, count});
    accumulate<R, T>(totals + row, turned, columns, together, count);
  }
}

// One core reads several distant places faster than one.
constexpr int streams = 4;

// Takes in the rest of a row, whose first `done` elements are in the lanes of `total`.
template <Reducer R, int Parts, class T>
ARGAND_OUTLINE void finish_row(Total<R, T>* out, Lane<Total<R, T>> total, const T* data,
                               int64_t done, int64_t columns) {
  using Sum = Total<R, T>;
  const int64_t whole = columns / lanes * lanes;
  for (int part = 0; part < Parts && whole < columns; ++part) {
    out[part] = reduce_pair<R>(
        out[part], scalar_total<R>(data + whole + part, Parts, (columns - whole) / Parts));
  }
  if (whole == 0) return;
  if (done == 0) total = load_total<Sum>(data);
  for (int64_t at = done > 0 ? done : lanes; at < whole; at += lanes)
    total = reduce_pair<R>(total, load_total<Sum>(data + at));
  if constexpr (widens_late<R, T> || is_squared<T>) {
    const bool tiny = is_squared<T> && done > 0 && all(total < 0x1p-80);
    if (tiny || !all(math::isfinite(total))) [[unlikely]]
      total = wide_total<R>(data, lanes, whole / lanes);
  }
  Sum parts[lanes];
  store(parts, total);
  for (int part = 0; part < Parts; ++part) {
    const auto read = [&](int i) __attribute__((always_inline)) { return parts[i * Parts + part]; };
    out[part] = reduce_pair<R>(out[part], tree<R, lanes / Parts>(read));
  }
}

// Folds rows side by side, a little of each in turn. Row i's total joins out[i * step]. With two
// Parts, the even and the odd columns have a total each.
template <Reducer R, int Rows, int Parts, class T>
ARGAND_OUTLINE void fold_into(Total<R, T>* out, int64_t step, const T* data, int64_t stride,
                              int64_t columns) {
  using Sum = Total<R, T>;
  constexpr int run = 4;
  const int64_t done = columns / (run * lanes) * (run * lanes);
  const auto run_total = [](const T* from) __attribute__((always_inline)) {
    if constexpr (is_squared<T>) {
      return convert<double>(
          tree<R, run>([=](int i) ARGAND_LAMBDA { return load_total<float>(from + i * lanes); }));
    } else if constexpr (widens_late<R, T>) {
      return convert<double>(total_of_terms<R, run>(from, lanes));
    } else {
      return total_of_terms<R, run>(from, lanes);
    }
  };
  Lane<Sum> totals[Rows];
  ARGAND_UNROLL
  for (int i = 0; i < Rows; ++i) totals[i] = done > 0 ? run_total(data + i * stride) : Lane<Sum>{};
  for (int64_t at = run * lanes; at < done; at += run * lanes) {
    ARGAND_UNROLL
    for (int i = 0; i < Rows; ++i)
      totals[i] = reduce_pair<R>(totals[i], run_total(data + i * stride + at));
  }
  ARGAND_UNROLL
  for (int i = 0; i < Rows; ++i)
    finish_row<R, Parts>(out + i * step, totals[i], data + i * stride, done, columns);
}

template <Reducer R, int Parts, class T>
void fold_long(Total<R, T>* totals, const T* data, int64_t rows, int64_t stride, int64_t columns) {
  const int64_t apart = rows / streams;
  for (int64_t row = 0; row < apart; ++row) {
    fold_into<R, streams, Parts>(totals + row * Parts, apart * Parts, data + row * stride,
                                 apart * stride, columns);
  }
  // A long row on its own is read as several.
  const int64_t part = columns / (streams * 1024) * 1024;
  for (int64_t row = apart * streams; row < rows; ++row) {
    const T* from = data + row * stride;
    if (part > 0) fold_into<R, streams, Parts>(totals + row * Parts, 0, from, part, part);
    fold_into<R, 1, Parts>(totals + row * Parts, 0, from + streams * part, 0,
                           columns - streams * part);
  }
}

template <Reducer R, class T>
void fold(void* totals_memory, const void* memory, int64_t rows, int64_t stride, int64_t columns) {
  auto* totals = static_cast<Total<R, T>*>(totals_memory);
  const auto* data = static_cast<const T*>(memory);
  if (columns < short_row && rows >= lanes)
    return fold_short<R>(totals, data, rows, stride, columns);
  if constexpr (R == Reducer::sum && term_dtype<T> == DType::complex64) {
    // The parts add alike, so they need no splitting. That leaves each half as many totals, which
    // would cost complex128 accuracy.
    fold_long<R, 2>(&totals->re, &data->re, rows, 2 * stride, 2 * columns);
  } else {
    fold_long<R, 1>(totals, data, rows, stride, columns);
  }
}

template <class T> AccumulateLoop sum_loop(bool folds) {
  return folds ? fold<Reducer::sum, T> : accumulate<Reducer::sum, T>;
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

AccumulateLoop reading_loop(DType stored, Reading reading, bool folds) {
  return detail::visit_dtype(stored, [=]<class T>() -> AccumulateLoop {
    if constexpr (term_dtype<T> == DType::float32 && !detail::is_float8_type<T>) {
      if (reading == Reading::squared) return sum_loop<ReadAs<T, Reading::squared>>(folds);
      if (reading == Reading::without_nan) return sum_loop<ReadAs<T, Reading::without_nan>>(folds);
      if (reading == Reading::computed) return sum_loop<T>(folds);
      if constexpr (detail::is_compute_type<T>) return sum_loop<ReadAs<T, Reading::widened>>(folds);
    }
    return nullptr;
  });
}

}  // namespace argand::cpu::ARGAND_ISA
