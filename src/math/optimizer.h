// One optimiser step for one real number. A complex parameter is two of them.
#pragma once

#include "math/floating.h"

namespace argand::math {

enum class Method : unsigned char { plain, momentum, nesterov, adam };

template <class V> struct UpdateRule {
  // The gradient used is gradient_scale * gradient + penalty * weight.
  V gradient_scale, penalty;
  // The new weight is kept * weight - rate * direction.
  V kept, rate;
  // Each moment is multiplied by its decay, and takes in its share of the gradient.
  V first_decay, first_share, second_decay, second_share;
  // Adam divides by root_scale * sqrt(second) + epsilon.
  V root_scale, epsilon;
};

template <class V> ARGAND_INLINE UpdateRule<V> rule_in(const UpdateRule<double>& r) {
  return {V(r.gradient_scale), V(r.penalty),     V(r.kept),         V(r.rate),
          V(r.first_decay),    V(r.first_share), V(r.second_decay), V(r.second_share),
          V(r.root_scale),     V(r.epsilon)};
}

// Adam's direction where the second moment is out of range. Such a moment is stored as minus its
// square root, which always fits. `second` comes as it was before this step.
template <class V> struct RootedStep {
  V direction, second;
};
template <class V> ARGAND_PRIMITIVE RootedStep<V> rooted_step(const UpdateRule<V>& rule,
                                                              V effective, V first, V second) {
  const V kept = root(rule.second_decay) * select(second < V(0), -second, root(abs(second)));
  const V added = root(rule.second_share) * abs(effective);
  const V high = larger(kept, added), ratio = smaller(added, kept) / high;
  const V size = select(ratio <= V(1), high * root(fma(ratio, ratio, V(1))), kept + added);
  const V square = size * size;
  const auto fits = (square >= smallest_normal<V>()) & isfinite(square);
  return {first / rule.root_scale / (size + rule.epsilon / rule.root_scale),
          select(fits | (size == V(0)) | !isfinite(size), square, -size)};
}

// Gives the new weight, and updates the moments that the method has.
template <class V> ARGAND_PRIMITIVE V updated_weight(Method method, const UpdateRule<V>& rule,
                                                     V weight, V gradient, V& first, V& second) {
  const V effective = fma(rule.penalty, weight, rule.gradient_scale * gradient);
  V direction = effective;
  if (method != Method::plain)
    direction = first = fma(rule.first_decay, first, rule.first_share * effective);
  if (method == Method::nesterov) direction = fma(rule.first_decay, first, effective);
  if (method == Method::adam) {
    const V before = second;
    second = fma(rule.second_decay, before, rule.second_share * effective * effective);
    direction = first / fma(rule.root_scale, root(second), rule.epsilon);
    // Beside an ordinary epsilon, a moment that underflows makes no difference.
    const V least =
        select(rule.epsilon > by_precision<V>(0x1p-36, 0x1p-450), V(0), smallest_normal<V>());
    const auto usual = (smaller(before, second - least) >= V(0)) & (second < infinity<V>());
    if (!all(usual)) [[unlikely]] {
      const RootedStep<V> careful = rooted_step(rule, effective, first, before);
      direction = select(usual, direction, careful.direction);
      second = select(usual, second, careful.second);
    }
  }
  return fma(-rule.rate, direction, rule.kept * weight);
}

}  // namespace argand::math
