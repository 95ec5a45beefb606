// The passes of batch normalisation that have their coefficients ready for each column or channel.
#include "cpu/loops/parts.h"
#include "cpu/loops/runs.h"
#include "cpu/moves.h"
#include "cpu/nn/normalization_kernels.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

template <class T> ARGAND_PRIMITIVE Lane<T> difference(Lane<T> a, Lane<T> b) {
  return from_parts<T>([&](int p) ARGAND_LAMBDA { return part(a, p) - part(b, p); });
}

template <class T>
void sum_columns(const NormalizedColumns& given, int64_t begin, int64_t end, double* sums) {
  using C = detail::ComputeType<T>;
  using V = Vec<PartOf<T>>;
  constexpr int parts = part_count<T>;
  constexpr int64_t few = 8;                // rows that are added before their sum is widened
  const NormalizedColumns problem = given;  // a copy, which stores cannot alias
  const int64_t columns = problem.columns;
  const Runs<PartOf<T>> runs(columns);
  const auto *x = static_cast<const T*>(problem.x), *grad = static_cast<const T*>(problem.grad);
  for (int64_t first = begin; first < end; first += few) {
    const int64_t last = first + few < end ? first + few : end;
    runs.each([&](auto place) ARGAND_LAMBDA {
      const Lane<T> centre = place.get(static_cast<const C*>(problem.centre));
      V partial[4 * parts];
      ARGAND_UNROLL
      for (int i = 0; i < 4 * parts; ++i) partial[i] = V(0);
      for (int64_t at = first * columns; at < last * columns; at += columns) {
        __builtin_prefetch(x + at + place.at + few * columns);
        const Lane<T> deviation = difference<T>(place.get(x + at), centre);
        ARGAND_UNROLL
        for (int p = 0; p < parts; ++p) {
          partial[p] += part(deviation, p);
          partial[parts] = fma(part(deviation, p), part(deviation, p), partial[parts]);
        }
        if (grad == nullptr) continue;
        __builtin_prefetch(grad + at + place.at + few * columns);
        const Lane<T> pull = place.get(grad + at), product = times_conjugate(pull, deviation);
        ARGAND_UNROLL
        for (int p = 0; p < parts; ++p) {
          partial[2 * parts + p] += part(pull, p);
          partial[3 * parts + p] += part(product, p);
        }
      }
      ARGAND_UNROLL
      for (int i = 0; i < 4 * parts; ++i) {
        if (i > parts && grad == nullptr) break;
        place.put(sums + i * columns,
                  place.get(sums + i * columns) + convert<double>(place.keep(partial[i])));
      }
    });
  }
}

template <class T> void map_columns(const NormalizedColumns& given, int64_t begin, int64_t end) {
  using C = detail::ComputeType<T>;
  const NormalizedColumns problem = given;
  const Runs<PartOf<T>> runs(problem.columns);
  for (int64_t at = begin * problem.columns; at < end * problem.columns; at += problem.columns) {
    runs.each([&](auto place) ARGAND_LAMBDA {
      const auto own = [&](const void* array)
                           ARGAND_LAMBDA { return place.get(static_cast<const C*>(array)); };
      const auto next = [&](const void* rows) ARGAND_LAMBDA {
        prefetch<cache_line>(static_cast<const T*>(rows) + at + place.at);
        return place.get(static_cast<const T*>(rows) + at);
      };
      const Lane<T> deviation = difference<T>(difference<T>(next(problem.x), own(problem.centre)),
                                              own(problem.correction));
      Lane<T> shift = own(problem.shift);
      if (problem.grad) shift = times_plus(next(problem.grad), own(problem.pull), shift);
      place.put(static_cast<T*>(problem.out) + at,
                times_plus(deviation, own(problem.scale), shift));
    });
  }
}

template <class T>
void rescale_channels(const RescaledChannels& given, int64_t begin, int64_t end) {
  using C = detail::ComputeType<T>;
  using V = Vec<C>;
  const RescaledChannels problem = given;
  const auto *centres = static_cast<const C*>(problem.centre),
             *scales = static_cast<const C*>(problem.scale),
             *shifts = static_cast<const C*>(problem.shift);
  const Runs<C> runs(problem.length);
  const T* x = static_cast<const T*>(problem.x) + begin * problem.length;
  T* out = static_cast<T*>(problem.out) + begin * problem.length;
  int64_t channel = problem.channels == 0 ? 0 : begin % problem.channels;
  for (int64_t left = end - begin; left > 0; --left, x += problem.length, out += problem.length) {
    const auto write = [&](auto place, V centre, V scale, V shift) ARGAND_LAMBDA {
      prefetch<cache_line>(x + place.at);
      place.put(out, fma(place.get(x) - centre, scale, shift));
    };
    if (problem.channels == 0) {
      runs.each([&](auto place) ARGAND_LAMBDA {
        write(place, place.get(centres), place.get(scales), place.get(shifts));
      });
      continue;
    }
    const V centre(centres[channel]), scale(scales[channel]), shift(shifts[channel]);
    runs.each([&](auto place) ARGAND_LAMBDA { write(place, centre, scale, shift); });
    if (++channel == problem.channels) channel = 0;
  }
}

}  // namespace

ChannelKernels channel_kernels(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> ChannelKernels {
    if constexpr (is_floating_point(dtype_of<T>) && !detail::is_float8_type<T>) {
      return {sum_columns<T>, map_columns<T>, rescale_channels<T>};
    } else if constexpr (is_complex(dtype_of<T>)) {
      return {sum_columns<T>, map_columns<T>, nullptr};
    } else {
      return {};
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
