// The places of the maxima of adaptive and fractional windows.
#include <cmath>

#include "core/parallel.h"
#include "cpu/backend.h"
#include "generated/cpu.h"

namespace argand::cpu {
namespace {

struct Interval {
  int64_t start, stop;
};

// The lengths and the windows of a volume's three axes. An image has a first axis of length 1.
struct Boxes {
  int64_t lengths[3] = {1, 1, 1};
  std::vector<Interval> along[3] = {{{0, 1}}, {{0, 1}}, {{0, 1}}};
};

template <class T> int64_t place_of_maximum(const T* volume, const Boxes& boxes, Interval depths,
                                            Interval rows, Interval columns) {
  const auto start_of = [&](int64_t depth, int64_t row) {
    return (depth * boxes.lengths[1] + row) * boxes.lengths[2];
  };
  int64_t place = start_of(depths.start, rows.start) + columns.start;
  T best = volume[place];
  for (int64_t depth = depths.start; depth < depths.stop; ++depth) {
    for (int64_t row = rows.start; row < rows.stop; ++row) {
      const int64_t start = start_of(depth, row);
      for (int64_t at = start + columns.start; at < start + columns.stop; ++at) {
        const T next = volume[at];
        if (std::isnan(next)) [[unlikely]]
          return at;
        // Without a branch, since in a small window no outcome is the likely one.
        place += (at - place) & -int64_t{next > best};
        best = std::max(best, next);
      }
    }
  }
  return place;
}

template <class T> void find_maxima(const Tensor& x, const Boxes& boxes, const Tensor& out) {
  const int64_t volumes = x.shape()[0] * x.shape()[1], size = x.size() / volumes;
  detail::parallel_for(volumes, (1 << 14) / size + 1, [&](int64_t begin, int64_t end) {
    int64_t* places = static_cast<int64_t*>(out.raw_data()) + begin * (out.size() / volumes);
    for (int64_t n = begin; n < end; ++n) {
      const T* volume = static_cast<const T*>(x.raw_data()) + n * size;
      for (const Interval depths : boxes.along[0]) {
        for (const Interval rows : boxes.along[1]) {
          for (const Interval columns : boxes.along[2])
            *places++ = place_of_maximum(volume, boxes, depths, rows, columns);
        }
      }
    }
  });
}

}  // namespace

bool places_of_maxima_accepts(const Tensor& x) { return x.size() > 0; }

void places_of_maxima_kernel(const DeviceContext& context, const Tensor& x,
                             const std::optional<Tensor>& bounds, const Tensor& out) {
  const Tensor listed = bounds ? dense(context, *bounds, DType::int64) : Tensor();
  const auto* given = bounds ? static_cast<const Interval*>(listed.raw_data()) : nullptr;
  Boxes boxes;
  for (int64_t axis = 2; axis < x.ndim(); ++axis) {
    const int64_t length = x.shape()[axis], size = out.shape()[axis], own = axis + 3 - x.ndim();
    boxes.lengths[own] = length;
    boxes.along[own].clear();
    for (int64_t i = 0; i < size; ++i) {
      const Interval window =
          given ? *given++ : Interval{i * length / size, ((i + 1) * length + size - 1) / size};
      boxes.along[own].push_back({std::clamp<int64_t>(window.start, 0, length - 1),
                                  std::clamp<int64_t>(window.stop, 0, length)});
    }
  }
  const auto run = x.dtype() == DType::float64 ? find_maxima<double> : find_maxima<float>;
  run(dense(context, x, x.dtype()), boxes, out);
}

}  // namespace argand::cpu
