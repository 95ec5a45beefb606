// The arithmetic of the matrix product. Complex numbers stay interleaved: the real and the
// imaginary part of `a` each get sums of their own, which are combined, with the signs that any
// conjugation asks for, only when a result is stored.
#include "core/dtype_traits.h"
#include "cpu/gemm/kernels.h"
#include "cpu/simd/short_registers.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

using native::load;
using native::load_low;
using native::multiply_add;

template <class R> ARGAND_PRIMITIVE R swap_pairs(R x) {
  return native::shuffle<native::width<R>>(x, x, [](int i) { return i ^ 1; });
}

// Negates the even lanes, the odd lanes, both or neither.
template <class R> class PairSigns {
 public:
  ARGAND_PRIMITIVE PairSigns(bool even, bool odd) {
    using Real = native::ElementOf<R>;
    const R evens = native::splat<R>(even ? -Real{} : Real{});
    const R odds = native::splat<R>(odd ? -Real{} : Real{});
    bits_ = (Bits)native::shuffle<native::width<R>>(
        evens, odds, [](int i) { return i + i % 2 * native::width<R>; });
  }
  ARGAND_PRIMITIVE R operator()(R x) const { return (R)((Bits)x ^ bits_); }

 private:
  using Bits = Register<uint32_t, sizeof(R)>;
  Bits bits_;
};

// For `Count` matrices at a time, so that tiny ones do not ask for one line again and again.
template <int Count> ARGAND_PRIMITIVE void read_ahead(const ReadAhead* ahead, int64_t matrix) {
  if (ahead == nullptr || matrix % Count != 0) return;
  ARGAND_UNROLL
  for (int i = 0; i < 3; ++i) {
    const int64_t bytes = ahead->bytes[i];
    const std::byte* from = ahead->streams[i] + matrix * bytes;
    int64_t at = 0;
    do __builtin_prefetch(from + at, 0, 2);
    while ((at += cache_line) < Count * bytes);
  }
}

// A row of the output in registers: sums[part][vector], for each part of the elements of `a`.
template <class Real, int Parts, int Bytes, int Vectors, bool Paired = false> class RowSums {
 public:
  using R = native::Holding<Real, Bytes>;
  using Sums = R[Parts][Vectors];

  ARGAND_PRIMITIVE RowSums(const Operands& operands, int64_t last_vector)
      : sign_straight_(false, operands.conjugate_b),
        sign_swapped_(operands.conjugate_a == operands.conjugate_b, operands.conjugate_a),
        last_vector_(last_vector) {}

  ARGAND_PRIMITIVE void read(R (&row)[Vectors], const std::byte* from) const {
    ARGAND_UNROLL
    for (int v = 0; v < Vectors; ++v) row[v] = load_low<Real, Bytes>(from + offset(v));
  }

  // Makes the compiler read the signs again, and so not hold them in registers that sums need.
  ARGAND_PRIMITIVE void forget_signs() {
    if constexpr (Parts == 2) asm volatile("" : "+m"(sign_straight_), "+m"(sign_swapped_));
  }

  // Adds an element of `a` times a row of `b`.
  template <bool First>
  static ARGAND_PRIMITIVE void add(Sums& sums, const std::byte* a, const R (&b_row)[Vectors]) {
    ARGAND_UNROLL
    for (int part = 0; part < Parts; ++part) {
      const R factor = native::splat<R>(load<Real>(a + part * sizeof(Real)));
      ARGAND_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const R sum = First ? R{} : sums[part][v];
        if constexpr (Paired) {
          sums[part][v] = native::multiply_add_pairs(factor, b_row[v], sum);
        } else {
          sums[part][v] = multiply_add(factor, b_row[v], sum);
        }
      }
    }
  }

  template <bool Accumulate> ARGAND_PRIMITIVE void write(std::byte* out, const Sums& sums) const {
    R results[Vectors];
    ARGAND_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      results[v] = sums[0][v];
      if constexpr (Parts == 2)
        results[v] = sign_straight_(results[v]) + sign_swapped_(swap_pairs(sums[1][v]));
      // Vectors may overlap, so a whole row is read before any of it is written.
      if constexpr (Accumulate) results[v] += load_low<Real, Bytes>(out + offset(v));
    }
    ARGAND_UNROLL
    for (int v = 0; v < Vectors; ++v) native::store_low<Bytes>(out + offset(v), results[v]);
  }

 private:
  ARGAND_PRIMITIVE int64_t offset(int v) const {
    return v > 0 && v == Vectors - 1 ? last_vector_ : int64_t{v} * Bytes;
  }

  PairSigns<R> sign_straight_, sign_swapped_;
  int64_t last_vector_;
};

