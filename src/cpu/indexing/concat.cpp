// Joining tensors.
#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/copy.h"
#include "generated/cpu.h"

namespace argand::cpu {
namespace {

constexpr int64_t grain_bytes = 1 << 17;

// Copies a contiguous x, in rows of `width` elements, to rows that are `pitch` elements apart.
void copy_rows(char* to, int64_t pitch, const Tensor& x, int64_t width, bool streams) {
  const int64_t size = itemsize(x.dtype());
  const auto* from = static_cast<const char*>(x.raw_data());
  const int64_t rows = x.size() / width;
  const auto copy = [&](int64_t row, int64_t row_count, int64_t column, int64_t column_count) {
    copy_block(to + (row * pitch + column) * size, {pitch * size, size},
               from + (row * width + column) * size, {width * size, size}, row_count, column_count,
               size, streams);
  };
  if (rows == 1) {
    detail::parallel_for(width, grain_bytes / size,
                         [&](int64_t begin, int64_t end) { copy(0, 1, begin, end - begin); });
  } else {
    detail::parallel_for(rows, grain_bytes / (width * size) + 1,
                         [&](int64_t begin, int64_t end) { copy(begin, end - begin, 0, width); });
  }
}

}  // namespace

void concat_kernel(const DeviceContext& context, const std::vector<Tensor>& arrays, int64_t axis,
                   const Tensor& out) {
  const int64_t inner = out.strides()[axis];
  int64_t offset = 0;
  for (const Tensor& x : arrays) {
    if (x.size() == 0) continue;
    const int64_t width = x.shape()[axis] * inner;
    if (x.is_contiguous()) {
      copy_rows(static_cast<char*>(out.raw_data()) + offset, out.shape()[axis] * inner, x, width,
                outgrows_cache(2 * out.size() * itemsize(out.dtype())));
    } else {
      plan::Program program;
      program.finish(program.input(x), x.dtype());
      run_program(context, program,
                  detail::alias(out, {x.shape(), out.strides(), offset, x.dtype()}));
    }
    offset += width * itemsize(x.dtype());
  }
}

}  // namespace argand::cpu
