// Normalisation of one group at a time, real or complex.
#include "cpu/loops/parts.h"
#include "cpu/loops/runs.h"
#include "cpu/loops/short_rows.h"
#include "cpu/moves.h"
#include "cpu/nn/normalization_kernels.h"
#include "math/arithmetic.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

constexpr int64_t most_groups = 8;

// Squares that underflowed are negligible beside this.
template <class R> constexpr double least_spread = math::Single<R> ? 0x1p-100 : 0x1p-960;

bool has_short_rows(const NormalizedGroups& problem) {
  return !problem.per_group && problem.inner <= max_lanes;
}

int64_t groups_at_once(const NormalizedGroups& problem) {
  const int64_t fitting = 2048 / (problem.outer * problem.inner);
  return fitting < 1 ? 1 : fitting < most_groups ? fitting : most_groups;
}

// A normalised number is (x * factor - centre - correction) * scale. The factor is a power of two,
// and 1 unless the squares would leave the range. The correction holds the digits of the mean that
// the centre lacks, so a large offset costs no accuracy.
template <class T> struct GroupMoments {
  using R = PartOf<T>;
  using V = Vec<R>;
  R factor, scale, centre[part_count<T>], correction[part_count<T>];
  double variance;  // of x * factor

  ARGAND_PRIMITIVE Lane<T> normalize(Lane<T> x) const {
    return from_parts<T>([&](int p) ARGAND_LAMBDA {
      return (fma(part(x, p), V(factor), V(-centre[p])) - V(correction[p])) * V(scale);
    });
  }
};

// The moments of `count` groups from x on. Each step goes through all of them before the next, so
// that short groups do not wait on their own sums across lanes.
template <class T, class R>
ARGAND_OUTLINE void find_moments(const NormalizedGroups& problem, const Runs<R>& runs, const T* x,
                                 int64_t count, R factor, GroupMoments<T>* found) {
  using V = Vec<R>;
  constexpr int parts = part_count<T>;
  const auto size = static_cast<double>(problem.outer * problem.inner);
  const double share = 1 / size;
  for (int64_t i = 0; i < count; ++i) {
    double totals[parts] = {};
    if (problem.centred) {
      runs.sum(totals, [&](auto place, V* sum) ARGAND_LAMBDA {
        const Lane<T> z = place.get(x + i * problem.inner);
        ARGAND_UNROLL
        for (int p = 0; p < parts; ++p) sum[p] += place.keep(part(z, p) * V(factor));
      });
    }
    for (int p = 0; p < parts; ++p) found[i].centre[p] = static_cast<R>(totals[p] * share);
  }
  // Of each part's deviations, and then of their squares.
  double sums[most_groups][parts + 1];
  for (int64_t i = 0; i < count; ++i) {
    const Lane<T> shift =
        from_parts<T>([&](int p) ARGAND_LAMBDA { return V(-found[i].centre[p]); });
    runs.sum(sums[i], [&](auto place, V* sum) ARGAND_LAMBDA {
      const Lane<T> z = place.get(x + i * problem.inner);
      ARGAND_UNROLL
      for (int p = 0; p < parts; ++p) {
        const V deviation = place.keep(fma(part(z, p), V(factor), part(shift, p)));
        sum[p] += deviation;
        sum[parts] = fma(deviation, deviation, sum[parts]);
      }
    });
  }
  for (int64_t i = 0; i < count; ++i) {
    // Divisions keep these exact where all the numbers are equal.
    double variance = sums[i][parts] / size;
    for (int p = 0; p < parts; ++p) {
      const double correction = problem.centred ? sums[i][p] / size : 0;
      variance -= correction * correction;
      found[i].correction[p] = static_cast<R>(correction);
    }
    found[i].factor = factor;
    found[i].variance = variance < 0 ? 0 : variance;
    found[i].scale =
        static_cast<R>(1 / __builtin_sqrt(found[i].variance + problem.epsilon * factor * factor));
  }
}

