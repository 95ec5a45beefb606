// Moves the operands of a matrix product into the layout and dtype that its kernels read. A row
// that is no multiple of the vector ends with a vector that overlaps the one before.
#include "cpu/gemm_kernels.h"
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
    cover(bytes.columns, Bytes, [=](int64_t at) { std::memcpy(target + at, source + at, Bytes); });
  });
}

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
  using Word = std::conditional_t<Size == 4, float, double>;
  constexpr int side = 16 / Size;
  if constexpr (Bytes > 16) {
    if (extent.columns * Size < Bytes) return transpose<Size, Bytes / 2>(source, target, extent);
  }
  const int64_t from_column = source.column, to_row = target.row;
  for (int64_t n = 0; n < extent.count; ++n) {
    const std::byte* from = source.data + n * source.batch;
    std::byte* to = target.data + n * target.batch;
    cover(extent.columns, Bytes / Size, [&](int64_t j) __attribute__((always_inline)) {
      cover(extent.rows, side, [&](int64_t i) __attribute__((always_inline)) {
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

template <int Size> void copy(const Source& from, const Target& to, Extent extent) {
  if (from.column == Size)
    return copy_rows(from, to, {extent.count, extent.rows, extent.columns * Size});
  if constexpr (Size >= 4) {
    if (from.row == Size && extent.rows * Size >= 16 && extent.columns * Size >= 16)
      return transpose<Size>(from, to, extent);
  }
  // Element by element, along the batch if the rows are too short to pay for a loop.
  Source source = from;
  Target target = to;
  if (extent.columns < 8 && extent.count > extent.columns) {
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
        for (int i = 0; i < 4 * lanes; i += lanes) store(out + at + i, load(in + at + i));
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
