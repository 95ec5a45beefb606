// Copies, transposes and converts batches of matrices. A row that is no multiple of the vector ends
// with a vector that overlaps the one before.
#include "cpu/moves.h"

#include "cpu/simd/memory.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

// Calls body(start) for spans of `span` that cover [0, length), which is at least that long.
template <class Body> ARGAND_PRIMITIVE void cover(int64_t length, int span, Body body) {
  const int64_t last = length - span;
  for (int64_t start = 0; start < last; start += span) body(start);
  body(last);
}

template <class Body>
ARGAND_PRIMITIVE void for_each_row(Source from, Target to, Extent extent, Body body) {
  for (int64_t n = 0; n < extent.count; ++n) {
    const std::byte* source = from.data + n * from.batch;
    std::byte* target = to.data + n * to.batch;
    for (int64_t i = 0; i < extent.rows; ++i, source += from.row, target += to.row)
      body(source, target);
  }
}

template <int Bytes = register_bytes>
void copy_rows(const Source& from, const Target& to, Extent bytes) {
  if constexpr (Bytes > 1) {
    if (bytes.columns < Bytes) return copy_rows<Bytes / 2>(from, to, bytes);
  }
  if (bytes.columns <= 2 * Bytes) {
    const int64_t last = bytes.columns - Bytes;
    return for_each_row(from, to, bytes, [=](const std::byte* source, std::byte* target) {
      std::memcpy(target, source, Bytes);
      std::memcpy(target + last, source + last, Bytes);
    });
  }
  for_each_row(from, to, bytes, [=](const std::byte* source, std::byte* target) {
    cover(bytes.columns, 2 * Bytes, [=](int64_t at) {
      using R = Register<uint8_t, Bytes>;
      const R first = native::load<R>(source + at), second = native::load<R>(source + at + Bytes);
      native::store(target + at, first);
      native::store(target + at + Bytes, second);
    });
  });
}

// Floats where there is a choice, since their shuffles take two registers.
template <int Size> using WordOfSize = std::conditional_t<
    Size == 1, uint8_t,
    std::conditional_t<Size == 2, uint16_t, std::conditional_t<Size == 4, float, double>>>;

// 16 bytes from each of several places `stride` apart.
template <class Word, int Bytes>
ARGAND_PRIMITIVE Register<Word, Bytes> load_groups(const std::byte* from, int64_t stride) {
  if constexpr (Bytes == 16) {
    return native::load<Register<Word, 16>>(from);
  } else {
    return native::join(load_groups<Word, Bytes / 2>(from, stride),
                        load_groups<Word, Bytes / 2>(from + Bytes / 32 * stride, stride));
  }
}

// Interleaves the lanes of two registers, within each group of 16 bytes.
template <int High, class R> ARGAND_PRIMITIVE R interleave(R a, R b) {
  constexpr int width = native::width<R>;
  return native::shuffle<width>(a, b, MergePattern<width, 16 / sizeof(a[0]), High>());
}

