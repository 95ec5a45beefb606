// Binomial and Poisson counts, exactly.
#include <cmath>

#include "argand/arithmetic.h"
#include "ops/arrays/arrays.h"
#include "ops/flags.h"

namespace argand::ops {

namespace {

// A binomial count is how many of n uniform numbers lie under p. Their median is a beta number, and
// whichever side of p it falls on settles half of them. All is float64.
Tensor count_successes(Tensor trials, Tensor chance) {
  Tensor successes = zeros_like(trials);
  const double most = greatest_element(trials).real();
  for (int round = 0; round <= std::ilogb(std::max(most, 1.0)); ++round) {
    const Tensor rank = floor(trials / 2) + 1, above = trials - rank;
    const Tensor low = _gamma_samples(rank), high = _gamma_samples(maximum(above + 1, 1));
    const Tensor median = low / (low + high), is_under = logical_and(less(median, chance), trials);
    successes = successes + where(is_under, rank, 0);
    trials = where(is_under, above, rank - 1);
    chance = where(is_under, (chance - median) / (1 - median), chance / median);
  }
  return successes;
}

}  // namespace

Tensor poisson_composite(const Tensor& x) {
  const Tensor rate = astype(_bounded(x.detach(), "the rate", HUGE_VAL), DType::float64, false);
  const Tensor is_large = greater(rate, 100);
  Tensor counts =
      _poisson_quantile(where(is_large, 0, rate), rand(x.shape(), DType::float64, x.device()));
  if (rarely(any(is_large))) {
    // Of m arrivals in a Poisson process, the first m - 1 are uniform before the last. This m is so
    // large that the last comes before the rate once in 1e20 times.
    const Tensor arrivals = floor(rate + sqrt(rate) * 10 + 32);
    counts =
        where(is_large, count_successes(arrivals - 1, rate / _gamma_samples(arrivals)), counts);
  }
  return astype(counts, x.dtype(), false);
}

Tensor binomial_composite(const Tensor& count, const Tensor& prob) {
  const auto wide = [](const Tensor& x) { return astype(x.detach(), DType::float64, false); };
  const std::vector<Tensor> both =
      broadcast_arrays({floor(_bounded(wide(count), "the count", 0x1p53)),
                        _bounded(wide(prob), "the probability", 1)});
  return astype(count_successes(both[0], both[1]), DType::int64);
}

}  // namespace argand::ops
