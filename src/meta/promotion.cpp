#include "meta/promotion.h"

#include <cmath>

#include "argand/settings.h"
#include "core/dtype_traits.h"
#include "core/fail.h"

namespace argand::meta {

using namespace detail;

DType CommonDType::result() const { return result(get_default_dtype()); }

DType CommonDType::result(DType floating) const {
  const DType tensors = tensors_.value_or(DType::boolean);
  if (!numbers_ || kind_of(*numbers_) <= kind_of(tensors)) return tensors;
  if (is_complex(*numbers_)) return complex_dtype(is_inexact(tensors) ? tensors : floating);
  return is_inexact(*numbers_) ? floating : *numbers_;
}

DType apply_domain(const Domain& domain, DType dtype) {
  if (domain.computed & kind_of(dtype)) return dtype;
  if (!(domain.converted & kind_of(dtype))) fail<TypeError>(dtype, " ", domain.refusal);
  return domain.computed & floating_kind ? get_default_dtype() : DType::boolean;
}

std::optional<DType> operand_dtype(const Operator& op, Arguments arguments) {
  CommonDType common;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Parameter& parameter = op.parameters[i];
    if (const auto* number = std::get_if<Scalar>(&arguments[i]); number && parameter.is_promoted())
      common.add(*number);
    for_each_tensor(arguments[i], [&](const Tensor& tensor) {
      const DType dtype = tensor.dtype();
      if (parameter.is_promoted()) {
        if (op.promotion != Promotion::each) common.add(dtype);
        // Only for its refusal. A mask may be bool whatever the domain.
        if (op.promotion == Promotion::each && dtype != DType::boolean)
          apply_domain(*op.domain, dtype);
      } else if (parameter.type == ParameterType::condition && dtype != DType::boolean) {
        fail<TypeError>(parameter.name, " must be bool, not ", dtype);
      } else if (parameter.type == ParameterType::indices && !is_integer(dtype)) {
        fail<TypeError>(parameter.name, " must hold integers, not ", dtype);
      }
    });
  }
  if (common.empty()) return std::nullopt;
  return apply_domain(*op.domain, common.result());
}

DType result_dtype(ResultRule rule, DType operands) {
  switch (rule) {
    case ResultRule::real: return real_dtype(operands);
    case ResultRule::complex: return complex_dtype(operands);
    case ResultRule::boolean: return DType::boolean;
    default: return operands;
  }
}

bool fits(const Scalar& number, DType dtype) {
  if (is_inexact(dtype)) {
    const auto in_float = [](double part) {
      return !std::isfinite(part) || part == 0 || std::isnormal(float(part));
    };
    return real_dtype(dtype) == DType::float64 ||
           (in_float(number.real()) && in_float(number.imag()));
  }
  if (!is_integer(dtype) || !is_integer(number.dtype())) return true;
  if (number.is_huge_integer()) return false;
  if (is_unsigned(number.dtype())) return dtype == DType::uint64;
  const auto value = number.to<int64_t>();
  const int64_t bits = 8 * itemsize(dtype);
  if (is_unsigned(dtype)) return value >= 0 && (bits == 64 || value >> bits == 0);
  return value >> (bits - 1) == value >> 63;
}

double greatest_value(DType dtype) {
  return properties(dtype).lacks_infinity ? largest_of(dtype) : HUGE_VAL;
}

void check_cast(DType from, DType to) {
  if (is_complex(from) && !is_complex(to) && to != DType::boolean) {
    fail<TypeError>("casting ", from, " to ", to,
                    " would drop the imaginary part; take real(x) or abs(x) first");
  }
}

void check_storable(const Scalar& number, DType dtype) {
  if (is_complex(number.dtype()) && !is_complex(dtype) && dtype != DType::boolean) {
    fail<TypeError>("the complex number ", number, " does not fit ", dtype);
  }
  if (is_integer(dtype) && !fits(number, dtype))
    fail<ValueError>("the number ", number, " does not fit ", dtype);
}

}  // namespace argand::meta
