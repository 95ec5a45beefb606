// Arithmetic progressions, and the triangles of matrices.
#include "core/parallel.h"
#include "cpu/backend.h"
#include "generated/cpu.h"

namespace argand::cpu {
namespace {

// Computes in `Wide`, in groups of a fixed size, which are what the compiler vectorises at -O2.
template <class T, class Wide> void fill_progression(Wide start, Wide step, const Tensor& out) {
  static constexpr Wide places[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  T* values = static_cast<T*>(out.raw_data());
  detail::parallel_for(out.size(), 1 << 15, [=](int64_t begin, int64_t end) {
    // Copies, which the writes cannot alias.
    const Wide first = start, gap = step;
    for (; begin + 16 <= end; begin += 16) {
      const auto base = static_cast<Wide>(begin);
#pragma GCC unroll 4
      for (int i = 0; i < 16; ++i)
        values[begin + i] = static_cast<T>((base + places[i]) * gap + first);
    }
    for (; begin < end; ++begin)
      values[begin] = static_cast<T>(static_cast<Wide>(begin) * gap + first);
  });
}

}  // namespace

void progression_kernel(const DeviceContext& /*context*/, const Scalar& start, const Scalar& step,
                        const Tensor& out) {
  if (is_integer(out.dtype())) {
    fill_progression<uint64_t>(start.to<uint64_t>(), step.to<uint64_t>(), out);
  } else if (out.dtype() == DType::float32) {
    fill_progression<float>(start.real(), step.real(), out);
  } else {
    fill_progression<double>(start.real(), step.real(), out);
  }
}

void triangle_kernel(const DeviceContext& context, const Tensor& x, int64_t k, bool lower,
                     const Tensor& out) {
  const Tensor source = dense(context, x, x.dtype());
  const int64_t rows = x.shape()[x.ndim() - 2];
  const int64_t columns = x.shape().back();
  const int64_t size = itemsize(x.dtype());
  const int64_t width = columns * size;
  const int64_t shift = std::clamp(k, -rows, columns) + (lower ? 1 : 0);
  detail::parallel_for(x.size() / columns, (1 << 17) / width + 1, [&](int64_t begin, int64_t end) {
    const char* from = static_cast<const char*>(source.raw_data()) + begin * width;
    char* to = static_cast<char*>(out.raw_data()) + begin * width;
    for (int64_t row = begin % rows; begin < end; ++begin, from += width, to += width) {
      const int64_t cut = std::clamp<int64_t>(row + shift, 0, columns) * size;
      if (lower) {
        std::memcpy(to, from, cut);
        std::memset(to + cut, 0, width - cut);
      } else {
        std::memset(to, 0, cut);
        std::memcpy(to + cut, from + cut, width - cut);
      }
      if (++row == rows) row = 0;
    }
  });
}

}  // namespace argand::cpu
