// An optimiser's step on many parameters. Each has blocks of its own.
#pragma once

#include "gpu/kernels/elements.h"
#include "gpu/kernels/update_batch.h"

namespace argand::gpu::kernels {

template <class T, class Wide> struct Update {
  UpdateBatch<Wide> batch;

  ARGAND_INLINE void run(i64 block) const {
    int low = 0;
    for (int high = batch.parameters_used - 1; low < high;) {
      const int middle = (low + high) / 2;
      batch.parameters[middle].end <= block ? low = middle + 1 : high = middle;
    }
    const auto& own = batch.parameters[low];
    const i64 i = thread_number(block - (low > 0 ? batch.parameters[low - 1].end : 0));
    if (i >= own.count) return;
    T* const weights = static_cast<T*>(own.weights);
    Wide weight = cast<Wide>(weights[i]), mean = own.first ? own.first[i] : 0,
         square = own.second ? own.second[i] : 0;
    if (own.master && cast<Wide>(cast<T>(own.master[i])) == weight) weight = own.master[i];
    const Wide gradient = own.has_wide_gradient
                              ? static_cast<const Wide*>(own.gradient)[i]
                              : cast<Wide>(static_cast<const T*>(own.gradient)[i]);
    weight =
        math::updated_weight(own.method, batch.rules[own.rule], weight, gradient, mean, square);
    weights[i] = cast<T>(weight);
    if (own.master) own.master[i] = weight;
    if (own.first) own.first[i] = mean;
    if (own.second) own.second[i] = square;
  }
};

}  // namespace argand::gpu::kernels
