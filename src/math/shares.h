// Steps in the gradients of softmax and its logarithms. A row with no finite peak has shares of
// NaN, which must not reach the gradient if the loss ignores the row.
#pragma once

#include "math/arithmetic.h"

namespace argand::math {

// A share above this is the winner of a confident row. Its distance from 1 has lost digits, so the
// winner's gradient is found from the other shares.
inline constexpr double confident_share = 0.75;

template <Real V> ARGAND_INLINE V if_winner(V share, V yes, V no) {
  return select(share > V(confident_share), yes, no);
}

// weight * share, and 0 where the weight is 0, whatever the share.
template <Real V> ARGAND_INLINE V weighted_share(V weight, V share) {
  return select(weight == 0, weight, weight * share);
}
template <Real V> ARGAND_INLINE Complex<V> weighted_share(Complex<V> weight, Complex<V> share) {
  return select(is_zero(weight), weight, multiply(weight, share));
}

// The same for the share of the term exp(x), which has none if x is -inf.
template <Real V> ARGAND_INLINE V possible_share(V weight, V share, V x) {
  return select(x == -infinity<V>(), V(0), weighted_share(weight, share));
}
template <Real V>
ARGAND_INLINE Complex<V> possible_share(Complex<V> weight, Complex<V> share, Complex<V> x) {
  return select(x.re == -infinity<V>(), Complex<V>{V(0), V(0)}, weighted_share(weight, share));
}

}  // namespace argand::math