template <class T, class R>
ARGAND_RARE GroupMoments<T> extreme_moments(const NormalizedGroups& problem, const Runs<R>& runs,
                                            const T* x) {
  constexpr int most = math::Single<R> ? 126 : 1022;
  const double largest = runs.largest([&](auto place) ARGAND_LAMBDA {
    const Lane<T> z = place.get(x);
    return larger(math::abs(part(z, 0)), math::abs(part(z, 1)));
  });
  // Numbers far below the root of epsilon need no more scaling than it does.
  const double size = __builtin_fmax(largest, __builtin_sqrt(problem.epsilon));
  const int exponent = __builtin_isfinite(size) && size > 0 ? __builtin_ilogb(size) : 0;
  const int shift = exponent < -most ? most : exponent > most ? -most : -exponent;
  GroupMoments<T> found;
  find_moments(problem, runs, x, 1, static_cast<R>(__builtin_ldexp(1, shift)), &found);
  if (found.variance != 0 || shift >= 0) return found;
  // All the numbers are equal, so only epsilon is left, and scaled it might have underflowed.
  GroupMoments<T> flat{1, static_cast<R>(1 / __builtin_sqrt(problem.epsilon)), {}, {}, 0};
  for (int p = 0; p < part_count<T>; ++p)
    flat.centre[p] = (found.centre[p] + found.correction[p]) / found.factor;
  return flat;
}

// Calls body(group, moments) for each group, while it is still in the cache.
template <class T, class R, class Body>
ARGAND_PRIMITIVE void for_each_group(const NormalizedGroups& problem, const Runs<R>& runs,
                                     int64_t begin, int64_t end, const Body& body) {
  const int64_t step = groups_at_once(problem);
  for (int64_t first = begin; first < end; first += step) {
    const int64_t count = end - first < step ? end - first : step;
    const T* x = static_cast<const T*>(problem.x) + first * problem.inner;
    GroupMoments<T> found[most_groups];
    find_moments(problem, runs, x, count, R{1}, found);
    for (int64_t i = 0; i < count; ++i) {
      if (!__builtin_isfinite(found[i].variance) ||
          found[i].variance + problem.epsilon < least_spread<R>)
        found[i] = extreme_moments(problem, runs, x + i * problem.inner);
      body(first + i, found[i]);
    }
  }
}

template <class T> ARGAND_PRIMITIVE void fetch_vector(const T* at) {
  __builtin_prefetch(at);
  if constexpr (lanes * sizeof(T) > cache_line)
    prefetch<lanes * sizeof(T) - cache_line>(at, cache_line);
}

template <class T>
void normalize_groups(const NormalizedGroups& problem, int64_t begin, int64_t end) {
  using C = detail::ComputeType<T>;
  const int64_t length = problem.inner / problem.channels, stride = problem.groups * problem.inner;
  const Runs<PartOf<T>> runs(problem.inner, problem.outer, stride),
      channel(length, problem.outer, stride);
  const auto *weight = static_cast<const C*>(problem.weight),
             *bias = static_cast<const C*>(problem.bias);
  const int64_t ahead = groups_at_once(problem) * problem.inner;
  for_each_group<T>(
      problem, runs, begin, end, [&](int64_t group, const GroupMoments<T> moments) ARGAND_LAMBDA {
        const T* x = static_cast<const T*>(problem.x) + group * problem.inner;
        T* out = static_cast<T*>(problem.out) + group * problem.inner;
        const double unit = moments.factor == 1 ? 1 : 1.0 / moments.factor;
        for (int p = 0; p < part_count<T>; ++p)
          problem.results[0][group * part_count<T> + p] =
              (double{moments.centre[p]} + moments.correction[p]) * unit;
        problem.results[1][group] = moments.variance * unit * unit;
        const auto write = [&](auto place, Lane<T> gain, Lane<T> shift) ARGAND_LAMBDA {
          fetch_vector(x + place.at + ahead);
          place.put(out, times_plus(moments.normalize(place.get(x)), gain, shift));
        };
        if (!problem.per_group) {
          return runs.each([&](auto place)
                               ARGAND_LAMBDA { write(place, place.get(weight), place.get(bias)); });
        }
        for (int64_t at = group * problem.channels; at < (group + 1) * problem.channels; ++at) {
          const Lane<T> gain = number_at<T>(weight, at), shift = number_at<T>(bias, at);
          channel.each([&](auto place) ARGAND_LAMBDA { write(place, gain, shift); });
          x += length, out += length;
        }
      });
}

