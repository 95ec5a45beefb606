// A few rows of float32 times a matrix of 8-bit or 16-bit floats, which is widened in registers.
#include "cpu/gemm/kernels.h"
#include "cpu/simd/memory.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

using Floats = Vec<float>;

template <class T> ARGAND_PRIMITIVE Floats load_bytes(const std::byte* from) {
  return load(reinterpret_cast<const T*>(from));
}

// Adds to `Vectors` vectors of each row of the output, from column j on.
template <class T, int Rows, int Vectors>
ARGAND_PRIMITIVE void add_to_rows(const Operands& operands, int64_t depth, int64_t j) {
  Floats sums[Rows][Vectors] = {};
  const std::byte* b = operands.b.data + j * sizeof(T);
  for (int64_t k = 0; k < depth; ++k, b += operands.b.row) {
    __builtin_prefetch(b + operands.b.batch, 0, 2);
    Floats row[Vectors];
    ARGAND_UNROLL
    for (int v = 0; v < Vectors; ++v) row[v] = load_bytes<T>(b + v * lanes * sizeof(T));
    ARGAND_UNROLL
    for (int i = 0; i < Rows; ++i) {
      const Floats factor(
          native::load<float>(operands.a.data + i * operands.a.row + k * operands.a.column));
      ARGAND_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[i][v] = fma(factor, row[v], sums[i][v]);
    }
  }
  ARGAND_UNROLL
  for (int i = 0; i < Rows * Vectors; ++i) {
    float* out = reinterpret_cast<float*>(operands.out.data + i / Vectors * operands.out.row) + j +
                 i % Vectors * lanes;
    store(out, load(out) + sums[i / Vectors][i % Vectors]);
  }
}

template <class T, int Rows> void stream_along_rows(const Operands& shared, int64_t columns) {
  const Operands operands = shared;  // a copy, which stores to the output cannot alias
  constexpr int vectors = Rows <= 2 ? 4 : 2;
  int64_t j = 0;
  for (; j + vectors * lanes <= columns; j += vectors * lanes)
    add_to_rows<T, Rows, vectors>(operands, operands.depth, j);
  for (; j < columns; j += lanes) add_to_rows<T, Rows, 1>(operands, operands.depth, j);
}

ARGAND_PRIMITIVE float total_of(Floats x) {
  float parts[lanes];
  store(parts, x);
  ARGAND_UNROLL
  for (int left = lanes / 2; left > 0; left /= 2) {
    ARGAND_UNROLL
    for (int i = 0; i < left; ++i) parts[i] += parts[left + i];
  }
  return parts[0];
}

// The dot products of every row of `a` with `Columns` columns of `b`: j, j + apart and so on.
template <class T, int Rows, int Columns>
ARGAND_PRIMITIVE void dot_columns(const Operands& operands, int64_t j, int64_t apart) {
  // Two sums in turn hide the latency of a multiply-add where there is only one row.
  constexpr int chains = Rows == 1 ? 2 : 1;
  Floats sums[chains][Rows][Columns] = {};
  const std::byte* b = operands.b.data + j * operands.b.column;
  const auto add = [&](int chain, int64_t k, auto keep) ARGAND_LAMBDA {
    ARGAND_UNROLL
    for (int c = 0; c < Columns; ++c) {
      const Floats column = keep(load_bytes<T>(b + c * apart * operands.b.column + k * sizeof(T)));
      ARGAND_UNROLL
      for (int i = 0; i < Rows; ++i) {
        const std::byte* a = operands.a.data + i * operands.a.row + k * sizeof(float);
        sums[chain][i][c] = fma(keep(load_bytes<float>(a)), column, sums[chain][i][c]);
      }
    }
  };
  const auto whole = [](Floats x) { return x; };
  constexpr int step = 4;
  int64_t k = 0;
  for (; k + step * lanes <= operands.depth; k += step * lanes) {
    ARGAND_UNROLL
    for (int c = 0; c < Columns; ++c)
      __builtin_prefetch(b + (c * apart + 1) * operands.b.column + k * sizeof(T), 0, 2);
    ARGAND_UNROLL
    for (int i = 0; i < step; ++i) add(i % chains, k + i * lanes, whole);
  }
  for (; k + lanes <= operands.depth; k += lanes) add(0, k, whole);
  if (k < operands.depth) {
    // The last vector overlaps the one before; lanes that were already summed become zero.
    float places[lanes];
    for (int i = 0; i < lanes; ++i) places[i] = static_cast<float>(i);
    const auto fresh = load(places) >= Floats(static_cast<float>(k + lanes - operands.depth));
    add(0, operands.depth - lanes, [=](Floats x) { return select(fresh, x, Floats(0)); });
  }
  ARGAND_UNROLL
  for (int n = 0; n < Rows * Columns; ++n) {
    const int i = n / Columns, c = n % Columns;
    native::store(operands.out.data + i * operands.out.row + (j + c * apart) * sizeof(float),
                  total_of(chains == 1 ? sums[0][i][c] : sums[0][i][c] + sums[chains - 1][i][c]));
  }
}

template <class T, int Rows> void stream_along_columns(const Operands& shared, int64_t columns) {
  const Operands operands = shared;
  constexpr int together = Rows <= 2 ? 4 : 2;
  // Columns that pass together lie far apart, so that each continues one run through memory.
  const int64_t apart = columns / together;
  for (int64_t j = 0; j < apart; ++j) dot_columns<T, Rows, together>(operands, j, apart);
  for (int64_t j = apart * together; j < columns; ++j) dot_columns<T, Rows, 1>(operands, j, 0);
}

template <class T, int... Row>
constexpr StreamedKernels make_streamed(std::integer_sequence<int, Row...> /*rows*/) {
  return {{stream_along_rows<T, Row + 1>...}, {stream_along_columns<T, Row + 1>...}};
}
template <class T> constexpr StreamedKernels streamed_of =
    make_streamed<T>(std::make_integer_sequence<int, max_streamed_rows>());

}  // namespace

const StreamedKernels& streamed_kernels(DType dtype) {
  return *detail::visit_dtype(dtype, []<class T>() -> const StreamedKernels* {
    if constexpr (is_floating_point(dtype_of<T>) && !detail::is_compute_type<T>)
      return &streamed_of<T>;
    return nullptr;
  });
}

}  // namespace argand::cpu::ARGAND_ISA
