// Cross-entropy of rows of logits, in stream 0, and their labels, in stream 2.
#pragma once

#include "gpu/kernels/softmax.h"

namespace argand::gpu::kernels {

// W is void if classes have no weights.
template <class W> struct Classes {
  i64 count, ignored, ignores_any;
  const W* weights;

  ARGAND_INLINE bool is_ignored(i64 label) const { return ignores_any != 0 && label == ignored; }
  ARGAND_INLINE bool is_refused(i64 label) const {
    return !is_ignored(label) && u64(label) >= u64(count);
  }
  template <class C> ARGAND_INLINE C weight_of(i64 label) const {
    if (is_ignored(label) || is_refused(label)) return 0;
    if constexpr (is_same<W, void>) {
      return 1;
    } else {
      return cast<C>(weights[label]);
    }
  }
};

// Writes each row's weighted loss to stream 1.
template <class T, class Loss, class Label, class W, class AllRows> struct RowLosses {
  using C = ComputeType<T>;
  AllRows rows;
  Classes<W> classes;
  i64 class_stride;

  ARGAND_INLINE void run(i64 block) const {
    Row<AllRows> row(rows, block);
    Shares<T> shares;
    if (!shares.find(row) || !row.is_leader()) return;
    const i64 label = i64(row.template first<Label, 2>());
    const C weight = classes.template weight_of<C>(label);
    C loss = 0;
    if (weight != 0) {
      const C logit = cast<C>((&row.template first<T, 0>())[label * class_stride]);
      loss = weight * (shares.log_total() - (logit - shares.peak));
    }
    row.template first<Loss, 1>() = cast<Loss>(loss);
  }
};

// One block checks the labels, and sums the losses unless they are null.
template <class T, class Label, class W> struct TotalLoss {
  using C = ComputeType<T>;
  Classes<W> classes;
  i64 count, divides;
  const Label* labels;
  const C* losses;
  T* total;
  C* divisor;
  // The number of the first label that is no class, or `count`.
  i64* first_refused;

  ARGAND_INLINE void run(i64 /*block*/) const {
    const Teams teams{8, 1};
    static_assert(block_threads == 1 << 8);
    const Member self = teams.member(0);
    // The losses, the weights, and the losses made so small that their sum cannot overflow.
    constexpr C shrunk = C(0x1p-64);
    Sums<C, 3> sums = {};
    i64 refused = count;
    for (i64 i = self.lane; i < count; i += block_threads) {
      if (classes.is_refused(i64(labels[i]))) refused = math::smaller(refused, i);
      if (!losses) continue;
      sums.add(0, losses[i]);
      sums.add(1, classes.template weight_of<C>(i64(labels[i])));
      sums.add(2, losses[i] * shrunk);
    }
    sums = teams.total<Sums<C, 3>>(self, sums, block_threads);
    refused = teams.total<Minimum>(self, refused, block_threads);
    if (self.lane != 0) return;
    const C by = divides != 0 && sums[1] != 0 ? sums[1] : 1;
    if (losses) *total = cast<T>(math::isfinite(sums[0]) ? sums[0] / by : sums[2] / by / shrunk);
    *divisor = by;
    *first_refused = refused;
  }
};

// Stream 1 is the result, and stream 3 the gradient of each row's loss.
template <class T, class Label, class W, class AllRows> struct CrossEntropyBackward {
  using C = ComputeType<T>;
  AllRows rows;
  Classes<W> classes;
  const C* divisor;

  ARGAND_INLINE void run(i64 block) const {
    Row<AllRows> row(rows, block);
    Shares<T> shares;
    if (!shares.find(row) || !row.exists()) return;
    const i64 label = i64(row.template first<Label, 2>());
    const C weight = classes.template weight_of<C>(label), scale = 1 / shares.total();
    const C pull = weight == 0 ? 0 : cast<C>(row.template first<T, 3>()) / *divisor * weight;
    row.for_packets([&](const auto& at, i64 position) {
      const auto x = row.template read<C, T, 0>(at);
      row.template write<T, 1>(at, [&](int k) {
        const C share = shares.term(x.items[k]) * scale;
        if (position + k != label) return math::weighted_share(pull, share);
        return math::weighted_share(
            pull, shares.is_winner(x.items[k]) ? -shares.share_of_others() : share - 1);
      });
    });
  }
};

}  // namespace argand::gpu::kernels