// With u the normalised numbers and g their gradient, that of x is
// (g - mean(g) - u mean(real(g conj(u)))) / deviation.
template <class T, bool PerGroup>
void differentiate_groups(const NormalizedGroups& problem, int64_t begin, int64_t end) {
  using C = detail::ComputeType<T>;
  using R = PartOf<T>;
  using V = Vec<R>;
  constexpr int parts = part_count<T>;
  const int64_t channels = problem.channels, length = problem.inner / channels,
                stride = problem.groups * problem.inner;
  const Runs<R> runs(problem.inner, problem.outer, stride), channel(length, problem.outer, stride);
  const double share = 1 / static_cast<double>(problem.outer * problem.inner);
  const auto* weight = static_cast<const C*>(problem.weight);
  auto *for_weight = static_cast<C*>(problem.inner_sums[0]),
       *for_bias = static_cast<C*>(problem.inner_sums[1]);
  const int64_t ahead = groups_at_once(problem) * problem.inner;
  for_each_group<T>(
      problem, runs, begin, end, [&](int64_t group, const GroupMoments<T> moments) ARGAND_LAMBDA {
        const int64_t first = group * channels;
        V along(0), mean[parts];
        for (V& each : mean) each = V(0);
        for (int64_t at = first; at < first + channels; ++at) {
          const T* x = static_cast<const T*>(problem.x) + at * length;
          const T* grad = static_cast<const T*>(problem.grad) + at * length;
          // The parts of g conj(u), and then those of g. A channel's weight is left out of them.
          double sums[2 * parts];
          channel.sum(sums, [&](auto place, V* sum) ARGAND_LAMBDA {
            Lane<T> pull = place.get(grad),
                    product = times_conjugate(pull, moments.normalize(place.get(x)));
            if constexpr (!PerGroup) {
              const auto add_to = [&](C* array, Lane<T> z) ARGAND_LAMBDA {
                const Lane<T> before = place.get(array);
                place.put(array, from_parts<T>([&](int p) ARGAND_LAMBDA {
                            return part(before, p) + place.keep(part(z, p));
                          }));
              };
              add_to(for_weight, product);
              add_to(for_bias, pull);
              const Lane<T> gain = place.get(weight);
              pull = times_conjugate(pull, gain);
              product = times_conjugate(product, gain);
            }
            ARGAND_UNROLL
            for (int p = 0; p < parts; ++p) {
              sum[p] += place.keep(part(product, p));
              sum[parts + p] += place.keep(part(pull, p));
            }
          });
          Lane<T> product = from_parts<T>([&](int p) ARGAND_LAMBDA { return V(sums[p] * share); });
          Lane<T> pull = from_parts<T>([&](int p) ARGAND_LAMBDA {
            return V(problem.centred ? sums[parts + p] * share : 0);
          });
          if constexpr (PerGroup) {
            for (int i = 0; i < 2 * parts; ++i)
              problem.results[i / parts][at * parts + i % parts] = sums[i];
            product = times_conjugate(product, number_at<T>(weight, at));
            pull = times_conjugate(pull, number_at<T>(weight, at));
          }
          along -= part(product, 0);
          for (int p = 0; p < parts; ++p) mean[p] += part(pull, p);
        }
        for (int64_t at = first; at < first + channels; ++at) {
          const T* x = static_cast<const T*>(problem.x) + at * length;
          const T* grad = static_cast<const T*>(problem.grad) + at * length;
          T* out = static_cast<T*>(problem.out) + at * length;
          const Lane<T> own = number_at<T>(weight, PerGroup ? at : 0);
          channel.each([&](auto place) ARGAND_LAMBDA {
            fetch_vector(x + place.at + ahead);
            fetch_vector(grad + place.at + ahead);
            const Lane<T> pull =
                times_conjugate(place.get(grad), PerGroup ? own : place.get(weight));
            const Lane<T> unit = moments.normalize(place.get(x));
            place.put(out, from_parts<T>([&](int p) ARGAND_LAMBDA {
                        return fma(part(unit, p), along, part(pull, p) - mean[p]) *
                               V(moments.scale) * V(moments.factor);
                      }));
          });
        }
      });
}

