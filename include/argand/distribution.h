// Probability distributions.
#pragma once

#include "argand/tensor.h"

namespace argand::distribution {

// The last axis of the concentration holds the classes, and the others are the batch.
class ARGAND_API Dirichlet {
 public:
  // Throws ValueError unless every concentration is positive and finite.
  explicit Dirichlet(Tensor concentration);

  const Tensor& concentration() const { return concentration_; }
  // Points on the simplex, of shape `shape` + batch + classes, with no gradient.
  Tensor sample(const Shape& shape = {}) const;

  // These are differentiable. They compute in float64 and round once.
  Tensor mean() const;
  Tensor variance() const;
  Tensor entropy() const;
  Tensor log_prob(const Tensor& value) const;
  Tensor prob(const Tensor& value) const;
  Tensor kl_divergence(const Dirichlet& other) const;

 private:
  Tensor concentration_;
};

}  // namespace argand::distribution
