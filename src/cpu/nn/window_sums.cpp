// Overlapping windows, added into the image that they came from.
#include "core/parallel.h"
#include "cpu/backend.h"
#include "generated/cpu.h"
#include "meta/windows.h"

namespace argand::cpu {
namespace {

// One of the four axes of places and taps, with its strides in parts of elements.
struct WindowAxis {
  int64_t size, from, to;
};

template <class R, int Parts> void add_line(const R* from, R* to, WindowAxis line) {
  if (line.from != Parts || line.to != Parts) {
    for (int64_t i = 0; i < line.size; ++i) {
      for (int p = 0; p < Parts; ++p) to[i * line.to + p] += from[i * line.from + p];
    }
    return;
  }
  // Groups of a fixed size are what the compiler vectorises at -O2.
  constexpr int64_t group = 16 / sizeof(R);
  int64_t done = 0;
  for (; done + group <= line.size * Parts; done += group) {
    ARGAND_INDEPENDENT
    for (int64_t i = 0; i < group; ++i) to[done + i] += from[done + i];
  }
  for (; done < line.size * Parts; ++done) to[done] += from[done];
}

template <class R, int Parts>
void add_windows(const Tensor& x, const Shape& window_strides, const Tensor& out) {
  const int64_t leading = x.ndim() - 4, plane = out.shape()[leading] * out.shape().back() * Parts;
  std::array<WindowAxis, 4> axes{};
  for (int i = 0; i < 4; ++i) {
    axes[i] = {x.shape()[leading + i], x.strides()[leading + i] * Parts,
               window_strides[leading + i] * Parts};
  }
  // x is read in the order of its memory, but for short lines, which cost more than they save.
  std::ranges::stable_sort(axes, std::greater(), [](WindowAxis axis) {
    return std::pair(std::max<int64_t>(8 - axis.size, 0), std::abs(axis.from));
  });
  const int64_t images = out.size() * Parts / plane;
  detail::parallel_for(
      images, (1 << 15) / (x.size() / images) + 1, [&](int64_t begin, int64_t end) {
        const auto [a, b, c, line] = axes;
        for (int64_t image = begin; image < end; ++image) {
          const R* from = static_cast<const R*>(x.raw_data());
          for (int64_t axis = leading, rest = image; axis-- > 0; rest /= x.shape()[axis])
            from += rest % x.shape()[axis] * x.strides()[axis] * Parts;
          R* to = static_cast<R*>(out.raw_data()) + image * plane;
          std::fill_n(to, plane, 0);
          for (int64_t i = 0; i < a.size; ++i) {
            for (int64_t j = 0; j < b.size; ++j) {
              for (int64_t k = 0; k < c.size; ++k)
                add_line<R, Parts>(from + i * a.from + j * b.from + k * c.from,
                                   to + i * a.to + j * b.to + k * c.to, line);
            }
          }
        }
      });
}

}  // namespace

// With axes after the windows', the composite has long lines.
bool sum_windows_accepts(const Tensor& x, int64_t axis) {
  return is_inexact(x.dtype()) && axis >= 0 && axis == x.ndim() - 4;
}

void sum_windows_kernel(const DeviceContext& /*context*/, const Tensor& x, int64_t axis,
                        const Shape& size, const Shape& stride, const Shape& dilation,
                        const Tensor& out) {
  const Shape strides =
      meta::windows_layout(out.shape(), out.strides(), axis, size, stride, dilation).second;
  detail::visit_dtype(x.dtype(), [&]<class T>() {
    if constexpr (std::is_floating_point_v<detail::RealType<T>>)
      add_windows<detail::RealType<T>, detail::is_complex_type<T> ? 2 : 1>(x, strides, out);
  });
}

}  // namespace argand::cpu
