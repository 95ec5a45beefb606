// Pooling with a lane for each window of a staged image, or for each channel.
#include "cpu/loops/runs.h"
#include "cpu/nn/pooling_kernels.h"
#include "math/arithmetic.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

template <class C> void pool_largest(const PooledRun& given) {
  const PooledRun run = given;  // a copy, which stores cannot alias
  for (int64_t at = 0; at < run.count; at += lanes) {
    const C* image = static_cast<const C*>(run.image) + at;
    Vec<C> best = load(image + run.offsets[0]);
    for (int64_t tap = 1; tap < run.taps; ++tap)
      best = math::maximum(best, load(image + run.offsets[tap]));
    store(static_cast<C*>(run.pooled) + at, best);
  }
}

template <class C> void pool_sum(const PooledRun& given) {
  const PooledRun run = given;
  for (int64_t at = 0; at < run.count; at += lanes) {
    const C* image = static_cast<const C*>(run.image) + at;
    Vec<double> total(0);
    for (int64_t tap = 0; tap < run.taps; ++tap)
      total += convert<double>(load(image + run.offsets[tap]));
    store(static_cast<C*>(run.pooled) + at, convert<C>(total));
  }
}

// A tap at a time, since a load that overlaps a recent store in part would wait for it.
template <class C> void spread(const PooledRun& given) {
  const PooledRun run = given;
  for (int64_t tap = 0; tap < run.taps; ++tap) {
    C* image = static_cast<C*>(run.image) + run.offsets[tap];
    for (int64_t at = 0; at < run.count; at += lanes)
      store(image + at, load(image + at) + load(static_cast<const C*>(run.pooled) + at));
  }
}

template <class C>
void spread_to_largest(const PooledRun& given, const void* inside, void* grad, void* out) {
  using V = Vec<C>;
  const PooledRun run = given;
  auto* shares = static_cast<C*>(grad);
  const auto if_largest = [&](int64_t offset, int64_t at, const C* then) ARGAND_LAMBDA {
    const V x = load(static_cast<const C*>(run.image) + offset + at);
    return select((x == load(static_cast<const C*>(run.pooled) + at)) | math::isnan(x), load(then),
                  V(0));
  };
  for (int64_t at = 0; at < run.count; at += lanes) {
    V ties(0);
    for (int64_t tap = 0; tap < run.taps; ++tap)
      ties +=
          if_largest(run.offsets[tap], at, static_cast<const C*>(inside) + run.offsets[tap] + at);
    store(shares + at, load(shares + at) / larger(ties, V(1)));
  }
  for (int64_t tap = 0; tap < run.taps; ++tap) {
    const int64_t offset = run.offsets[tap];
    C* sums = static_cast<C*>(out) + offset;
    for (int64_t at = 0; at < run.count; at += lanes)
      store(sums + at, load(sums + at) + if_largest(offset, at, shares + at));
  }
}

template <class C> constexpr PoolingKernels kernels_in = {pool_largest<C>, pool_sum<C>, spread<C>,
                                                          spread_to_largest<C>};

// Calls body(place, pooled, each_pixel) for each window and vector of channels. each_pixel(visit)
// calls visit(offset in the image, sums) for the pixels of the window that are not padding.
template <class T, class Body>
ARGAND_PRIMITIVE void for_each_window(const WindowRow& row, const Body& body) {
  using C = detail::ComputeType<T>;
  const Runs<C> runs(row.channels);
  int64_t offsets[largest_window * largest_window];
  C* sums[largest_window * largest_window];
  for (int64_t window = 0; window < row.windows; ++window) {
    const int64_t start = window * row.stride - row.before, first = start < 0 ? 0 : start;
    const int64_t end = start + row.size < row.columns ? start + row.size : row.columns;
    int64_t count = 0;
    for (int64_t i = 0; i < row.rows; ++i) {
      for (int64_t j = first; j < end; ++j, ++count) {
        offsets[count] = (i * row.columns + j) * row.pixel_step;
        sums[count] = row.sums ? static_cast<C*>(row.sums[i]) + j * row.channels : nullptr;
      }
    }
    const auto each_pixel = [&](const auto& visit) ARGAND_LAMBDA {
      for (int64_t pixel = 0; pixel < count; ++pixel) visit(offsets[pixel], sums[pixel]);
    };
    runs.each([&](auto place) ARGAND_LAMBDA {
      body(place, static_cast<T*>(row.pooled) + window * row.pixel_step, each_pixel);
    });
  }
}

template <class T, class Place, class Pixels>
ARGAND_PRIMITIVE Lane<T> largest_pixel(const T* image, Place place, const Pixels& each_pixel) {
  Lane<T> best = -math::infinity<Lane<T>>();
  each_pixel([&](int64_t at, const void* /*sums*/)
                 ARGAND_LAMBDA { best = math::maximum(best, place.get(image + at)); });
  return best;
}

template <class T, bool Largest> void pool_channels(const WindowRow& given) {
  const WindowRow row = given;
  const auto* image = static_cast<const T*>(row.image);
  for_each_window<T>(row, [&](auto place, T* pooled, const auto& each_pixel) ARGAND_LAMBDA {
    if constexpr (Largest) {
      place.put(pooled, largest_pixel(image, place, each_pixel));
    } else {
      Vec<double> total(0);
      each_pixel([&](int64_t at, const void* /*sums*/)
                     ARGAND_LAMBDA { total += convert<double>(place.get(image + at)); });
      place.put(pooled, convert<detail::ComputeType<T>>(total));
    }
  });
}

template <class T, bool Largest> void spread_channels(const WindowRow& given) {
  using C = detail::ComputeType<T>;
  using V = Vec<C>;
  const WindowRow row = given;
  const auto* image = static_cast<const T*>(row.image);
  for_each_window<T>(row, [&](auto place, const T* grad, const auto& each_pixel) ARGAND_LAMBDA {
    V share = place.keep(place.get(grad)), best(0), ties(0);
    const auto if_chosen = [&](int64_t at, V then) ARGAND_LAMBDA {
      if constexpr (!Largest) return then;
      const V x = place.get(image + at);
      return select((x == best) | math::isnan(x), then, V(0));
    };
    if constexpr (Largest) {
      best = largest_pixel(image, place, each_pixel);
      each_pixel([&](int64_t at, const void* /*sums*/)
                     ARGAND_LAMBDA { ties += if_chosen(at, V(1)); });
      share /= ties;
    }
    each_pixel([&](int64_t at, C* sums)
                   ARGAND_LAMBDA { place.put(sums, place.get(sums) + if_chosen(at, share)); });
  });
}

}  // namespace

ChannelPoolingKernels channel_pooling_kernels(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> ChannelPoolingKernels {
    if constexpr (is_floating_point(dtype_of<T>) && !detail::is_float8_type<T>) {
      return {pool_channels<T, true>, pool_channels<T, false>, spread_channels<T, false>,
              spread_channels<T, true>};
    } else {
      return {};
    }
  });
}

PoolingKernels pooling_kernels(DType dtype) {
  return dtype == DType::float64 ? kernels_in<double> : kernels_in<float>;
}

}  // namespace argand::cpu::ARGAND_ISA
