// Elementwise functions that take more than one formula.
#include <cfloat>
#include <cmath>
#include <numbers>

#include "argand/arithmetic.h"
#include "argand/settings.h"
#include "ops/arrays/arrays.h"
#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/precision.h"

namespace argand::ops {

Tensor isreal_composite(const Tensor& x) {
  return is_complex(x.dtype()) ? equal(imag(x), 0) : ones_like(x, DType::boolean);
}

Tensor nan_to_num_composite(const Tensor& x, double nan, std::optional<double> posinf,
                            std::optional<double> neginf) {
  if (!is_inexact(x.dtype())) return clone(x);
  const double largest = detail::largest_of(x.dtype());
  if (!posinf && !neginf) {
    return is_complex(x.dtype()) ? _as_complex(_made_finite(_as_real(x), nan, largest))
                                 : _made_finite(x, nan, largest);
  }
  const auto finite = [&](const plan::Term& part) {
    const plan::Term below = where(equal(part, HUGE_VAL), posinf.value_or(largest), part);
    return where(isnan(part), nan, where(equal(part, -HUGE_VAL), neginf.value_or(-largest), below));
  };
  plan::Program program;
  const plan::Term z = program.input(x);
  return evaluate(program,
                  is_complex(x.dtype()) ? complex(finite(real(z)), finite(imag(z))) : finite(z),
                  x.dtype());
}

// Euclid's algorithm. An element that is done has a remainder of 0, and keeps its divisor.
Tensor gcd_composite(const Tensor& x, const Tensor& y) {
  Tensor a = where(equal(y, 0), x, y), b = where(equal(y, 0), y, remainder(x, a));
  while (rarely(any(b))) {
    const Tensor divisor = where(equal(b, 0), a, b);
    b = remainder(std::exchange(a, divisor), divisor);
  }
  return abs(a);
}

Tensor lcm_composite(const Tensor& x, const Tensor& y) {
  const Tensor divisor = gcd(x, y);
  return abs(floor_divide(x, where(equal(divisor, 0), 1, divisor)) * y);
}

Tensor ldexp_composite(const Tensor& x, const Operand& y) {
  const auto* given = std::get_if<Tensor>(&y.value());
  const Tensor power =
      given ? *given : full({}, std::get<Scalar>(y.value()), DType::float64, x.device());
  if (is_complex(power.dtype())) fail<TypeError>("the exponent must be real, not ", power.dtype());
  const Tensor wide = widened(x);
  const DType part = detail::real_dtype(wide.dtype());
  if (!is_inexact(power.dtype())) return rounded_like(_ldexp(wide, astype(power, part)), x);
  const Tensor exact = power.dtype() == DType::float64 ? power : astype(power, part, false);
  const Tensor whole = floor(clip(exact.detach(), -4096, 4096));
  const Tensor fraction = astype(exact - whole, part, false);
  return rounded_like(_ldexp(wide * pow(2, fraction), astype(whole, part, false)), x);
}

std::vector<Tensor> frexp_composite(const Tensor& x) {
  const Tensor size = x.detach();
  const Tensor exponent = where(logical_and(isfinite(size), size), _exponent(size) + 1, 0);
  return {_ldexp(x, -exponent), exponent};
}

Tensor multigammaln_composite(const Tensor& x, int64_t p) {
  if (p < 1 || p > INT32_MAX) fail<ValueError>("p must be from 1 to 2^31 - 1, but is ", p);
  const Tensor halves = arange(0.0, static_cast<double>(p) / 2, 0.5, DType::float64, x.device());
  const auto pairs = static_cast<double>(p) * static_cast<double>(p - 1);
  return sum(lgamma(expand_dims(x, {0}) - laid_along(halves, 0, x.ndim() + 1)), Shape{0}) +
         pairs / 4 * std::log(std::numbers::pi);
}

}  // namespace argand::ops
