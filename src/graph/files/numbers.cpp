#include "graph/files/numbers.h"

#include <cmath>

#include "core/fail.h"

namespace argand::graph::files {

using detail::fail;

namespace {

bool is_small_integer(const Scalar& number) {
  return number.dtype() == DType::boolean ||
         (number.dtype() == DType::int64 && !number.is_huge_integer());
}

[[noreturn]] void fail_overflow() { fail<ValueError>("arithmetic on a size overflows int64"); }

int64_t checked_product(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail_overflow();
  return product;
}

// Nothing where Python's result is a float.
std::optional<int64_t> on_integers(std::string_view operation, int64_t a, int64_t b) {
  int64_t result = 0;
  if (operation == "+" || operation == "-") {
    if (operation == "+" ? __builtin_add_overflow(a, b, &result)
                         : __builtin_sub_overflow(a, b, &result))
      fail_overflow();
    return result;
  }
  if (operation == "*") return checked_product(a, b);
  if (operation == "//" || operation == "%") {
    // The least integer divided by -1 would trap.
    if (b == -1) return operation == "%" ? 0 : checked_product(a, b);
    const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    return operation == "%" ? (a % b) + (rounded_up ? b : 0) : (a / b) - (rounded_up ? 1 : 0);
  }
  if (operation == "**" && b >= 0) {
    for (result = 1; b > 0; b /= 2) {
      if (b % 2 == 1) result = checked_product(result, a);
      if (b > 1) a = checked_product(a, a);
    }
    return result;
  }
  if (operation == "abs") return checked_product(a, a < 0 ? -1 : 1);
  if (operation == "/" || operation == "**") return std::nullopt;
  if (operation == "floor" || operation == "ceil" || operation == "trunc" || operation == "round")
    return a;
  return std::nullopt;
}

Scalar whole_number(double rounded) {
  if (!(std::abs(rounded) < 0x1p63)) fail_overflow();
  return static_cast<int64_t>(rounded);
}

Scalar on_complex(std::string_view operation, std::complex<double> a, std::complex<double> b) {
  if (operation == "+") return a + b;
  if (operation == "-") return a - b;
  if (operation == "*") return a * b;
  if (operation == "/") return b.imag() == 0 ? a / b.real() : a / b;
  if (operation == "**") return std::pow(a, b);
  if (operation == "abs") return std::abs(a);
  fail<TypeError>("there is no operation '", operation, "' for the numbers ", Scalar(a), " and ",
                  Scalar(b));
}

Scalar on_reals(std::string_view operation, double a, double b) {
  if (operation == "+") return a + b;
  if (operation == "-") return a - b;
  if (operation == "*") return a * b;
  if (operation == "/") return a / b;
  if (operation == "**" && (a >= 0 || b == std::floor(b))) return std::pow(a, b);
  if (operation == "//" || operation == "%") {
    double rest = std::fmod(a, b);
    if (rest != 0 && (rest < 0) != (b < 0)) rest += b;
    return operation == "%" ? rest : std::round((a - rest) / b);
  }
  if (operation == "floor") return whole_number(std::floor(a));
  if (operation == "ceil") return whole_number(std::ceil(a));
  if (operation == "trunc") return whole_number(std::trunc(a));
  if (operation == "round") return whole_number(std::nearbyint(a));
  return on_complex(operation, a, b);
}

}  // namespace

Scalar compute(std::string_view operation, const Scalar& a, const Scalar& b) {
  const auto is_zero = [](const Scalar& number) {
    return number.real() == 0 && number.imag() == 0;
  };
  const bool divides = operation == "/" || operation == "//" || operation == "%";
  if (divides ? is_zero(b) : operation == "**" && is_zero(a) && b.real() < 0)
    fail<ValueError>("arithmetic on a size divides by zero: ", a, " ", operation, " ", b);
  if (is_complex(a.dtype()) || is_complex(b.dtype()))
    return on_complex(operation, {a.real(), a.imag()}, {b.real(), b.imag()});
  if (!is_inexact(a.dtype()) && !is_inexact(b.dtype()) && operation != "/") {
    if (!is_small_integer(a) || !is_small_integer(b)) fail_overflow();
    if (const auto result = on_integers(operation, a.to<int64_t>(), b.to<int64_t>()))
      return *result;
  }
  return on_reals(operation, a.real(), b.real());
}

bool holds(std::string_view relation, const Scalar& a, const Scalar& b) {
  const std::partial_ordering order = is_small_integer(a) && is_small_integer(b)
                                          ? a.to<int64_t>() <=> b.to<int64_t>()
                                          : a.real() <=> b.real();
  const bool equal = std::is_eq(order) && a.imag() == b.imag();
  if (relation == "==") return equal;
  if (relation == "!=") return !equal;
  if (relation == "<") return std::is_lt(order);
  if (relation == "<=") return std::is_lteq(order);
  if (relation == ">") return std::is_gt(order);
  if (relation == ">=") return std::is_gteq(order);
  fail<ValueError>("there is no relation '", relation, "'");
}

}  // namespace argand::graph::files
