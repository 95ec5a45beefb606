// softmax, its logarithm and their gradients. Stream 0 is the input, and stream 1 the result.
#pragma once

#include "gpu/kernels/rows.h"
#include "math/exp_log.h"
#include "math/shares.h"

namespace argand::gpu::kernels {

// The shares exp(x - peak) / total of a row in stream 0. Finding them takes two reductions.
template <class T> struct Shares {
  using C = ComputeType<T>;

  C peak = -math::infinity<C>();
  // All the terms, and those under the peak; then the same two sums of a stream of gradients.
  Sums<C, 4> sums = {};

  template <class Gradient = void, class AnyRow> ARGAND_INLINE bool find(AnyRow& row) {
    return row.template reduce<Maximum>(peak, [&](const auto& at, i64) {
      const auto x = row.template read<C, T, 0>(at);
      row.for_items(at, [&](int k) { peak = math::maximum(peak, x.items[k]); });
    }) && row.template reduce<Sums<C, 4>>(sums, [&](const auto& at, i64) {
      const auto x = row.template read<C, T, 0>(at);
      const auto grad = row.template read<C, Gradient, 2>(at);
      row.for_items(at, [&](int k) {
        const C own = term(x.items[k]);
        const bool is_under = x.items[k] < peak;
        sums.add(0, own);
        sums.add(1, is_under ? own : 0);
        if constexpr (!is_same<Gradient, void>) {
          sums.add(2, grad.items[k]);
          sums.add(3, is_under ? grad.items[k] : 0);
        }
      });
    });
  }

  ARGAND_INLINE C term(C x) const { return math::exp(x - peak); }
  ARGAND_INLINE C total() const { return sums[0]; }
  // In a confident row, what the total has beyond 1 is all in the error of its sum.
  ARGAND_INLINE C log_total() const {
    return math::log(sums.sums[0]) + sums.errors[0] / sums.sums[0];
  }
  // The winner of a confident row takes its gradient from the others' shares.
  ARGAND_INLINE bool is_winner(C x) const {
    return x == peak && total() * C(math::confident_share) < 1;
  }
  ARGAND_INLINE C share_of_others() const { return sums[1] / total(); }
};

template <class T, class AllRows, bool Logarithm> struct Softmax {
  using C = ComputeType<T>;
  AllRows rows;

  ARGAND_INLINE void run(i64 block) const {
    Row<AllRows> row(rows, block);
    Shares<T> shares;
    if (!shares.find(row)) return;
    const C last = Logarithm ? shares.log_total() : 1 / shares.total();
    row.for_packets([&](const auto& at, i64) {
      const auto x = row.template read<C, T, 0>(at);
      row.template write<T, 1>(at, [&](int k) {
        return Logarithm ? (x.items[k] - shares.peak) - last : shares.term(x.items[k]) * last;
      });
    });
  }
};

// The input is softmax's result, and stream 2 its gradient.
template <class T, class AllRows> struct SoftmaxBackward {
  using C = ComputeType<T>;
  AllRows rows;

  ARGAND_INLINE void run(i64 block) const {
    Row<AllRows> row(rows, block);
    const auto sum = [&](Sums<C, 1>& total, const auto& term) {
      return row.template reduce<Sums<C, 1>>(total, [&](const auto& at, i64) {
        const auto share = row.template read<C, T, 0>(at), grad = row.template read<C, T, 2>(at);
        row.for_items(at, [&](int k) { total.add(0, term(grad.items[k], share.items[k])); });
      });
    };
    // A constant may be taken from the gradient. The winner's own leaves it out of the mean.
    Sums<C, 1> pivot = {}, mean = {};
    if (!sum(pivot, [](C grad, C share) { return math::if_winner(share, grad, C(0)); }) ||
        !sum(mean, [&](C grad, C share) { return math::weighted_share(grad - pivot[0], share); }))
      return;
    row.for_packets([&](const auto& at, i64) {
      const auto share = row.template read<C, T, 0>(at), grad = row.template read<C, T, 2>(at);
      row.template write<T, 1>(at, [&](int k) {
        return math::weighted_share((grad.items[k] - pivot[0]) - mean[0], share.items[k]);
      });
    });
  }
};

// Stream 2 is the gradient.
template <class T, class AllRows> struct LogSoftmaxBackward {
  using C = ComputeType<T>;
  AllRows rows;

  ARGAND_INLINE void run(i64 block) const {
    Row<AllRows> row(rows, block);
    Shares<T> shares;
    if (!shares.template find<T>(row)) return;
    const C pull = shares.sums[2], scale = 1 / shares.total();
    // A row's gradients sum to 0.
    const C for_winner = math::weighted_share(pull, shares.share_of_others()) - shares.sums[3];
    row.for_packets([&](const auto& at, i64) {
      const auto x = row.template read<C, T, 0>(at), grad = row.template read<C, T, 2>(at);
      row.template write<T, 1>(at, [&](int k) {
        const C taken = math::weighted_share(pull, shares.term(x.items[k]) * scale);
        return shares.is_winner(x.items[k]) ? for_winner : grad.items[k] - taken;
      });
    });
  }
};

}  // namespace argand::gpu::kernels