// The same steps with a lane for each short row. A row whose squares leave the range is `extreme`,
// and is left to the loops above.
template <class T> struct ShortGroups {
  using R = PartOf<T>;
  using V = Vec<R>;

  ARGAND_OUTLINE void normalize(const NormalizedGroups& problem, int64_t first, int64_t count) {
    const int64_t length = problem.inner;
    const V size(static_cast<R>(length));
    ShortRows<T> x;
    x.read(static_cast<const T*>(problem.x) + first * length, count, length);
    for (int64_t j = 0; j < length; ++j) unit[j] = x.get(j);
    const auto take_out_mean = [&]() ARGAND_LAMBDA {
      const Lane<T> mean = from_parts<T>([&](int p) ARGAND_LAMBDA {
        V total(0);
        for (int64_t j = 0; problem.centred && j < length; ++j) total += part(unit[j], p);
        return total / size;
      });
      for (int64_t j = 0; j < length; ++j)
        unit[j] =
            from_parts<T>([&](int p) ARGAND_LAMBDA { return part(unit[j], p) - part(mean, p); });
      return mean;
    };
    centre = take_out_mean();
    correction = take_out_mean();
    V squares(0);
    for (int64_t j = 0; j < length; ++j) squares += part(times_conjugate(unit[j], unit[j]), 0);
    variance = squares / size;
    const V spread = variance + V(problem.epsilon);
    ordinary = (spread >= V(least_spread<R>)) & (spread < math::infinity<V>());
    scale = V(1) / math::sqrt(spread);
    for (int64_t j = 0; j < length; ++j)
      unit[j] = from_parts<T>([&](int p) ARGAND_LAMBDA { return part(unit[j], p) * scale; });
  }

  template <class Body>
  ARGAND_PRIMITIVE void for_each_extreme(int64_t count, const Body& body) const {
    if (all(ordinary)) return;
    const V flags = select(ordinary, V(0), V(1));
    for (int i = 0; i < count; ++i) {
      if (flags[i] != 0) body(i);
    }
  }

  Lane<T> unit[max_lanes], centre, correction;
  V variance, scale;
  typename V::M ordinary;
};

template <class T>
void normalize_short_rows(const NormalizedGroups& problem, int64_t begin, int64_t end) {
  constexpr int parts = part_count<T>;
  const int64_t length = problem.inner;
  ShortGroups<T> rows;
  ShortRows<T> out;
  for (int64_t first = begin; first < end; first += lanes) {
    const int64_t count = end - first < lanes ? end - first : lanes;
    rows.normalize(problem, first, count);
    for (int64_t j = 0; j < length; ++j) {
      out.put(j, times_plus(rows.unit[j], number_at<T>(problem.weight, j),
                            number_at<T>(problem.bias, j)));
    }
    out.write(static_cast<T*>(problem.out) + first * length, count, length);
    double means[parts][lanes], variances[lanes];
    for (int p = 0; p < parts; ++p) {
      store(means[p],
            convert<double>(part(rows.centre, p)) + convert<double>(part(rows.correction, p)));
    }
    store(variances, convert<double>(rows.variance));
    for (int64_t i = 0; i < count; ++i) {
      for (int p = 0; p < parts; ++p) problem.results[0][(first + i) * parts + p] = means[p][i];
      problem.results[1][first + i] = variances[i];
    }
    rows.for_each_extreme(count, [&](int i) ARGAND_LAMBDA {
      normalize_groups<T>(problem, first + i, first + i + 1);
    });
  }
}

