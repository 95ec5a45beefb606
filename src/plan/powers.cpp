#include "plan/powers.h"

#include <cmath>

#include "argand/autograd.h"
#include "generated/terms.h"

namespace argand::plan {
namespace {

// Numbers narrower than float64 are multiplied in float64, which leaves digits to spare.
bool is_simple(double exponent, DType dtype) {
  constexpr double most_multiplied = 64;
  if (exponent == 1 || exponent == 2) return true;
  if (!is_complex(dtype) && (exponent == 3 || exponent == -1 || std::abs(exponent) == 0.5))
    return true;
  return detail::real_dtype(dtype) != DType::float64 && exponent == std::trunc(exponent) &&
         exponent != 0 && std::abs(exponent) <= most_multiplied;
}

Term power(const Term& x, double exponent) {
  if (exponent == 1) return positive(x);
  if (exponent == 2 && !is_complex(x.dtype())) return square(x);
  if (exponent == -1 && !is_complex(x.dtype())) return reciprocal(x);
  return _simple_power(x, exponent);
}

}  // namespace

std::optional<Term> simplified_power(const detail::Operator& op, const Term& x, double exponent,
                                     DType dtype, bool is_in_formula) {
  const bool is_derivative = &op == &op::_pow_derivative;
  if ((!is_derivative && &op != &op::pow) || !is_inexact(dtype)) return std::nullopt;
  // A derivative on the tape must go on depending on x, even once it is a constant. Each simple
  // power's own derivative comes back here, until the power 1 leaves the operator as it is.
  const bool may_be_on_tape = is_derivative && is_in_formula && is_grad_enabled();
  if (is_derivative && exponent == 1 && !may_be_on_tape) return x.program()->convert(1, dtype);
  if (!is_simple(is_derivative ? exponent - 1 : exponent, dtype)) return std::nullopt;
  const Term base = x.program()->convert(x, dtype);
  if (!is_derivative) return power(base, exponent);
  // The derivative of the power 0 is 0 even where 1 / x is not finite.
  if (exponent == 0 || exponent - 1 + 1 != exponent) return std::nullopt;
  if (may_be_on_tape) return _simple_power(base, exponent - 1) * exponent;
  return (exponent == 2 ? base : power(base, exponent - 1)) * exponent;
}

}  // namespace argand::plan
