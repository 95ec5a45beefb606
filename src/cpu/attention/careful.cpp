// Attention for one query, with care for the range of its scores.
#include <numeric>

#include "cpu/attention/problem.h"

namespace argand::cpu {

template <class C> CarefulQuery<C>::CarefulQuery(const AttentionProblem& problem, QueryPlace place)
    : problem_(problem),
      place_(place),
      stager_(problem.dtype),
      query_(problem.key_size),
      row_(std::max(problem.key_size, problem.value_size)) {
  stager_.stage(problem.query.source(place.batch, place.head, place.position),
                {reinterpret_cast<std::byte*>(query_.data()), 0, 0, sizeof(C)},
                {1, 1, problem.key_size});
  for (int64_t key = 0; key < problem.keys_before(place.position + 1); ++key) {
    const double bias = problem.bias<C>(place, key);
    if (bias == -HUGE_VAL) continue;
    double gain = 1;
    if (problem.draws) {
      const uint32_t* draws = problem.draws_of(place.batch, place.head);
      uint32_t bits = draws[place.position] ^ draws[problem.queries + key];
      for (const uint32_t multiplier : meta::Dropout::multipliers)
        bits = (bits ^ bits >> 16) * multiplier;
      gain = bits >= problem.dropout.threshold ? problem.dropout.gain : 0;
    }
    visible_.push_back({key, bias, 0, gain});
  }
  if (!visible_.empty()) find_shares();
}

template <class C> const C* CarefulQuery<C>::read(const HeadTensor& x, int64_t key, int64_t size) {
  const Source from = x.source(place_.batch, place_.head / problem_.group(), key);
  if (problem_.dtype == dtype_of<C> && from.column == sizeof(C))
    return reinterpret_cast<const C*>(from.data);
  stager_.stage(from, {reinterpret_cast<std::byte*>(row_.data()), 0, 0, sizeof(C)}, {1, 1, size});
  return row_.data();
}

// Puts the scores, over 2^excess, in place of the shares. Gives false if one is not finite.
template <class C> bool CarefulQuery<C>::find_scores(int excess) {
  std::vector<double> scaled;
  scaled.reserve(query_.size());
  for (const C part : query_) scaled.push_back(std::ldexp(double{part}, -excess) * problem_.scale);
  for (Visible& each : visible_) {
    const C* key = read(problem_.key, each.key, problem_.key_size);
    each.share =
        std::inner_product(scaled.begin(), scaled.end(), key, 0.0) + std::ldexp(each.bias, -excess);
    if (!std::isfinite(each.share)) return false;
  }
  return true;
}

template <class C> void CarefulQuery<C>::find_shares() {
  int excess = 0;
  bool finite = find_scores(0);
  if (!finite) {
    // This makes the query so small that no finite key can overflow.
    double largest = 1;
    for (const C part : query_)
      largest = std::isfinite(part) ? std::max<double>(largest, std::abs(part)) : largest;
    excess = std::ilogb(largest) + std::ilogb(static_cast<double>(problem_.key_size)) + 6 +
             (std::isnormal(problem_.scale) ? std::max(std::ilogb(problem_.scale), 0) : 0);
    finite = find_scores(excess);
  }
  const double peak = finite ? std::ranges::max(visible_, {}, &Visible::share).share : NAN;
  for (Visible& each : visible_)
    total_ += each.share = std::exp(std::ldexp(each.share - peak, excess));
  for (Visible& each : visible_) each.share /= total_;
  peak_ = std::ldexp(peak, excess);
}

template <class C> void CarefulQuery<C>::attend() {
  std::vector<double> sums(problem_.value_size);
  for (const Visible& each : visible_) {
    const C* value = read(problem_.value, each.key, problem_.value_size);
    for (int64_t d = 0; d < problem_.value_size; ++d) sums[d] += each.share * each.gain * value[d];
  }
  std::ranges::copy(
      sums,
      reinterpret_cast<C*>(problem_.mixed.rows(place_.batch, place_.head, place_.position).data));
  problem_.moments_of<C>(place_)[0] = static_cast<C>(peak_);
  problem_.moments_of<C>(place_)[1] = static_cast<C>(total_);
}

template <class C> void CarefulQuery<C>::differentiate(const HeadTensor& grad, C* for_query,
                                                       Target for_keys, Target for_values) {
  const int64_t key_size = problem_.key_size, value_size = problem_.value_size;
  const Source given = grad.source(place_.batch, place_.head, place_.position);
  std::vector<double> seed(value_size), pulls, sums(key_size);
  for (int64_t d = 0; d < value_size; ++d)
    seed[d] = *reinterpret_cast<const C*>(given.at(0, 0, d).data);

  // A constant may be taken from the pulls. The winner's own leaves it out of their mean.
  double pivot = 0, highest = 0, centre = 0;
  pulls.reserve(visible_.size());
  for (const Visible& each : visible_) {
    const C* value = read(problem_.value, each.key, value_size);
    pulls.push_back(each.gain * std::inner_product(seed.begin(), seed.end(), value, 0.0));
    if (each.share > highest) highest = each.share, pivot = pulls.back();
  }
  for (size_t j = 0; j < visible_.size(); ++j) centre += visible_[j].share * (pulls[j] - pivot);

  for (size_t j = 0; j < visible_.size(); ++j) {
    const Visible& each = visible_[j];
    const double slope = each.share * (pulls[j] - pivot - centre) * problem_.scale;
    const C* key = read(problem_.key, each.key, key_size);
    auto* for_key = reinterpret_cast<C*>(for_keys.at(0, each.key, 0).data);
    auto* for_value = reinterpret_cast<C*>(for_values.at(0, each.key, 0).data);
    for (int64_t d = 0; d < key_size; ++d) {
      sums[d] += slope * key[d];
      for_key[d] += static_cast<C>(slope * query_[d]);
    }
    for (int64_t d = 0; d < value_size; ++d)
      for_value[d] += static_cast<C>(each.share * each.gain * seed[d]);
  }
  std::ranges::copy(sums, for_query);
}

template class CarefulQuery<float>;
template class CarefulQuery<double>;

}  // namespace argand::cpu
