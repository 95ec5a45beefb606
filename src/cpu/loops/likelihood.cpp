// One element of each row's log_softmax, and its gradient. A NaN or an infinite peak makes a row's
// total NaN, and with it the results.
#include "cpu/loops/runs.h"
#include "cpu/loops/short_rows.h"
#include "cpu/nn/likelihood_kernels.h"
#include "math/arithmetic.h"
#include "math/exp_log.h"
#include "math/shares.h"

namespace argand::cpu::ARGAND_ISA {
namespace {

struct RowTotal {
  double peak, total;
};

// The sum of exp(x - peak), whose terms are kept unless `terms` is null.
template <class T, class C>
ARGAND_OUTLINE RowTotal sum_terms(int64_t length, const T* x, C* terms) {
  using V = Vec<C>;
  const Runs<C> runs(length);
  const C peak = runs.largest([&](auto place) ARGAND_LAMBDA { return place.get(x); });
  double total[1];
  runs.sum(total, [&](auto place, V* sum) ARGAND_LAMBDA {
    __builtin_prefetch(x + place.at + length, 0, 2);
    const V term = math::exp(place.get(x) - V(peak));
    if (terms) place.put(terms, term);
    sum[0] += place.keep(term);
  });
  return {peak, total[0]};
}

template <class T> ARGAND_PRIMITIVE auto element_of(const T* row, int64_t length, int64_t place) {
  const int64_t start = place + lanes <= length ? place : length - lanes;
  return load(row + start)[static_cast<int>(place - start)];
}

// The same terms with a lane for each short row. The label's own is kept apart from the others'
// sum, so a confident row loses no digits.
template <class T> struct ShortTerms {
  using C = detail::ComputeType<T>;
  using V = Vec<C>;

  ARGAND_OUTLINE void find(const LabelledRows& rows, int64_t first, int64_t count) {
    ShortRows<T> x;
    x.read(static_cast<const T*>(rows.x) + first * rows.length, count, rows.length);
    label = generate<C>([&](int i) { return rows.labels[first + (i < count ? i : 0)]; });
    V peak = x.get(0);
    for (int64_t j = 1; j < rows.length; ++j) peak = larger(peak, x.get(j));
    V own_gap(0), own_term(0), rest(0);
    for (int64_t j = 0; j < rows.length; ++j) {
      const V below = x.get(j) - peak, term = math::exp(below);
      const auto chosen = label == V(j);
      terms[j] = term;
      own_gap = select(chosen, below, own_gap);
      own_term = select(chosen, term, own_term);
      rest += select(chosen, V(0), term);
    }
    gap = own_gap, own = own_term, others = rest;
  }

  V terms[max_lanes], label, gap, own, others;
};

template <class T> void pick_short_rows(const LabelledRows& rows, int64_t begin, int64_t end) {
  using C = detail::ComputeType<T>;
  ShortTerms<T> found;
  for (int64_t first = begin; first < end; first += lanes) {
    const int64_t count = end - first < lanes ? end - first : lanes;
    found.find(rows, first, count);
    const Vec<double> total = convert<double>(found.own) + convert<double>(found.others);
    const Vec<C> picked = convert<C>(convert<double>(found.gap) - math::log(total));
    for (int i = 0; i < count; ++i) static_cast<C*>(rows.picked)[first + i] = picked[i];
  }
}

template <class T>
void differentiate_short_rows(const LabelledRows& rows, int64_t begin, int64_t end) {
  using C = detail::ComputeType<T>;
  using V = Vec<C>;
  ShortTerms<T> found;
  ShortRows<T> out;
  for (int64_t first = begin; first < end; first += lanes) {
    const int64_t count = end - first < lanes ? end - first : lanes;
    found.find(rows, first, count);
    const V grad = generate<C>(
        [&](int i) { return static_cast<const C*>(rows.picked)[first + (i < count ? i : 0)]; });
    const V scale = -grad / (found.own + found.others);
    for (int64_t j = 0; j < rows.length; ++j) {
      const V term = select(found.label == V(j), -found.others, found.terms[j]);
      out.put(j, select(grad == V(0), V(0), term * scale));
    }
    out.write(static_cast<T*>(rows.out) + first * rows.length, count, rows.length);
  }
}

// The logarithms of a few rows are taken together, so that no short row waits for the one before.
template <class T> void pick_rows(const LabelledRows& rows, int64_t begin, int64_t end) {
  using C = detail::ComputeType<T>;
  if (rows.length <= max_lanes) return pick_short_rows<T>(rows, begin, end);
  for (int64_t first = begin; first < end; first += lanes) {
    const int64_t count = end - first < lanes ? end - first : lanes;
    double gaps[lanes], totals[lanes];
    for (int64_t i = 0; i < count; ++i) {
      const T* x = static_cast<const T*>(rows.x) + (first + i) * rows.length;
      const RowTotal found = sum_terms<T, C>(rows.length, x, nullptr);
      gaps[i] = element_of(x, rows.length, rows.labels[first + i]) - found.peak;
      totals[i] = found.total;
    }
    for (int64_t i = 0; i < count; ++i)
      static_cast<C*>(rows.picked)[first + i] = static_cast<C>(gaps[i] - __builtin_log(totals[i]));
  }
}

// grad * (1 at the label - softmax(x)). Where grad is 0, as in a row that the loss ignores, x is
// not used.
template <class T> void differentiate_rows(const LabelledRows& rows, int64_t begin, int64_t end) {
  using C = detail::ComputeType<T>;
  using V = Vec<C>;
  if (rows.length <= max_lanes) return differentiate_short_rows<T>(rows, begin, end);
  const Runs<C> runs(rows.length);
  auto* terms = static_cast<C*>(rows.work);
  for (int64_t row = begin; row < end; ++row) {
    T* out = static_cast<T*>(rows.out) + row * rows.length;
    const C grad = static_cast<const C*>(rows.picked)[row];
    if (grad == 0) {
      runs.each([&](auto place) ARGAND_LAMBDA { place.put(out, V(0)); });
      continue;
    }
    const double total =
        sum_terms(rows.length, static_cast<const T*>(rows.x) + row * rows.length, terms).total;
    C& own = terms[rows.labels[row]];
    double others[1] = {total - own};
    if (own > math::confident_share * total) {
      // That difference has lost digits.
      own = 0;
      runs.sum(others,
               [&](auto place, V* sum) ARGAND_LAMBDA { sum[0] += place.keep(place.get(terms)); });
    }
    own = static_cast<C>(-others[0]);
    const V scale(-grad / total);
    runs.each([&](auto place) ARGAND_LAMBDA { place.put(out, place.get(terms) * scale); });
  }
}

}  // namespace

LikelihoodKernels likelihood_kernels(DType dtype) {
  return detail::visit_dtype(dtype, []<class T>() -> LikelihoodKernels {
    if constexpr (is_floating_point(dtype_of<T>)) {
      return {pick_rows<T>, differentiate_rows<T>};
    } else {
      return {};
    }
  });
}

}  // namespace argand::cpu::ARGAND_ISA
