// Normalisation of one group at a time, and the passes over groups that lie side by side.
#include "cpu/loops/runs.h"
#include "cpu/moves.h"
#include "cpu/nn/normalization_kernels.h"
#include "math/arithmetic.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

constexpr int64_t most_groups = 8;

int64_t groups_at_once(const NormalizedGroups& problem) {
  const int64_t fitting = 2048 / (problem.outer * problem.inner);
  return fitting < 1 ? 1 : fitting < most_groups ? fitting : most_groups;
}

// A normalised number is (x * factor - centre - correction) * scale. The factor is a power of two,
// and 1 unless the squares would leave the range. The correction holds the digits of the mean that
// the centre lacks, so a large offset costs no accuracy.
template <class C> struct GroupMoments {
  C factor, centre, correction, scale;
  double variance;  // of x * factor

  ARGAND_PRIMITIVE Vec<C> normalize(Vec<C> x) const {
    using V = Vec<C>;
    return (fma(x, V(factor), V(-centre)) - V(correction)) * V(scale);
  }
};

// The moments of `count` groups from x on. Each step goes through all of them before the next, so
// that short groups do not wait on their own sums across lanes.
template <class T, class C>
ARGAND_OUTLINE void find_moments(const NormalizedGroups& problem, const Runs<C>& runs, const T* x,
                                 int64_t count, C factor, GroupMoments<C>* found) {
  using V = Vec<C>;
  const double share = 1 / static_cast<double>(problem.outer * problem.inner);
  for (int64_t i = 0; i < count; ++i) {
    double total[1] = {};
    if (problem.centred) {
      runs.sum(total, [&](auto place, V* sum) ARGAND_LAMBDA {
        sum[0] += place.keep(place.get(x + i * problem.inner) * V(factor));
      });
    }
    found[i].centre = static_cast<C>(total[0] * share);
  }
  double sums[most_groups][2];
  for (int64_t i = 0; i < count; ++i) {
    const V shift(-found[i].centre);
    runs.sum(sums[i], [&](auto place, V* sum) ARGAND_LAMBDA {
      const V deviation = place.keep(fma(place.get(x + i * problem.inner), V(factor), shift));
      sum[0] += deviation;
      sum[1] = fma(deviation, deviation, sum[1]);
    });
  }
  // A division keeps the correction exact where all the numbers are equal.
  const auto size = static_cast<double>(problem.outer * problem.inner);
  for (int64_t i = 0; i < count; ++i) {
    const double correction = problem.centred ? sums[i][0] / size : 0;
    const double variance = math::larger(0.0, sums[i][1] / size - correction * correction);
    const double scale = 1 / __builtin_sqrt(variance + problem.epsilon * factor * factor);
    found[i] = {factor, found[i].centre, static_cast<C>(correction), static_cast<C>(scale),
                variance};
  }
}

template <class T, class C>
ARGAND_RARE GroupMoments<C> extreme_moments(const NormalizedGroups& problem, const Runs<C>& runs,
                                            const T* x) {
  constexpr int most = math::Single<C> ? 126 : 1022;
  const double largest =
      runs.largest([&](auto place) ARGAND_LAMBDA { return math::abs(place.get(x)); });
  // Numbers far below the root of epsilon need no more scaling than it does.
  const double size = __builtin_fmax(largest, __builtin_sqrt(problem.epsilon));
  const int exponent = __builtin_isfinite(size) && size > 0 ? __builtin_ilogb(size) : 0;
  const int shift = exponent < -most ? most : exponent > most ? -most : -exponent;
  GroupMoments<C> moments;
  find_moments(problem, runs, x, 1, static_cast<C>(__builtin_ldexp(1, shift)), &moments);
  if (moments.variance != 0 || shift >= 0) return moments;
  // All the numbers are equal, so only epsilon is left, and scaled it might have underflowed.
  return {1, (moments.centre + moments.correction) / moments.factor, 0,
          static_cast<C>(1 / __builtin_sqrt(problem.epsilon)), 0};
}

