// The arithmetic of convolutions. As in the matrix product, complex numbers stay interleaved: the
// real and the imaginary part of a factor each get sums of their own, which meet only at the end.
#include "cpu/loops/convolution.h"

#include <limits>

namespace argand::cpu::ARGAND_ISA {
namespace {

using native::multiply_add;

// The other registers hold operands.
constexpr int sum_registers = register_count * 3 / 4;
constexpr int widest_tile = 8;

template <class R> ARGAND_PRIMITIVE R swap_parts(R x) {
  return native::shuffle<native::width<R>>(x, x, [](int i) { return i ^ 1; });
}

// A few rows by a few vectors, summed in registers.
template <class Real, int Parts, int Rows, int Vectors>
ARGAND_PRIMITIVE void sum_tile(const LineSums& task, const std::byte* const (&factors)[Rows],
                               const std::byte* lines, const std::byte* bias, std::byte* out) {
  using R = Register<Real>;
  R sums[Rows * Parts][Vectors];
  ARGAND_UNROLL
  for (int i = 0; i < Rows * Parts * Vectors; ++i) sums[i / Vectors][i % Vectors] = R{};

  const TermOffsets* const end = task.terms + task.term_count;
  for (const TermOffsets* term = task.terms; term != end; ++term) {
    const std::byte* line = lines + term->line;
    const auto factor = [&](int i) ARGAND_LAMBDA {
      return native::splat<R>(
          native::load<Real>(factors[i / Parts] + term->factor + i % Parts * sizeof(Real)));
    };
    const auto vector = [&](int v)
                            ARGAND_LAMBDA { return native::load<R>(line + v * register_bytes); };
    // The shorter side of the tile is held in registers while the longer one passes.
    constexpr bool holds_vectors = Vectors <= Rows * Parts;
    constexpr int held_count = holds_vectors ? Vectors : Rows * Parts;
    R held[held_count];
    ARGAND_UNROLL
    for (int h = 0; h < held_count; ++h) held[h] = holds_vectors ? vector(h) : factor(h);
    ARGAND_UNROLL
    for (int p = 0; p < Rows * Parts * Vectors / held_count; ++p) {
      const R passing = holds_vectors ? factor(p) : vector(p);
      ARGAND_UNROLL
      for (int h = 0; h < held_count; ++h) {
        R& sum = holds_vectors ? sums[p][h] : sums[h][p];
        sum = multiply_add(passing, held[h], sum);
      }
      keep_order();
    }
  }

  const auto each_sum = [&](auto visit) ARGAND_LAMBDA {
    ARGAND_UNROLL
    for (int row = 0; row < Rows; ++row) {
      ARGAND_UNROLL
      for (int v = 0; v < Vectors; ++v) visit(sums[row * Parts][v], row, v);
    }
  };
  const int64_t out_row = task.out_row;
  const auto place = [&](int row, int v)
                         ARGAND_LAMBDA { return out + row * out_row + v * register_bytes; };
  if constexpr (Parts == 2) {
    const bool conjugates = task.conjugate_factors;
    each_sum([&](R& sum, int row, int v) ARGAND_LAMBDA {
      const R turned = native::negate_alternate<0>(swap_parts(sums[row * Parts + 1][v]));
      sum = conjugates ? sum - turned : sum + turned;
    });
  }
  if (task.accumulate)
    each_sum([&](R& sum, int row, int v) ARGAND_LAMBDA { sum += native::load<R>(place(row, v)); });
  if (bias != nullptr) {
    each_sum([&](R& sum, int row, int /*v*/) ARGAND_LAMBDA {
      sum += repeated<Real, Parts>(bias + row * Parts * sizeof(Real));
    });
  }
  each_sum([&](R& sum, int row, int v) ARGAND_LAMBDA { native::store(place(row, v), sum); });
}

// The tiles of some rows, between two offsets in the lines. They go down first, so that the part of
// the lines that they share stays in the first cache.
template <class Real, int Parts, int Rows, int Vectors>
void sum_tiles(const LineSums& task, int64_t first, int64_t last, int64_t begin, int64_t end) {
  for (int64_t group = 0; group < task.groups; ++group) {
    const std::byte* lines = task.lines + group * task.group_lines;
    for (int64_t at = begin; at < end; at += Vectors * register_bytes) {
      for (int64_t top = first; top < last; top += Rows) {
        for (int64_t i = 0; i < task.upcoming_count; ++i) request(task.upcoming[i]);
        const std::byte* factors[Rows];
        ARGAND_UNROLL
        for (int i = 0; i < Rows; ++i)
          factors[i] = task.factors + group * task.group_factors + task.row_offsets[top + i];
        const int64_t row = group * task.rows + top;
        sum_tile<Real, Parts, Rows, Vectors>(
            task, factors, lines + at, task.bias ? task.bias + row * Parts * sizeof(Real) : nullptr,
            task.out + row * task.out_row + at);
      }
    }
  }
}

// Covers the lines with the fewest tiles, whose widths differ by at most one vector.
template <class Real, int Parts, int Rows, int... Width>
ARGAND_PRIMITIVE void sum_rows(const LineSums& task, int64_t first, int64_t last,
                               std::integer_sequence<int, Width...> /*widths*/) {
  using Tiles = void (*)(const LineSums&, int64_t, int64_t, int64_t, int64_t);
  static constexpr Tiles by_width[] = {nullptr, sum_tiles<Real, Parts, Rows, Width + 1>...};
  if (first == last) return;
  const int64_t vectors = task.line_bytes / register_bytes;
  const int64_t tiles = (vectors - 1) / int64_t{sizeof...(Width)} + 1, width = vectors / tiles;
  const int64_t middle = vectors % tiles * (width + 1) * register_bytes;
  if (middle > 0) by_width[width + 1](task, first, last, 0, middle);
  by_width[width](task, first, last, middle, task.line_bytes);
}

template <class Real, int Parts, int Rows = line_tile_rows / Parts>
ARGAND_PRIMITIVE void sum_rows_from(const LineSums& task, int64_t first) {
  constexpr int fitting = sum_registers / (Rows * Parts);
  constexpr int widest = fitting < widest_tile ? fitting : widest_tile;
  int64_t last = task.rows - (task.rows - first) % Rows;
  // Three rows and then two keep the multipliers busier than four and then one.
  if (Rows > 3 && last > first && last + 1 == task.rows) last -= Rows;
  sum_rows<Real, Parts, Rows>(task, first, last, std::make_integer_sequence<int, widest>());
  if constexpr (Rows > 1) sum_rows_from<Real, Parts, Rows - 1>(task, last);
}

template <class Real, int Parts> void sum_lines(const LineSums& task) {
  sum_rows_from<Real, Parts>(task, 0);
}

// Adds the halves of a register until 16 bytes are left, and then the lanes of those.
template <class R> ARGAND_PRIMITIVE auto total_of(R x) {
  if constexpr (sizeof(R) > 16) {
    return total_of(native::half<0>(x) + native::half<1>(x));
  } else {
    const R pairs = x + swap_parts(x);
    return native::width<R> == 4 ? pairs[0] + pairs[native::width<R> / 2] : pairs[0];
  }
}

template <class Real, int Parts, int Rows>
ARGAND_OUTLINE void dot_rows(const LineDots& task, int64_t first) {
  using R = Register<Real>;
  for (int64_t group = 0; group < task.groups; ++group) {
    const std::byte* factors = task.factors + group * task.group_factors;
    const std::byte* lines[Rows];
    R sums[Rows][Parts];
    ARGAND_UNROLL
    for (int i = 0; i < Rows; ++i) {
      lines[i] = task.lines + group * task.group_lines + task.row_offsets[first + i];
      sums[i][0] = R{};
      sums[i][Parts - 1] = R{};
    }
    for (int64_t at = 0; at < task.line_bytes; at += register_bytes) {
      const auto mask = native::load<native::U32>(task.mask + at);
      const auto kept = [&](const std::byte* from) ARGAND_LAMBDA {
        return (R)(native::load<native::U32>(from + at) & mask);
      };
      const R factor = kept(factors);
      ARGAND_UNROLL
      for (int i = 0; i < Rows; ++i) {
        const R values = kept(lines[i]);
        sums[i][0] = multiply_add(values, factor, sums[i][0]);
        if constexpr (Parts == 2) sums[i][1] = multiply_add(values, swap_parts(factor), sums[i][1]);
        keep_order();
      }
    }
    Real* out = reinterpret_cast<Real*>(task.out + group * task.group_out) + first * Parts;
    ARGAND_UNROLL
    for (int i = 0; i < Rows; ++i) {
      out[i * Parts] += total_of(sums[i][0]);
      if constexpr (Parts == 2) out[2 * i + 1] += total_of(native::negate_alternate<1>(sums[i][1]));
    }
  }
}

// Nine rows are a window of 3 by 3, and as many as there are registers to address.
template <class Real, int Parts, int Rows = (Parts == 1 ? 9 : 5)>
ARGAND_PRIMITIVE void dot_rows_from(const LineDots& task, int64_t first) {
  for (; first + Rows <= task.rows; first += Rows) dot_rows<Real, Parts, Rows>(task, first);
  if constexpr (Rows > 1) dot_rows_from<Real, Parts, (Rows > 5 ? 5 : Rows - 1)>(task, first);
}

template <class Real, int Parts> void dot_lines(const LineDots& task) {
  dot_rows_from<Real, Parts>(task, 0);
}

template <class Real> void add(std::byte* to, const std::byte* from, int64_t bytes) {
  const auto add_at = [=]<class R>(int64_t at) ARGAND_LAMBDA {
    native::store(to + at, native::load<R>(to + at) + native::load<R>(from + at));
  };
  int64_t at = 0;
  for (; at + register_bytes <= bytes; at += register_bytes)
    add_at.template operator()<Register<Real>>(at);
  for (; at < bytes; at += sizeof(Real)) add_at.template operator()<Real>(at);
}

template <class Real, int Parts>
void interleave(std::byte* to, const std::byte* even, const std::byte* odd, int64_t line_bytes) {
  using R = Register<Real>;
  for (int64_t at = 0; at < line_bytes; at += register_bytes)
    store_in_turn<Parts>(to + 2 * at, native::load<R>(even + at), native::load<R>(odd + at));
}

template <class Real> Survey survey(const std::byte* from, int64_t bytes) {
  using R = Register<Real>;
  using Bits = decltype(R{} < R{});
  constexpr Real least = 4 * std::numeric_limits<Real>::min();
  constexpr Real most = std::numeric_limits<Real>::max();
  Bits large{}, small{};
  const auto look = [&](R values) ARGAND_LAMBDA {
    const R sizes = (R)((Bits)values & ~(Bits)-R{});
    large |= ~(sizes <= most);
    small |= sizes < least;
  };
  int64_t at = 0;
  for (; at + register_bytes <= bytes; at += register_bytes) look(native::load<R>(from + at));
  for (; at < bytes; at += sizeof(Real)) look(native::splat<R>(native::load<Real>(from + at)));
  return {!any_lane(large), !any_lane(large | small)};
}

}  // namespace

ConvolutionKernels convolution_kernels(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> ConvolutionKernels {
    using Real = detail::RealType<detail::ComputeType<T>>;
    if constexpr (std::is_floating_point_v<Real>) {
      constexpr int parts = detail::is_complex_type<T> ? 2 : 1;
      return {register_bytes,
              sum_registers * register_bytes / parts,
              sum_lines<Real, parts>,
              dot_lines<Real, parts>,
              add<Real>,
              survey<Real>,
              interleave<Real, parts>};
    } else {
      return {};
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