template <class T>
void differentiate_short_rows(const NormalizedGroups& problem, int64_t begin, int64_t end) {
  using R = PartOf<T>;
  using V = Vec<R>;
  constexpr int parts = part_count<T>;
  const int64_t length = problem.inner;
  const V size(static_cast<R>(length)), lane = generate<R>([](int i) { return i; });
  // For the weight and the bias.
  V sums[2][max_lanes * parts];
  for (int64_t i = 0; i < length * parts; ++i) sums[0][i] = sums[1][i] = V(0);
  ShortGroups<T> rows;
  ShortRows<T> grad;
  for (int64_t first = begin; first < end; first += lanes) {
    const int64_t count = end - first < lanes ? end - first : lanes;
    grad.read(static_cast<const T*>(problem.grad) + first * length, count, length);
    rows.normalize(problem, first, count);
    const auto counted = rows.ordinary & (lane < V(count));
    Lane<T> pulls[max_lanes];
    V along(0), total[parts];
    for (V& each : total) each = V(0);
    for (int64_t j = 0; j < length; ++j) {
      const Lane<T> seed = grad.get(j), product = times_conjugate(seed, rows.unit[j]);
      pulls[j] = times_conjugate(seed, number_at<T>(problem.weight, j));
      along += part(times_conjugate(pulls[j], rows.unit[j]), 0);
      ARGAND_UNROLL
      for (int p = 0; p < parts; ++p) {
        sums[0][j * parts + p] += select(counted, part(product, p), V(0));
        sums[1][j * parts + p] += select(counted, part(seed, p), V(0));
        total[p] += part(pulls[j], p);
      }
    }
    along = -along / size;
    for (V& each : total) each = problem.centred ? each / size : V(0);
    for (int64_t j = 0; j < length; ++j) {
      grad.put(j, from_parts<T>([&](int p) ARGAND_LAMBDA {
                 return fma(part(rows.unit[j], p), along, part(pulls[j], p) - total[p]) *
                        rows.scale;
               }));
    }
    grad.write(static_cast<T*>(problem.out) + first * length, count, length);
    rows.for_each_extreme(count, [&](int i) ARGAND_LAMBDA {
      differentiate_groups<T, false>(problem, first + i, first + i + 1);
    });
  }
  for (int which = 0; which < 2; ++which) {
    for (int64_t i = 0; i < length * parts; ++i) {
      static_cast<R*>(problem.inner_sums[which])[i] +=
          join_lanes(sums[which][i], [](V a, V b) ARGAND_LAMBDA { return a + b; })[0];
    }
  }
}

template <class T> void normalize_any(const NormalizedGroups& problem, int64_t begin, int64_t end) {
  (has_short_rows(problem) ? normalize_short_rows<T> : normalize_groups<T>)(problem, begin, end);
}

template <class T>
void differentiate_any(const NormalizedGroups& problem, int64_t begin, int64_t end) {
  if (has_short_rows(problem)) return differentiate_short_rows<T>(problem, begin, end);
  (problem.per_group ? differentiate_groups<T, true> : differentiate_groups<T, false>)(problem,
                                                                                       begin, end);
}

}  // namespace

GroupKernel group_kernel(DType dtype, bool gradient) {
  return detail::visit_dtype(dtype, [=]<class T>() -> GroupKernel {
    if constexpr (is_inexact(dtype_of<T>) && !detail::is_float8_type<T>) {
      return gradient ? differentiate_any<T> : normalize_any<T>;
    } else {
      return nullptr;
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
