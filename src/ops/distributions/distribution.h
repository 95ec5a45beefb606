// What the families of distributions share.
#pragma once

#include <cmath>

#include "argand/arithmetic.h"
#include "argand/distribution.h"
#include "ops/arrays/arrays.h"
#include "ops/checks.h"

namespace argand::distribution {

using detail::fail;

inline constexpr DType float64 = DType::float64;
inline constexpr double log_root_two_pi = 0.91893853320467274178;

// Throws ValueError with the first of the values where `fine`, of the same shape, is false.
void require(const Tensor& fine, const Tensor& values, std::string_view demand);

// weight * log(1 - x), and 0 where both factors vanish as they do at the end of a support.
Tensor times_log_complement(const Tensor& weight, const Tensor& x);

// log_density(value), or -inf and no gradient where `outside` holds. `inner` is in the support.
template <class LogDensity> Tensor on_support(const Tensor& outside, const Tensor& value,
                                              double inner, const LogDensity& log_density) {
  return where(outside, -HUGE_VAL, log_density(where(outside, inner, value)));
}

inline Tensor over_classes(const Tensor& x, bool keepdims = false) {
  return sum(x, Shape{-1}, std::nullopt, keepdims);
}
// Throws ValueError unless the last axes agree.
void check_classes(const Tensor& parameter, const char* name, const Tensor& other,
                   const char* other_name);

}  // namespace argand::distribution