// The source's columns are contiguous. Each step turns 16 bytes from each of a register's worth
// of columns into whole registers of rows, with shuffles that never cross a group of 16 bytes.
template <int Size, int Bytes = register_bytes>
void transpose(const Source& source, const Target& target, Extent extent) {
  using Word = WordOfSize<Size>;
  constexpr int side = 16 / Size;
  if constexpr (Bytes > 16) {
    if (extent.columns * Size < Bytes) return transpose<Size, Bytes / 2>(source, target, extent);
  }
  const int64_t from_column = source.column, to_row = target.row;
  const bool far = from_column >= 16 * cache_line;
  for (int64_t n = 0; n < extent.count; ++n) {
    const std::byte* from = source.data + n * source.batch;
    std::byte* to = target.data + n * target.batch;
    cover(extent.columns, Bytes / Size, [&](int64_t j) __attribute__((always_inline)) {
      cover(extent.rows, side, [&](int64_t i) __attribute__((always_inline)) {
        // The processor does not foresee a jump to columns that are pages away.
        if (far && i * Size % cache_line == 0) {
          ARGAND_UNROLL
          for (int c = 0; c < Bytes / Size; ++c)
            __builtin_prefetch(from + (j + 8 + Bytes / Size + c) * from_column + i * Size, 0, 2);
        }
        Register<Word, Bytes> block[side];
        ARGAND_UNROLL
        for (int c = 0; c < side; ++c)
          block[c] =
              load_groups<Word, Bytes>(from + (j + c) * from_column + i * Size, side * from_column);
        // Each perfect shuffle moves one bit of the column index into the row index.
        ARGAND_UNROLL
        for (int round = 1; round < side; round *= 2) {
          Register<Word, Bytes> mixed[side];
          ARGAND_UNROLL
          for (int c = 0; c < side / 2; ++c) {
            mixed[2 * c] = interleave<0>(block[c], block[c + side / 2]);
            mixed[2 * c + 1] = interleave<1>(block[c], block[c + side / 2]);
          }
          ARGAND_UNROLL
          for (int c = 0; c < side; ++c) block[c] = mixed[c];
        }
        ARGAND_UNROLL
        for (int r = 0; r < side; ++r) native::store(to + (i + r) * to_row + j * Size, block[r]);
      });
    });
  }
}

// Each row is one element, repeated.
template <int Size, int Bytes = register_bytes>
void repeat(const Source& from, const Target& to, Extent extent) {
  const int64_t bytes = extent.columns * Size;
  if constexpr (Bytes > Size) {
    if (bytes < Bytes) return repeat<Size, Bytes / 2>(from, to, extent);
  }
  using Word = WordOfSize<Size>;
  using R = Register<Word, Bytes>;
  for_each_row(from, to, extent, [=](const std::byte* source, std::byte* target) {
    const R one = {native::load<Word>(source)};
    const R value = native::shuffle<Bytes / Size>(one, one, [](int /*i*/) { return 0; });
    const auto store_both = [=](int64_t first, int64_t second) {
      native::store(target + first, value);
      native::store(target + second, value);
    };
    if (bytes <= 2 * Bytes) return store_both(0, bytes - Bytes);
    cover(bytes, 2 * Bytes, [=](int64_t at) { store_both(at, at + Bytes); });
  });
}

// Takes every second element, as of a complex part or a step of 2, or with Step -1 reverses. The
// rows have at least 16 bytes.
template <int Size, int Step, int Bytes = register_bytes>
void pick(const Source& from, const Target& to, Extent extent) {
  if constexpr (Bytes > 16) {
    if (extent.columns * Size < Bytes) return pick<Size, Step, Bytes / 2>(from, to, extent);
  }
  using R = Register<WordOfSize<Size>, Bytes>;
  static constexpr int width = native::width<R>;
  for_each_row(from, to, extent, [=](const std::byte* source, std::byte* target) {
    cover(extent.columns, width, [=](int64_t j) {
      const std::byte* first = source + j * Step * Size;
      // The second register ends at the last wanted element, since the next may not exist.
      const R other = native::load<R>(first + (Step < 0 ? -1 : 1) * (width - 1) * Size);
      if constexpr (Step < 0) {
        native::store(target + j * Size,
                      native::shuffle<width>(other, other, [](int i) { return width - 1 - i; }));
      } else {
        prefetch<Step * Bytes>(first, 4096);
        // First within groups of 16 bytes, which is cheap, and then the halves of those groups.
        const auto halves = (Register<double, Bytes>)native::shuffle<width>(
            native::load<R>(first), other, [](int i) {
              constexpr int side = 16 / Size;
              return i / side * side +
                     (i % side < side / 2 ? i % side * 2 : width + i % side * 2 - side + 1);
            });
        native::store(target + j * Size, native::shuffle<Bytes / 8>(halves, halves, [](int i) {
                        return 2 * i % (Bytes / 8) + 2 * i / (Bytes / 8);
                      }));
      }
    });
  });
}

