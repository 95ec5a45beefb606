// An optimiser's step; plan/optimizer.h describes the arrays.
#pragma once

#include "gpu/kernels/elements.h"
#include "math/optimizer.h"

namespace argand::gpu::kernels {

template <class T, class Wide> struct Update {
  i64 count, method;
  math::UpdateRule<double> rule;
  T* weights;
  const T* gradient;
  const Wide* wide_gradient;
  Wide *master, *first, *second;

  ARGAND_INLINE void run(i64 block) const {
    const i64 i = thread_number(block);
    if (i >= count) return;
    Wide weight = cast<Wide>(weights[i]), mean = first ? first[i] : 0,
         square = second ? second[i] : 0;
    if (master && cast<Wide>(cast<T>(master[i])) == weight) weight = master[i];
    weight =
        math::updated_weight(math::Method(method), math::rule_in<Wide>(rule), weight,
                             gradient ? cast<Wide>(gradient[i]) : wide_gradient[i], mean, square);
    weights[i] = cast<T>(weight);
    if (master) master[i] = weight;
    if (first) first[i] = mean;
    if (second) second[i] = square;
  }
};

}  // namespace argand::gpu::kernels
