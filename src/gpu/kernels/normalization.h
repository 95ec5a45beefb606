// Normalisation of the rows in stream 0. Nothing is wider than the type that x computes in: a power
// of two brings the numbers near 1, and the mean is held as the sum of two.
#pragma once

#include "gpu/kernels/rows.h"
#include "math/exponents.h"

namespace argand::gpu::kernels {

template <class C> struct NormalizationRule {
  i64 centred;
  Number<C> count;
  // Epsilon is fraction 2^exponent. Numbers far below its root need no more scaling than it does.
  Number<C> epsilon_fraction, epsilon_exponent, least_exponent;
  // 1 / sqrt(epsilon).
  Number<C> steepest;
};

// All but the factor are of x times the factor.
template <class C> struct Standardizer {
  C factor, centre, correction, scale;

  ARGAND_INLINE C deviation(C x) const { return (x * factor - centre) - correction; }
  ARGAND_INLINE C operator()(C x) const { return deviation(x) * scale; }
};

// Finding them takes two reductions.
template <class T> struct Moments {
  using C = ComputeType<T>;

  struct Survey {
    C largest, half_shift;

    static ARGAND_INLINE Survey combine(Survey a, Survey b) {
      return {math::larger(a.largest, b.largest), a.half_shift + b.half_shift};
    }
  };

  Standardizer<C> unit;
  C variance;
  // 1 / sqrt(variance + epsilon) of x itself is unit.scale times this.
  C slope_factor;

  template <class AnyRow> ARGAND_INLINE bool find(AnyRow& row, const NormalizationRule<C>& rule) {
    // Measured from one of the numbers, a large offset costs the first estimate no digits.
    const C count = rule.count.value, share = 1 / count;
    const C half_first = row.exists() ? cast<C>(row.template first<T, 0>()) / 2 : 0;
    Survey survey = {};
    if (!row.template reduce<Survey>(survey, [&](const auto& at, i64) {
          const auto x = row.template read<C, T, 0>(at);
          row.for_items(at, [&](int k) {
            survey = Survey::combine(
                survey, {math::abs(x.items[k]), (x.items[k] / 2 - half_first) * share});
          });
        }))
      return false;
    const C limit = math::by_precision<C>(126, 1022);
    const C exponent =
        math::clamp(math::larger(math::binary_exponent(survey.largest), rule.least_exponent.value),
                    -limit, limit);
    const C factor = math::power_of_two(-exponent);
    unit = {factor, rule.centred ? (half_first + survey.half_shift) * factor * 2 : 0, 0, 0};

    Sums<C, 2> sums = {};
    if (!row.template reduce<Sums<C, 2>>(sums, [&](const auto& at, i64) {
          const auto x = row.template read<C, T, 0>(at);
          row.for_items(at, [&](int k) {
            const C deviation = unit.deviation(x.items[k]);
            sums.add(0, deviation);
            sums.add(1, deviation * deviation);
          });
        }))
      return false;
    unit.correction = rule.centred ? sums[0] / count : 0;
    variance = math::larger(C(0), sums[1] / count - unit.correction * unit.correction);
    const C spread = variance + math::scale(rule.epsilon_fraction.value,
                                            rule.epsilon_exponent.value - 2 * exponent);
    // Where all the numbers are equal only epsilon is left, and scaled it might underflow.
    const bool is_lost = variance == 0 && spread < C(0x1p-100);
    unit.scale = is_lost ? rule.steepest.value : 1 / math::root(spread);
    slope_factor = is_lost ? 1 : factor;
    return true;
  }
};

// The further streams are the result, the weight, the bias, the mean and the variance. W and B are
// void where there is none.
template <class T, class W, class B, class AllRows> struct Normalize {
  using C = ComputeType<T>;
  AllRows rows;
  NormalizationRule<C> rule;

  ARGAND_INLINE void run(i64 block) const {
    Row<AllRows> row(rows, block);
    Moments<T> moments;
    if (!moments.find(row, rule)) return;
    row.for_packets([&](const auto& at, i64) {
      const auto x = row.template read<C, T, 0>(at);
      const auto weight = row.template read<C, W, 2>(at, 1),
                 bias = row.template read<C, B, 3>(at, -C(0));
      row.template write<T, 1>(at, [&](int k) {
        return math::fma(moments.unit(x.items[k]), weight.items[k], bias.items[k]);
      });
    });
    if (!row.is_leader()) return;
    const double undo = 1 / moments.unit.factor;
    row.template first<double, 4>() =
        (double(moments.unit.centre) + moments.unit.correction) * undo;
    row.template first<double, 5>() = moments.variance * undo * undo;
  }
};

// The further streams are the result, the weight and the gradient. If each row has its own weight
// and bias, their gradients go to streams 4 and 5, as Total. Otherwise Total is void, and stream 4
// gets the row's Standardizer.
template <class T, class W, class Total, class AllRows> struct NormalizeBackward {
  using C = ComputeType<T>;
  AllRows rows;
  NormalizationRule<C> rule;

  ARGAND_INLINE void run(i64 block) const {
    Row<AllRows> row(rows, block);
    Moments<T> moments;
    if (!moments.find(row, rule)) return;
    // A row's own weight is left out of the sums, which are then the two gradients.
    constexpr bool has_own = !is_same<Total, void>;
    Sums<C, 2> sums = {};
    if (!row.template reduce<Sums<C, 2>>(sums, [&](const auto& at, i64) {
          const auto x = row.template read<C, T, 0>(at), grad = row.template read<C, T, 3>(at);
          const auto weight = row.template read<C, Choose<has_own, void, W>, 2>(at, 1);
          row.for_items(at, [&](int k) {
            const C pull = grad.items[k] * weight.items[k];
            sums.add(0, pull * moments.unit(x.items[k]));
            sums.add(1, pull);
          });
        }))
      return;
    const C aligned = sums[0] / rule.count.value,
            mean = rule.centred ? sums[1] / rule.count.value : 0;
    row.for_packets([&](const auto& at, i64) {
      const auto x = row.template read<C, T, 0>(at), grad = row.template read<C, T, 3>(at);
      const auto weight = row.template read<C, W, 2>(at, 1);
      row.template write<T, 1>(at, [&](int k) {
        const C pull = has_own ? grad.items[k] : grad.items[k] * weight.items[k];
        const C rest = math::fma(-moments.unit(x.items[k]), aligned, pull - mean);
        return (has_own ? rest * weight.items[k] : rest) * moments.unit.scale *
               moments.slope_factor;
      });
    });
    if (!row.is_leader()) return;
    if constexpr (has_own) {
      row.template first<Total, 4>() = cast<Total>(sums[0]);
      row.template first<Total, 5>() = cast<Total>(sums[1]);
    } else {
      row.template first<Standardizer<C>, 4>() = moments.unit;
    }
  }
};

// A row here is the elements that share a weight. The further streams are the gradient, each
// element's Standardizer, and the gradients of the weight and the bias.
template <class T, class Total, class AllRows> struct AffineGradients {
  using C = ComputeType<T>;
  AllRows rows;

  ARGAND_INLINE void run(i64 block) const {
    Row<AllRows> row(rows, block);
    Sums<C, 2> sums = {};
    const bool is_whole = row.template reduce<Sums<C, 2>>(sums, [&](const auto& at, i64) {
      const auto x = row.template read<C, T, 0>(at), grad = row.template read<C, T, 1>(at);
      const auto unit = row.template read<Standardizer<C>, Standardizer<C>, 2>(at);
      row.for_items(at, [&](int k) {
        sums.add(0, grad.items[k] * unit.items[k](x.items[k]));
        sums.add(1, grad.items[k]);
      });
    });
    if (!is_whole || !row.is_leader()) return;
    row.template first<Total, 3>() = cast<Total>(sums[0]);
    row.template first<Total, 4>() = cast<Total>(sums[1]);
  }
};

}  // namespace argand::gpu::kernels