// Calls body(group, moments) for each group, while it is still in the cache.
template <class T, class C, class Body>
ARGAND_PRIMITIVE void for_each_group(const NormalizedGroups& problem, const Runs<C>& runs,
                                     int64_t begin, int64_t end, const Body& body) {
  // Squares that underflowed are negligible beside this.
  constexpr double least = math::Single<C> ? 0x1p-100 : 0x1p-960;
  const int64_t step = groups_at_once(problem);
  for (int64_t first = begin; first < end; first += step) {
    const int64_t count = end - first < step ? end - first : step;
    const T* x = static_cast<const T*>(problem.x) + first * problem.inner;
    GroupMoments<C> found[most_groups];
    find_moments(problem, runs, x, count, C{1}, found);
    for (int64_t i = 0; i < count; ++i) {
      if (!(__builtin_isfinite(found[i].variance) && found[i].variance + problem.epsilon >= least))
        found[i] = extreme_moments(problem, runs, x + i * problem.inner);
      body(first + i, found[i]);
    }
  }
}

template <class T>
void normalize_groups(const NormalizedGroups& problem, int64_t begin, int64_t end) {
  using C = detail::ComputeType<T>;
  using V = Vec<C>;
  const Runs<C> runs(problem.inner, problem.outer, problem.groups * problem.inner);
  const auto *weight = static_cast<const C*>(problem.weight),
             *bias = static_cast<const C*>(problem.bias);
  const size_t ahead = groups_at_once(problem) * problem.inner * sizeof(T);
  for_each_group<T>(
      problem, runs, begin, end, [&](int64_t group, const GroupMoments<C> moments) ARGAND_LAMBDA {
        const T* x = static_cast<const T*>(problem.x) + group * problem.inner;
        T* out = static_cast<T*>(problem.out) + group * problem.inner;
        const double unit = moments.factor == 1 ? 1 : 1.0 / moments.factor;
        problem.results[0][group] = (double{moments.centre} + moments.correction) * unit;
        problem.results[1][group] = moments.variance * unit * unit;
        const auto write = [&](const auto& coefficient) ARGAND_LAMBDA {
          runs.each([&](auto place) ARGAND_LAMBDA {
            __builtin_prefetch(reinterpret_cast<const char*>(x + place.at) + ahead);
            place.put(out, fma(moments.normalize(place.get(x)), coefficient(place, 0),
                               coefficient(place, 1)));
          });
        };
        if (problem.per_group) {
          const V own[] = {V(weight[group]), V(bias[group])};
          write([&](auto /*place*/, int which) ARGAND_LAMBDA { return own[which]; });
        } else {
          write([&](auto place, int which)
                    ARGAND_LAMBDA { return place.get(which == 0 ? weight : bias); });
        }
      });
}

// With u the normalised numbers and g their gradient, that of x is
// (g - mean(g) - u mean(g u)) / deviation.
template <class T, bool PerGroup>
void differentiate_groups(const NormalizedGroups& problem, int64_t begin, int64_t end) {
  using C = detail::ComputeType<T>;
  using V = Vec<C>;
  const Runs<C> runs(problem.inner, problem.outer, problem.groups * problem.inner);
  const auto count = static_cast<double>(problem.outer * problem.inner);
  const auto* weight = static_cast<const C*>(problem.weight);
  auto *for_weight = static_cast<C*>(problem.inner_sums[0]),
       *for_bias = static_cast<C*>(problem.inner_sums[1]);
  const size_t ahead = groups_at_once(problem) * problem.inner * sizeof(T);
  for_each_group<T>(
      problem, runs, begin, end, [&](int64_t group, const GroupMoments<C> moments) ARGAND_LAMBDA {
        const T* x = static_cast<const T*>(problem.x) + group * problem.inner;
        const T* grad = static_cast<const T*>(problem.grad) + group * problem.inner;
        T* out = static_cast<T*>(problem.out) + group * problem.inner;
        double sums[2];
        runs.sum(sums, [&](auto place, V* sum) ARGAND_LAMBDA {
          V pull = place.get(grad);
          const V unit = moments.normalize(place.get(x));
          if constexpr (!PerGroup) {
            place.put(for_weight, place.get(for_weight) + place.keep(pull * unit));
            place.put(for_bias, place.get(for_bias) + place.keep(pull));
            pull *= place.get(weight);
          }
          sum[0] += place.keep(pull * unit);
          sum[1] += place.keep(pull);
        });
        if constexpr (PerGroup) {
          problem.results[0][group] = sums[0];
          problem.results[1][group] = sums[1];
        }
        const V aligned(-sums[0] / count), mean(problem.centred ? sums[1] / count : 0);
        const V slope(PerGroup ? moments.scale * weight[group] : moments.scale),
            factor(moments.factor);
        runs.each([&](auto place) ARGAND_LAMBDA {
          __builtin_prefetch(reinterpret_cast<const char*>(x + place.at) + ahead);
          __builtin_prefetch(reinterpret_cast<const char*>(grad + place.at) + ahead);
          V pull = place.get(grad);
          if constexpr (!PerGroup) pull *= place.get(weight);
          place.put(out,
                    fma(moments.normalize(place.get(x)), aligned, pull - mean) * slope * factor);
        });
      });
}

