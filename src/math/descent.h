// One optimiser step for one real number. A complex parameter is two of them.
#pragma once

#include "math/lane.h"

namespace argand::math {

enum class Method : unsigned char { plain, momentum, nesterov, adam };

template <class V> struct DescentRule {
  // The gradient used is gradient_scale * gradient + penalty * weight.
  V gradient_scale, penalty;
  // The new weight is kept * weight - rate * direction.
  V kept, rate;
  // Each moment is multiplied by its decay, and takes in its share of the gradient.
  V first_decay, first_share, second_decay, second_share;
  // Adam divides by root_scale * sqrt(second) + epsilon.
  V root_scale, epsilon;
};

template <class V> ARGAND_INLINE DescentRule<V> rule_in(const DescentRule<double>& r) {
  return {V(r.gradient_scale), V(r.penalty),     V(r.kept),         V(r.rate),
          V(r.first_decay),    V(r.first_share), V(r.second_decay), V(r.second_share),
          V(r.root_scale),     V(r.epsilon)};
}

// Gives the new weight, and updates the moments that the method has.
template <class V> ARGAND_PRIMITIVE V descend(Method method, const DescentRule<V>& rule, V weight,
                                              V gradient, V& first, V& second) {
  const V slope = fma(rule.penalty, weight, rule.gradient_scale * gradient);
  V direction = slope;
  if (method != Method::plain)
    direction = first = fma(rule.first_decay, first, rule.first_share * slope);
  if (method == Method::nesterov) direction = fma(rule.first_decay, first, slope);
  if (method == Method::adam) {
    second = fma(rule.second_decay, second, rule.second_share * slope * slope);
    direction = first / fma(rule.root_scale, root(second), rule.epsilon);
  }
  return fma(-rule.rate, direction, rule.kept * weight);
}

}  // namespace argand::math
