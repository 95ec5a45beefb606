#include "ops/distributions/stirling.h"

namespace argand::distribution {
namespace {

// From here on, the asymptotic series below are good to 1e-17.
constexpr double series_start = 30;

// c[0] + c[1] x + c[2] x^2 + ...
Tensor power_series(const Tensor& x, std::initializer_list<double> c) {
  Tensor total = x * *std::rbegin(c);
  for (auto next = std::rbegin(c) + 1; next + 1 != std::rend(c); ++next)
    total = (total + *next) * x;
  return total + *c.begin();
}

}  // namespace

Tensor lgamma_remainder(const Tensor& a) {
  const Tensor near = less(a, series_start), small = where(near, a, 1);
  const Tensor inverse = 1 / where(near, series_start, a);
  const Tensor series =
      power_series(square(inverse), {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188});
  return where(near, lgamma(small) - (small - 0.5) * log(small) + small,
               inverse * series + log_root_two_pi);
}

Tensor digamma_shortfall(const Tensor& a) {
  const Tensor near = less(a, series_start), small = where(near, a, 1);
  const Tensor inverse = 1 / where(near, series_start, a);
  const Tensor series =
      power_series(square(inverse), {1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132});
  return where(near, log(small) - digamma(small), inverse * (inverse * series + 0.5));
}

Tensor deviance(const Tensor& a, const Tensor& excess, const Tensor& log_ratio) {
  const Tensor near = less(abs(excess), a * 0.5), within = where(near, excess, 0);
  // With v = (y - a) / (y + a), log(y / a) is 2 atanh(v), whose first term cancels by hand.
  const Tensor v = within / a / (within / a + 2), v2 = square(v);
  const Tensor rest =
      where(less(v2, 0.0025),
            v * v2 * power_series(v2, {1.0 / 3, 1.0 / 5, 1.0 / 7, 1.0 / 9, 1.0 / 11, 1.0 / 13}),
            atanh(v) - v);
  return where(near, within * v - a * (rest * 2), excess - a * log_ratio);
}

}  // namespace argand::distribution