template <class T>
void differentiate_any(const NormalizedGroups& problem, int64_t begin, int64_t end) {
  (problem.per_group ? differentiate_groups<T, true> : differentiate_groups<T, false>)(problem,
                                                                                       begin, end);
}

template <class T>
void sum_columns(const NormalizedColumns& given, int64_t begin, int64_t end, double* sums) {
  using C = detail::ComputeType<T>;
  using V = Vec<C>;
  constexpr int64_t few = 8;                // rows that are added before their sum is widened
  const NormalizedColumns problem = given;  // a copy, which stores cannot alias
  const int64_t columns = problem.columns;
  const Runs<C> runs(columns);
  const auto *x = static_cast<const T*>(problem.x), *grad = static_cast<const T*>(problem.grad);
  for (int64_t first = begin; first < end; first += few) {
    const int64_t last = first + few < end ? first + few : end;
    runs.each([&](auto place) ARGAND_LAMBDA {
      const V centre = place.get(static_cast<const C*>(problem.centre));
      V partial[] = {V(0), V(0), V(0), V(0)};
      for (int64_t at = first * columns; at < last * columns; at += columns) {
        __builtin_prefetch(x + at + place.at + few * columns);
        const V deviation = place.get(x + at) - centre;
        partial[0] += deviation;
        partial[1] = fma(deviation, deviation, partial[1]);
        if (grad == nullptr) continue;
        __builtin_prefetch(grad + at + place.at + few * columns);
        const V pull = place.get(grad + at);
        partial[2] += pull;
        partial[3] = fma(pull, deviation, partial[3]);
      }
      ARGAND_UNROLL
      for (int i = 0; i < 4; ++i) {
        if (i >= 2 && grad == nullptr) break;
        place.put(sums + i * columns,
                  place.get(sums + i * columns) + convert<double>(place.keep(partial[i])));
      }
    });
  }
}

template <class T> void map_columns(const NormalizedColumns& given, int64_t begin, int64_t end) {
  using C = detail::ComputeType<T>;
  const NormalizedColumns problem = given;
  const Runs<C> runs(problem.columns);
  for (int64_t at = begin * problem.columns; at < end * problem.columns; at += problem.columns) {
    runs.each([&](auto place) ARGAND_LAMBDA {
      const auto own = [&](const void* array)
                           ARGAND_LAMBDA { return place.get(static_cast<const C*>(array)); };
      const auto next = [&](const void* rows) ARGAND_LAMBDA {
        prefetch<cache_line>(static_cast<const T*>(rows) + at + place.at);
        return place.get(static_cast<const T*>(rows) + at);
      };
      const Vec<C> x = next(problem.x);
      Vec<C> shift = own(problem.shift);
      if (problem.grad) shift = fma(next(problem.grad), own(problem.pull), shift);
      place.put(static_cast<T*>(problem.out) + at,
                fma(x - own(problem.centre) - own(problem.correction), own(problem.scale), shift));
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

NormalizationKernels normalization_kernels(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> NormalizationKernels {
    if constexpr (is_floating_point(dtype_of<T>)) {
      return {normalize_groups<T>, differentiate_any<T>, sum_columns<T>, map_columns<T>,
              rescale_channels<T>};
    } else {
      return {};
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