template <class Real, int Parts, int Bytes, int Rows, int Vectors, bool Paired = false>
void multiply_tiles(const Operands& shared, int64_t last_vector, const TileWalks& shared_walks) {
  // Copies, which stores to the output cannot alias.
  const Operands operands = shared;
  const TileWalks walks = shared_walks;
  using Row = RowSums<Real, Parts, Bytes, Vectors, Paired>;
  Row row(operands, last_vector);

  const auto tile = [&](const std::byte* a, const std::byte* b, std::byte* out)
                        __attribute__((always_inline)) {
                          typename Row::Sums sums[Rows];
                          const auto step = [&](auto first) __attribute__((always_inline)) {
                            typename Row::R b_row[Vectors];
                            row.read(b_row, b);
                            ARGAND_UNROLL
                            for (int i = 0; i < Rows; ++i)
                              Row::template add<first>(sums[i], a + i * operands.a.row, b_row);
                            a += operands.a.column;
                            b += operands.b.row;
                          };
                          step(std::true_type());
                          for (int64_t steps = operands.depth - 1; steps != 0; --steps)
                            step(std::false_type());
                          row.forget_signs();
                          if (__builtin_expect(operands.accumulate, false)) {
                            ARGAND_UNROLL
                            for (int i = 0; i < Rows; ++i, out += operands.out.row)
                              row.template write<true>(out, sums[i]);
                          } else {
                            ARGAND_UNROLL
                            for (int i = 0; i < Rows; ++i, out += operands.out.row)
                              row.template write<false>(out, sums[i]);
                          }
                        };

  // Asks for the tile's output, and for a part of the rows of `a` that the tiles below will read.
  const auto fetch = [&](const std::byte* next_a, const std::byte* out,
                         int64_t part) __attribute__((always_inline)) {
    constexpr int64_t share = Parts * sizeof(Real) * Vectors * Bytes / 4;
    for (int i = 0; i < Rows; ++i) {
      __builtin_prefetch(out + i * operands.out.row, 1);
      __builtin_prefetch(out + i * operands.out.row + last_vector + Bytes - 1, 1);
      for (int64_t at = 0; at < share; at += cache_line)
        __builtin_prefetch(next_a + i * operands.a.row + part * share + at, 0, 2);
    }
  };

  for (int64_t n = 0; n < walks.batch.count; ++n) {
    read_ahead<1>(operands.ahead, n);
    const std::byte* a = operands.a.data + n * walks.batch.a;
    const std::byte* first_b = operands.b.data + n * walks.batch.b;
    std::byte* first_out = operands.out.data + n * walks.batch.out;
    for (int64_t down = walks.down.count; down != 0; --down) {
      const std::byte* b = first_b;
      std::byte* out = first_out;
      for (int64_t across = walks.across.count; across != 0; --across) {
        if (__builtin_expect(operands.far, false)) fetch(a + walks.down.a, out, across - 1);
        tile(a, b, out);
        b += walks.across.b;
        out += walks.across.out;
      }
      a += walks.down.a;
      first_out += walks.down.out;
    }
  }
}

template <class Real, int Parts, int Bytes, int Depth, int Vectors>
void multiply_resident(const Operands& shared, int64_t last_vector, int64_t count, int64_t rows) {
  const Operands operands = shared;  // a copy, which stores to the output cannot alias
  using Row = RowSums<Real, Parts, Bytes, Vectors>;
  const Row row(operands, last_vector);
  for (int64_t n = 0; n < count; ++n) {
    read_ahead<(Depth * Vectors * Bytes <= 64 ? 4 : 1)>(operands.ahead, n);
    typename Row::R b[Depth][Vectors];
    ARGAND_UNROLL
    for (int k = 0; k < Depth; ++k)
      row.read(b[k], operands.b.data + n * operands.b.batch + k * operands.b.row);
    const std::byte* a = operands.a.data + n * operands.a.batch;
    std::byte* out = operands.out.data + n * operands.out.batch;
    for (int64_t left = rows; left != 0; --left, a += operands.a.row, out += operands.out.row) {
      typename Row::Sums sums;
      Row::template add<true>(sums, a, b[0]);
      ARGAND_UNROLL
      for (int k = 1; k < Depth; ++k)
        Row::template add<false>(sums, a + k * Parts * sizeof(Real), b[k]);
      row.template write<false>(out, sums);
    }
  }
}

