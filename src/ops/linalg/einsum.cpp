// einsum, as diagonals, sums and matrix products.
#include "meta/einsum.h"

#include <cmath>

#include "ops/arrays/arrays.h"
#include "ops/linalg/labelled.h"

namespace argand::ops {
namespace {

class Contraction {
 public:
  Contraction(const meta::Equation& equation, const std::vector<Tensor>& operands)
      : sizes_(equation.sizes), output_(equation.output) {
    count_uses(output_, 1);
    for (size_t i = 0; i < operands.size(); ++i) {
      factors_.push_back(simplified({operands[i], equation.inputs[i]}));
      count_uses(factors_.back().labels, 1);
    }
  }

  Tensor run() {
    const DType dtype = factors_[0].tensor.dtype();
    // A result that takes several steps is rounded to 16 bits only once.
    int64_t steps = std::ssize(factors_) - 1;
    for (const Factor& factor : factors_) steps += !lone_labels(factor).empty();
    for (Factor& factor : factors_) {
      if (steps > 1) factor.tensor = astype(factor.tensor, detail::compute_dtype(dtype), false);
      sum_lone_labels(factor);
    }
    while (factors_.size() > 1) {
      const auto [first, second] = cheapest_pair();
      factors_[first] = product(factors_[first], factors_[second]);
      factors_.erase(factors_.begin() + second);
    }
    return astype(factors_[0].in_order(output_), dtype, false);
  }

 private:
  // Takes the diagonals, and drops the axes that broadcast.
  Factor simplified(Factor factor) const {
    Labels& labels = factor.labels;
    for (size_t axis = 0; axis < labels.size();) {
      const char label = labels[axis];
      if (const size_t other = labels.rfind(label); other != axis) {
        factor.tensor = _diagonal(factor.tensor, 0, axis, other);
        labels.erase(other, 1).erase(axis, 1).push_back(label);
      } else if (factor.tensor.shape()[axis] != sizes_[label]) {
        factor.tensor = squeeze(factor.tensor, {static_cast<int64_t>(axis)});
        labels.erase(axis, 1);
      } else {
        ++axis;
      }
    }
    return factor;
  }

  void count_uses(const Labels& labels, int64_t change) {
    for (const char label : labels) uses_[label] += change;
  }

  Labels lone_labels(const Factor& factor) const {
    Labels lone = factor.labels;
    std::erase_if(lone, [&](char label) { return uses_[label] > 1; });
    return lone;
  }

  void sum_lone_labels(Factor& factor) const {
    const Labels lone = lone_labels(factor);
    if (lone.empty()) return;
    factor.tensor = sum(factor.tensor, factor.axes_of(lone), factor.tensor.dtype());
    std::erase_if(factor.labels, [&](char label) { return has(lone, label); });
  }

  Roles roles_in(const Factor& a, const Factor& b) const {
    Roles roles;
    for (const char label : a.labels)
      (!has(b.labels, label) ? roles.rows : uses_[label] > 2 ? roles.batch : roles.inner) += label;
    for (const char label : b.labels) {
      if (!has(a.labels, label)) roles.columns += label;
    }
    return roles;
  }

  // The pair with the smallest product. A window on the factors keeps the search from being cubic.
  std::pair<int64_t, int64_t> cheapest_pair() const {
    const int64_t window = std::min<int64_t>(std::ssize(factors_), 24);
    std::pair<int64_t, int64_t> best{0, 1};
    double least = HUGE_VAL;
    for (int64_t second = 1; window > 2 && second < window; ++second) {
      for (int64_t first = 0; first < second; ++first) {
        const Roles roles = roles_in(factors_[first], factors_[second]);
        double size = 1;
        for (const char label : roles.batch + roles.rows + roles.columns) size *= sizes_[label];
        if (size >= least) continue;
        least = size;
        best = {first, second};
      }
    }
    return best;
  }

  Factor product(const Factor& a, const Factor& b) {
    Factor result = contract(a, b, roles_in(a, b));
    count_uses(a.labels + b.labels, -1);
    count_uses(result.labels, 1);
    return result;
  }

  meta::ByLabel<int64_t> sizes_;
  Labels output_;
  // In how many factors each label is, with the output as one more.
  meta::ByLabel<int64_t> uses_;
  std::vector<Factor> factors_;
};

}  // namespace

Tensor einsum_composite(const std::string& equation, const std::vector<Tensor>& operands) {
  const Tensor result = Contraction(meta::parse_equation(equation, operands), operands).run();
  return detail::is_same_tensor(result, operands[0]) ? _slice(result, {}) : result;
}

}  // namespace argand::ops
