// Activations and losses that are made of a few lines and parabolas. NaN passes through each.
#pragma once

#include "math/logic.h"

namespace argand::math {

// y where x lies strictly between the limits, and otherwise 0.
template <Real V> ARGAND_INLINE V where_between(V x, V y, double low, double high) {
  return select((x <= V(low)) | (x >= V(high)), V(0), y);
}

// y where the modulus of x is above the threshold, and otherwise 0.
template <Real V> ARGAND_INLINE V where_beyond(V x, V y, double threshold) {
  return select(abs(x) <= V(threshold), V(0), y);
}
template <Real V>
ARGAND_INLINE Complex<V> where_beyond(Complex<V> x, Complex<V> y, double threshold) {
  return select(abs(x) <= V(threshold), Complex<V>{V(0), V(0)}, y);
}

template <Real V> ARGAND_INLINE V clipped(V x, V low, V high) {
  const V raised = select(x < low, low, x);
  return select(raised > high, high, raised);
}

template <Real V> ARGAND_INLINE V hardsigmoid(V x, double slope, double offset) {
  return clipped(fma(V(slope), x, V(offset)), V(0), V(1));
}

template <Real V> ARGAND_INLINE V hardswish(V x) {
  const V raised = select(x < -3, V(-3), x);
  return select(x > 3, x, raised * (raised + 3) * V(1.0 / 6));
}

template <Real V> ARGAND_INLINE V hardswish_gradient(V x, V grad) {
  return select(x <= -3, V(0), select(x >= 3, grad, grad * ((x + V(1.5)) * V(1.0 / 3))));
}

template <Real V> ARGAND_INLINE V softshrink(V x, double threshold) {
  return x - clipped(x, V(-threshold), V(threshold));
}

template <Real V> ARGAND_INLINE V thresholded_relu(V x, double threshold, double value) {
  return select(x <= V(threshold), V(value), x);
}

template <Real V> ARGAND_INLINE V prelu(V x, V slope) { return select(x > 0, x, slope * x); }

// Huber's loss of a real error.
template <Real V> ARGAND_INLINE V huber(V x, double delta) {
  const V size = abs(x), least = select(size > V(delta), V(delta), size);
  return least * fma(V(-0.5), least, size);
}

template <Real V> ARGAND_INLINE V made_finite(V x, double nan, double largest) {
  return select(isnan(x), V(nan), clipped(x, V(-largest), V(largest)));
}

}  // namespace argand::math
