// Probability distributions.
#pragma once

#include <initializer_list>
#include <string_view>

#include "argand/tensor.h"

namespace argand::distribution {

// The parameters broadcast together, and are shared with the caller: a later write to one is seen.
// A constructor throws ValueError for a parameter outside its range, and so does a sampler.
class ARGAND_API Distribution {
 public:
  virtual ~Distribution() = default;

  // In the order of the constructor's arguments.
  const std::vector<Tensor>& parameters() const { return parameters_; }
  DType dtype() const { return dtype_; }
  const Shape& batch_shape() const { return batch_shape_; }
  const Shape& event_shape() const { return event_shape_; }

  // Of shape `shape` + batch + event, with no gradient.
  Tensor sample(const Shape& shape = {}) const;
  // The same distribution, differentiable in the parameters. A discrete one throws TypeError.
  Tensor rsample(const Shape& shape = {}) const;

  // These are differentiable. They compute in float64 and round once.
  Tensor mean() const;
  Tensor variance() const;
  Tensor entropy() const;
  Tensor log_prob(const Operand& value) const;
  Tensor prob(const Operand& value) const;
  // Never negative. Throws TypeError unless the other is of the same family.
  Tensor kl_divergence(const Distribution& other) const;

 protected:
  // For Argand's own use.
  // With `has_classes`, the last axis of the parameters is not part of the batch.
  Distribution(const char* name, std::initializer_list<Operand> parameters,
               bool has_classes = false);
  Distribution(const Distribution&) = default;
  Distribution& operator=(const Distribution&) = default;

  // For a constructor to call last.
  void finish(const Shape& event_shape = {});
  // A parameter in float64, and the same broadcast to the batch.
  Tensor wide(size_t parameter) const;
  Tensor over_batch(const Tensor& x) const;
  // `shape` + batch + event.
  Shape extended(const Shape& shape) const;
  Device device() const { return parameters_[0].device(); }

 private:
  friend struct Description;

  virtual void check() const = 0;
  // By default, draw_smoothly rounded to the dtype.
  virtual Tensor draw(const Shape& shape) const;
  // These leave the rounding to their callers, and values come to them in float64.
  virtual Tensor draw_smoothly(const Shape& shape) const;
  virtual Tensor wide_mean() const = 0;
  virtual Tensor wide_variance() const = 0;
  virtual Tensor wide_entropy() const = 0;
  virtual Tensor wide_log_prob(const Tensor& value) const = 0;
  // By default, the exponential of wide_log_prob.
  virtual Tensor wide_prob(const Tensor& value) const;
  virtual Tensor wide_kl(const Distribution& same_family) const = 0;

  template <class Body> Tensor as_member(std::string_view member, const Body& body) const;
  Tensor density(std::string_view member, const Operand& value, bool logarithm) const;

  const char* name_;
  std::vector<Tensor> parameters_;
  DType dtype_ = DType::float32;
  Shape batch_shape_;
  Shape event_shape_;
};

#define ARGAND_CLOSED_FORMS                                 \
  void check() const override;                              \
  Tensor wide_mean() const override;                        \
  Tensor wide_variance() const override;                    \
  Tensor wide_entropy() const override;                     \
  Tensor wide_log_prob(const Tensor& value) const override; \
  Tensor wide_kl(const Distribution& same_family) const override

class ARGAND_API Normal : public Distribution {
 public:
  Normal(const Operand& loc, const Operand& scale);

 private:
  ARGAND_CLOSED_FORMS;
  Tensor wide_prob(const Tensor& value) const override;
  Tensor draw_smoothly(const Shape& shape) const override;
};

// On [low, high), after rounding too.
class ARGAND_API Uniform : public Distribution {
 public:
  Uniform(const Operand& low, const Operand& high);

 private:
  ARGAND_CLOSED_FORMS;
  Tensor draw_smoothly(const Shape& shape) const override;
};

class ARGAND_API Gamma : public Distribution {
 public:
  Gamma(const Operand& concentration, const Operand& rate);

 private:
  ARGAND_CLOSED_FORMS;
  Tensor wide_prob(const Tensor& value) const override;
  Tensor draw_smoothly(const Shape& shape) const override;
};

class ARGAND_API Beta : public Distribution {
 public:
  Beta(const Operand& alpha, const Operand& beta);

 private:
  ARGAND_CLOSED_FORMS;
  Tensor wide_prob(const Tensor& value) const override;
  Tensor draw_smoothly(const Shape& shape) const override;
  // Both parameters, as the concentration of a Dirichlet distribution of two classes.
  Tensor paired() const;
};

// On the simplex. The last axis of the concentration holds the classes.
class ARGAND_API Dirichlet : public Distribution {
 public:
  explicit Dirichlet(const Tensor& concentration);

  const Tensor& concentration() const { return parameters()[0]; }

 private:
  ARGAND_CLOSED_FORMS;
  Tensor wide_prob(const Tensor& value) const override;
  Tensor draw(const Shape& shape) const override;
  Tensor draw_smoothly(const Shape& shape) const override;
};

// An int64 position along the last axis, with the probabilities softmax(logits).
class ARGAND_API Categorical : public Distribution {
 public:
  explicit Categorical(const Tensor& logits);

 private:
  ARGAND_CLOSED_FORMS;
  Tensor draw(const Shape& shape) const override;
};

class ARGAND_API Bernoulli : public Distribution {
 public:
  explicit Bernoulli(const Operand& probs);

 private:
  ARGAND_CLOSED_FORMS;
  Tensor wide_prob(const Tensor& value) const override;
  Tensor draw(const Shape& shape) const override;
};

#undef ARGAND_CLOSED_FORMS

inline Tensor kl_divergence(const Distribution& p, const Distribution& q) {
  return p.kl_divergence(q);
}

}  // namespace argand::distribution