// Adds the halves of a register until 16 bytes are left.
template <class R> ARGAND_PRIMITIVE auto fold_halves(R x) {
  if constexpr (sizeof(R) == 16) {
    return x;
  } else {
    return fold_halves(native::half<0>(x) + native::half<1>(x));
  }
}

template <class R> ARGAND_PRIMITIVE auto sum_lanes(R x) {
  auto folded = fold_halves(x);
  folded += swap_pairs(folded);
  if constexpr (sizeof(folded[0]) == 4) {
    return folded[0] + folded[2];
  } else {
    return folded[0];
  }
}

// The products of `Rows` rows of `a` with one column of `b`.
template <class Real, int Parts, int Rows>
ARGAND_PRIMITIVE void multiply_rows(const Operands& operands, const std::byte* a,
                                    const std::byte* b, std::byte* out) {
  using R = Register<Real>;
  // Independent sums hide the latency of a multiply-add.
  constexpr int chains = (Rows == 1 ? 4 : 2) / Parts;
  const int64_t bytes = operands.depth * Parts * sizeof(Real), a_row = operands.a.row;
  R sums[chains][Rows][Parts] = {};
  const auto add = [&](int chain, int64_t at, auto keep) __attribute__((always_inline)) {
    const R column = keep(load<R>(b + at));
    ARGAND_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const R values = keep(load<R>(a + row * a_row + at));
      R* sum = sums[chain][row];
      sum[0] = multiply_add(values, column, sum[0]);
      if constexpr (Parts == 2) sum[1] = multiply_add(values, swap_pairs(column), sum[1]);
    }
  };
  const auto whole = [](R x) { return x; };

  int64_t at = 0;
  for (; at + chains * register_bytes <= bytes; at += chains * register_bytes) {
    // The processor's prefetcher starts again at each row, so the rows below are asked for.
    ARGAND_UNROLL
    for (int row = 0; Rows > 1 && row < Rows; ++row)
      __builtin_prefetch(a + (Rows + row) * a_row + at);
    ARGAND_UNROLL
    for (int chain = 0; chain < chains; ++chain) add(chain, at + chain * register_bytes, whole);
  }
  for (; at + register_bytes <= bytes; at += register_bytes) add(0, at, whole);
  if (at < bytes) {
    // The last register overlaps the one before; lanes that were already summed become zero.
    using Words = Register<int32_t>;
    const Words starts = native::each<Words>([](int i) { return 4 * i; });
    const Words fresh = starts >= static_cast<int32_t>(at + register_bytes - bytes);
    add(0, bytes - register_bytes, [=](R x) { return (R)((Words)x & fresh); });
  }

  const bool conjugate_a = operands.conjugate_a, conjugate_b = operands.conjugate_b;
  const PairSigns<R> signs[] = {{false, conjugate_a == conjugate_b}, {conjugate_b, conjugate_a}};
  ARGAND_UNROLL
  for (int i = 0; i < Rows * Parts; ++i) {
    const int row = i / Parts, part = i % Parts;
    R sum = sums[0][row][part];
    ARGAND_UNROLL
    for (int chain = 1; chain < chains; ++chain) sum += sums[chain][row][part];
    if constexpr (Parts == 2) sum = signs[part](sum);
    std::byte* to = out + row * operands.out.row + part * sizeof(Real);
    native::store(to, sum_lanes(sum) + (operands.accumulate ? load<Real>(to) : Real{}));
  }
}

template <class Real, int Parts> void multiply_dots(const Operands& shared, Extent extent) {
  constexpr int rows_at_once = 4;
  const Operands operands = shared;  // a copy, which stores to the output cannot alias
  for (int64_t n = 0; n < extent.count; ++n) {
    for (int64_t row = 0; row < extent.rows;) {
      const bool several = row + rows_at_once <= extent.rows;
      const std::byte* a = operands.a.data + n * operands.a.batch + row * operands.a.row;
      const std::byte* b = operands.b.data + n * operands.b.batch;
      std::byte* out = operands.out.data + n * operands.out.batch + row * operands.out.row;
      for (int64_t column = 0; column < extent.columns; ++column) {
        if (several) {
          multiply_rows<Real, Parts, rows_at_once>(operands, a, b, out);
        } else {
          multiply_rows<Real, Parts, 1>(operands, a, b, out);
        }
        b += operands.b.column;
        out += operands.out.column;
      }
      row += several ? rows_at_once : 1;
    }
  }
}

