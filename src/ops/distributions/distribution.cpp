// The part of a distribution that no family changes: dtypes, shapes, rounding and naming errors.
#include "ops/distributions/distribution.h"

#include "argand/autograd.h"
#include "argand/settings.h"
#include "core/observer.h"
#include "meta/promotion.h"
#include "ops/flags.h"
#include "ops/ranges.h"

namespace argand::distribution {
namespace {

void add_to(meta::CommonDType& common, const Operand& operand) {
  const auto* tensor = std::get_if<Tensor>(&operand.value());
  tensor ? common.add(tensor->dtype()) : common.add(std::get<Scalar>(operand.value()));
  if (is_complex(common.result()))
    fail<TypeError>(common.result(), " has no meaning here: the distribution is of real numbers");
}

// A graph file holds a member's call as one node, since its parts depend on the sizes and values.
detail::Value traced_member(const char* family, const Distribution& self, const char* member,
                            const detail::Value& value = {}, const detail::Value& shape = {}) {
  return detail::tracer()->call("distribution", {std::string(family), self.parameters(),
                                                 self.dtype(), std::string(member), value, shape});
}

}  // namespace

void require(const Tensor& fine, const Tensor& values, std::string_view demand) {
  // The values are read only for the message.
  if (ops::usually(all(fine))) return;
  fail<ValueError>(demand, ", but holds ", ops::first_where(values, logical_not(fine)));
}

Tensor times_log_complement(const Tensor& weight, const Tensor& x) {
  const Tensor end = equal(x, 1);
  // xlogy keeps an infinite slope out of a gradient that does not use it.
  if ((ops::is_on_tape(weight) || ops::is_on_tape(x)) && ops::rarely(any(end)))
    return where(end, xlogy(weight, 1 - x), weight * log1p(-where(end, 0, x)));
  return weight * log1p(-where(logical_and(equal(weight, 0), end), 0, x));
}

void check_classes(const Tensor& parameter, const char* name, const Tensor& other,
                   const char* other_name) {
  if (other.ndim() == 0 || other.shape().back() != parameter.shape().back()) {
    fail<ValueError>("the numbers of classes differ: ", name, " is ", parameter.shape(), ", ",
                     other_name, " is ", other.shape());
  }
}

Distribution::Distribution(const char* name, std::initializer_list<Operand> parameters,
                           bool has_classes)
    : name_(name) {
  detail::as_operator(name, [&] {
    meta::CommonDType common;
    std::optional<Device> place;
    for (const Operand& parameter : parameters) {
      add_to(common, parameter);
      const auto* tensor = std::get_if<Tensor>(&parameter.value());
      if (!tensor) continue;
      if (place && *place != tensor->device())
        fail<ValueError>("the tensors are on different devices: ", *place, " and ",
                         tensor->device());
      place = tensor->device();
    }
    dtype_ = is_inexact(common.result()) ? common.result() : get_default_dtype();
    for (const Operand& parameter : parameters) {
      const auto* tensor = std::get_if<Tensor>(&parameter.value());
      // A plain number is not rounded to 16 bits.
      if (!tensor) {
        parameters_.push_back(
            full({}, std::get<Scalar>(parameter.value()), detail::compute_dtype(dtype_), place));
      } else {
        parameters_.push_back(is_inexact(tensor->dtype()) ? *tensor : astype(*tensor, dtype_));
      }
      batch_shape_ = meta::broadcast_shapes(batch_shape_, parameters_.back().shape());
    }
    if (has_classes && !batch_shape_.empty())
      batch_shape_ = Shape(batch_shape_.begin(), batch_shape_.end() - 1);
  });
}

void Distribution::finish(const Shape& event_shape) {
  event_shape_ = event_shape;
  if (detail::tracer()) {
    traced_member(name_, *this, "check");
    return;
  }
  const NoGrad no_grad;
  detail::as_operator(name_, [&] { check(); });
}

Tensor Distribution::wide(size_t parameter) const {
  return astype(parameters_[parameter], float64, false);
}

Tensor Distribution::over_batch(const Tensor& x) const {
  return x.shape() == batch_shape_ ? x : broadcast_to(x, batch_shape_);
}

Shape Distribution::extended(const Shape& shape) const {
  Shape sizes = shape;
  for (const Shape* part : {&batch_shape_, &event_shape_}) {
    for (const int64_t size : *part) sizes.push_back(size);
  }
  detail::element_count(sizes);
  return sizes;
}

template <class Body>
Tensor Distribution::as_member(std::string_view member, const Body& body) const {
  try {
    return body();
  } catch (Error& error) {
    error.set_operator(std::string(name_).append(".").append(member));
    throw;
  }
}

Tensor Distribution::draw(const Shape& shape) const {
  return astype(draw_smoothly(shape), dtype_, false);
}

Tensor Distribution::draw_smoothly(const Shape& /*shape*/) const {
  fail<TypeError>("the samples are discrete, so they have no gradient; use sample");
}

// The samplers check again, because training changes the parameters in place.
Tensor Distribution::sample(const Shape& shape) const {
  if (detail::tracer()) return std::get<Tensor>(traced_member(name_, *this, "sample", {}, shape));
  const NoGrad no_grad;
  return as_member("sample", [&] {
    check();
    return draw(shape);
  });
}

Tensor Distribution::rsample(const Shape& shape) const {
  if (detail::tracer()) return std::get<Tensor>(traced_member(name_, *this, "rsample", {}, shape));
  return as_member("rsample", [&] {
    {
      const NoGrad no_grad;
      check();
    }
    return astype(draw_smoothly(shape), dtype_, false);
  });
}

// These casts copy, so that a result is never a parameter or a broadcast.
Tensor Distribution::mean() const {
  if (detail::tracer()) return std::get<Tensor>(traced_member(name_, *this, "mean"));
  return as_member("mean", [&] { return astype(wide_mean(), dtype_); });
}
Tensor Distribution::variance() const {
  if (detail::tracer()) return std::get<Tensor>(traced_member(name_, *this, "variance"));
  return as_member("variance", [&] { return astype(wide_variance(), dtype_); });
}
Tensor Distribution::entropy() const {
  if (detail::tracer()) return std::get<Tensor>(traced_member(name_, *this, "entropy"));
  return as_member("entropy", [&] { return astype(wide_entropy(), dtype_); });
}

Tensor Distribution::wide_prob(const Tensor& value) const { return exp(wide_log_prob(value)); }

Tensor Distribution::density(std::string_view member, const Operand& value, bool logarithm) const {
  if (detail::tracer()) {
    return std::get<Tensor>(
        traced_member(name_, *this, logarithm ? "log_prob" : "prob", detail::box(value)));
  }
  return as_member(member, [&] {
    meta::CommonDType common;
    common.add(dtype_);
    add_to(common, value);
    const auto* tensor = std::get_if<Tensor>(&value.value());
    const Tensor point = tensor ? astype(*tensor, float64, false)
                                : full({}, std::get<Scalar>(value.value()), float64, device());
    return astype(logarithm ? wide_log_prob(point) : wide_prob(point), common.result(), false);
  });
}

Tensor Distribution::log_prob(const Operand& value) const {
  return density("log_prob", value, true);
}
Tensor Distribution::prob(const Operand& value) const { return density("prob", value, false); }

Tensor Distribution::kl_divergence(const Distribution& other) const {
  return detail::as_operator("kl_divergence", [&] {
    if (std::string_view(name_) != other.name_)
      fail<TypeError>("there is no closed form for ", name_, " and ", other.name_);
    if (auto* tracing = detail::tracer()) {
      return std::get<Tensor>(tracing->call(
          "kl_divergence",
          {std::string(name_), parameters_, dtype_, other.parameters_, other.dtype_}));
    }
    const Tensor divergence = wide_kl(other);
    // Rounding may leave it just under zero. The correction is a constant, so gradients are kept.
    return astype(divergence - minimum(divergence.detach(), 0), promote_types(dtype_, other.dtype_),
                  false);
  });
}

}  // namespace argand::distribution
