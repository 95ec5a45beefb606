#include "cpu/copy.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "argand/settings.h"
#include "cpu/moves.h"

namespace argand::cpu {
namespace {

template <class T> void fill_items(T* to, T value, int64_t count) {
  constexpr int64_t group = 64 / sizeof(T);
  T pattern[group];
  for (T& item : pattern) item = value;
  for (; count >= group; count -= group, to += group) std::memcpy(to, pattern, sizeof pattern);
  for (int64_t i = 0; i < count; ++i) to[i] = value;
}

template <class T>
void copy_run(char* to, int64_t to_stride, const char* from, int64_t from_stride, int64_t count) {
  constexpr int64_t size = sizeof(T);
  if (to_stride == size && from_stride == size) {
    std::memmove(to, from, count * size);
  } else if (to_stride == size && from_stride == 0) {
    fill_items(reinterpret_cast<T*>(to), *reinterpret_cast<const T*>(from), count);
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i)
      std::memmove(to + i * to_stride, from + i * from_stride, size);
  }
}

}  // namespace

void copy_block(void* to, BlockStrides to_strides, const void* from, BlockStrides from_strides,
                int64_t rows, int64_t columns, int64_t itemsize, bool streams) {
  if (to_strides.column == itemsize && rows * columns >= 16) {
    const Source source{static_cast<const std::byte*>(from), 0, from_strides.row,
                        from_strides.column};
    const Target target{static_cast<std::byte*>(to), 0, to_strides.row, itemsize};
    if (streams && from_strides.column == itemsize && columns * itemsize >= 16 * cache_line)
      return ARGAND_ACTIVE(stream_rows)(source, target, {1, rows, columns * itemsize});
    return ARGAND_ACTIVE(copy_kernel)(itemsize)(source, target, {1, rows, columns});
  }
  const bool transposed =
      from_strides.row != 0 && std::abs(from_strides.row) < std::abs(from_strides.column);
  if (columns * itemsize < 32 && columns < 8 ? rows > columns : transposed && rows >= 8) {
    std::swap(rows, columns);
    std::swap(to_strides.row, to_strides.column);
    std::swap(from_strides.row, from_strides.column);
  }
  visit_item_size(itemsize, [&]<class T>() {
    for (int64_t row = 0; row < rows; ++row) {
      copy_run<T>(static_cast<char*>(to) + row * to_strides.row, to_strides.column,
                  static_cast<const char*>(from) + row * from_strides.row, from_strides.column,
                  columns);
    }
  });
}

bool outgrows_cache(int64_t bytes) {
  static const int64_t cache_bytes = [] {
    constexpr int64_t usual = int64_t{32} << 20;
#ifdef _SC_LEVEL3_CACHE_SIZE
    // A larger cache is shared among many cores.
    if (const int64_t size = sysconf(_SC_LEVEL3_CACHE_SIZE); size > 0) return std::min(size, usual);
#endif
    return usual;
  }();
  // The rest holds the caller's other tensors, and other cores' data. Threads add to the cache's
  // bandwidth and not to main memory's, so with several it pays to stay in the cache for longer.
  return bytes >= cache_bytes / 4 * (get_num_threads() > 1 ? 3 : 2);
}

void fill(void* to, const void* element, int64_t count, int64_t itemsize) {
  // The C library clears cached memory faster than the loop does, and other memory more slowly.
  constexpr char zero[16] = {};
  if (count >= 1024 && count * itemsize <= 4 << 20 && std::memcmp(element, zero, itemsize) == 0) {
    std::memset(to, 0, count * itemsize);
    return;
  }
  visit_item_size(itemsize, [&]<class T>() {
    fill_items(static_cast<T*>(to), *static_cast<const T*>(element), count);
  });
}

}  // namespace argand::cpu