constexpr int panel_vectors = register_count == 32 ? 3 : 2;

// The height of the tallest tile of a kind, or 0 if no product needs that kind.
template <class Real, int Parts> constexpr int tallest_tile(int bytes, int vectors) {
  constexpr int element = Parts * sizeof(Real);
  // A short vector serves only rows too short for one of twice its size.
  const int widest = bytes == register_bytes ? panel_vectors + 1 : bytes == element ? 1 : 2;
  if (bytes < element || bytes > register_bytes || vectors > widest) return 0;
  // A quarter of the registers hold operands. Integer products are bound by the multiplier alone.
  const int sums = std::is_integral_v<Real> ? 4 : register_count * 3 / 4;
  const int rows = sums / (vectors * Parts);
  return rows < max_tile_rows ? rows : max_tile_rows;
}

// The greatest depth at which such a `b` takes half of the registers. Short vectors serve small
// matrices, and stop at half of 16.
template <class Real> constexpr int deepest_resident(int bytes, int vectors) {
  const int registers = bytes == register_bytes ? register_count / 2 : 8;
  return has_fma && !std::is_integral_v<Real> && vectors <= 2 ? registers / vectors : 0;
}

template <class Real, int Parts, int Bytes, int Vectors, int... Row, int... Depth>
constexpr TileFamily tile_family(std::integer_sequence<int, Row...> /*rows*/,
                                 std::integer_sequence<int, Depth...> /*depths*/) {
  constexpr int busy_sums = 8;
  return {sizeof...(Row),
          (busy_sums + Parts * Vectors - 1) / (Parts * Vectors),
          {multiply_tiles<Real, Parts, Bytes, Row + 1, Vectors>...},
          {multiply_resident<Real, Parts, Bytes, Depth + 1, Vectors>...}};
}

template <class Real, int Parts, int Kind = 0> constexpr ProductKernels make_kernels(
    ProductKernels kernels = {register_bytes, panel_vectors, {}, multiply_dots<Real, Parts>}) {
  if constexpr (Kind == vector_size_count * max_tile_vectors) {
    return kernels;
  } else {
    constexpr int size = Kind / max_tile_vectors, vectors = Kind % max_tile_vectors + 1;
    constexpr int rows = tallest_tile<Real, Parts>(4 << size, vectors);
    constexpr int depths = rows > 0 ? deepest_resident<Real>(4 << size, vectors) : 0;
    kernels.tiles[size][vectors - 1] = tile_family<Real, Parts, 4 << size, vectors>(
        std::make_integer_sequence<int, rows>(), std::make_integer_sequence<int, depths>());
    return make_kernels<Real, Parts, Kind + 1>(kernels);
  }
}

template <class Real, int Parts> constexpr ProductKernels kernels_of = make_kernels<Real, Parts>();

// Only tiles of whole registers take pairs.
template <int Vectors> constexpr ProductKernels make_paired_kernels() {
  if constexpr (Vectors == 0) {
    return {register_bytes, panel_vectors, {}, nullptr};
  } else {
    ProductKernels kernels = make_paired_kernels<Vectors - 1>();
    kernels.tiles[vector_size_count - 1][Vectors - 1] =
        []<int... Row>(std::integer_sequence<int, Row...> /*rows*/) -> TileFamily {
      return {sizeof...(Row), 1, {multiply_tiles<float, 1, 64, Row + 1, Vectors, true>...}, {}};
    }(std::make_integer_sequence<int, tallest_tile<float, 1>(64, Vectors)>());
    return kernels;
  }
}

}  // namespace

const ProductKernels* paired_product_kernels() {
  static constexpr ProductKernels kernels =
      make_paired_kernels<native::has_pair_products ? max_tile_vectors : 0>();
  return native::has_pair_products ? &kernels : nullptr;
}

const ProductKernels& product_kernels(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> const ProductKernels& {
    using Real = detail::RealType<detail::ComputeType<T>>;
    if constexpr (std::is_integral_v<Real>) {
      // Signed and unsigned products have the same bits, and unsigned ones may wrap.
      return kernels_of<std::conditional_t<sizeof(Real) == 8, uint64_t, uint32_t>, 1>;
    } else {
      return kernels_of < Real, detail::is_complex_type<T> ? 2 : 1 > ;
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