template <int Size> void copy(const Source& from, const Target& to, Extent extent) {
  if (from.column == Size)
    return copy_rows(from, to, {extent.count, extent.rows, extent.columns * Size});
  if constexpr (Size <= 8) {
    if (from.column == 0) return repeat<Size>(from, to, extent);
  }
  if (from.row == Size && extent.rows * Size >= 16 && extent.columns * Size >= 16)
    return transpose<Size>(from, to, extent);
  if constexpr (Size <= 8) {
    const bool long_rows = extent.columns * Size >= 16;
    if (long_rows && from.column == 2 * Size) return pick<Size, 2>(from, to, extent);
    if (long_rows && from.column == -Size) return pick<Size, -1>(from, to, extent);
  }
  // Element by element, along a longer axis if the rows are too short to pay for a loop.
  Source source = from;
  Target target = to;
  if (extent.columns < 8 && extent.rows > extent.count && extent.rows > extent.columns) {
    source = {from.data, from.batch, from.column, from.row};
    target = {to.data, to.batch, to.column, to.row};
    extent = {extent.count, extent.columns, extent.rows};
  } else if (extent.columns < 8 && extent.count > extent.columns) {
    source = {from.data, from.row, from.column, from.batch};
    target = {to.data, to.row, to.column, to.batch};
    extent = {extent.rows, extent.columns, extent.count};
  }
  for_each_row(source, target, extent, [=](const std::byte* in, std::byte* out) {
#pragma GCC unroll 4
    for (int64_t j = 0; j < extent.columns; ++j)
      std::memcpy(out + j * target.column, in + j * source.column, Size);
  });
}

// Both types compute in the same lanes, so a load and a store convert between them.
template <class From, class To, int Parts>
void convert_rows(const Source& from, const Target& to, Extent extent) {
  const int64_t length = extent.columns * Parts;
  if (length >= lanes) {
    for_each_row(from, to, extent, [=](const std::byte* source, std::byte* target) {
      const auto* in = reinterpret_cast<const From*>(source);
      auto* out = reinterpret_cast<To*>(target);
      int64_t at = 0;
      for (; at + 4 * lanes <= length; at += 4 * lanes) {
        ARGAND_UNROLL
        for (int i = 0; i < 4 * lanes; i += 2 * lanes)
          store_two(out + at + i, load(in + at + i), load(in + at + i + lanes));
      }
      for (; at + lanes <= length; at += lanes) store(out + at, load(in + at));
      if (at < length) store(out + length - lanes, load(in + length - lanes));
    });
    return;
  }
  for_each_row(from, to, extent, [=](const std::byte* source, std::byte* target) {
    From padded[lanes] = {};
    To converted[lanes];
    std::memcpy(padded, source, length * sizeof(From));
    store(converted, load(padded));
    std::memcpy(target, converted, length * sizeof(To));
  });
}

}  // namespace

void stream_rows(const Source& from, const Target& to, Extent bytes) {
  for_each_row(from, to, bytes, [=](const std::byte* source, std::byte* target) {
    int64_t at = -reinterpret_cast<intptr_t>(target) & (cache_line - 1);
    if (at > 0) std::memmove(target, source, at);
    for (; at + cache_line <= bytes.columns; at += cache_line) {
      ARGAND_UNROLL
      for (int i = 0; i < cache_line; i += register_bytes)
        native::stream(target + at + i, native::load<native::I64>(source + at + i));
    }
    if (at < bytes.columns) std::memmove(target + at, source + at, bytes.columns - at);
  });
  native::finish_streaming();
}

MoveKernel copy_kernel(int64_t itemsize) {
  constexpr MoveKernel kernels[] = {copy<1>, copy<2>, copy<4>, copy<8>, copy<16>};
  return kernels[__builtin_ctzll(itemsize)];
}

MoveKernels move_kernels(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> MoveKernels {
    if constexpr (detail::is_compute_type<T>) {
      return {copy<sizeof(T)>, nullptr, nullptr};
    } else {
      using Stored = detail::RealType<T>;
      using Wide = detail::ComputeType<Stored>;
      constexpr int parts = sizeof(T) / sizeof(Stored);
      return {copy<sizeof(T)>, convert_rows<Stored, Wide, parts>,
              convert_rows<Wide, Stored, parts>};
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
