// CTC's forward and backward recursions. They multiply probabilities, and so need no logarithm for
// each state.
#include <cmath>
#include <numbers>

#include "core/parallel.h"
#include "cpu/backend.h"
#include "generated/cpu.h"

namespace argand::cpu {
namespace {

// fraction * 2^(-256 * depth), which cannot underflow. The fraction is 0, or within 2^256 of 1.
struct Chance {
  static constexpr double unit = 0x1p-256, log_of_unit = -256 * std::numbers::ln2;
  // That of 0, which is thus the smaller term of any sum.
  static constexpr int64_t bottom = int64_t{1} << 60;

  double fraction = 0;
  int64_t depth = bottom;

  static Chance from_log(double x) {
    if (x < -1e12) return {};
    const double depth =
        std::abs(x) < -log_of_unit || !(x < 1e12) ? 0 : std::floor(x / log_of_unit);
    return {std::exp(x - depth * log_of_unit), static_cast<int64_t>(depth)};
  }
  double log() const { return std::log(fraction) + static_cast<double>(depth) * log_of_unit; }

  // The sum of a few. A product brings the fraction back into range.
  friend Chance operator+(Chance a, Chance b) {
    if (a.depth == b.depth) return {a.fraction + b.fraction, a.depth};
    if (a.depth > b.depth) std::swap(a, b);
    return {a.fraction + b.fraction * units(b.depth - a.depth), a.depth};
  }
  friend Chance operator*(Chance a, Chance b) {
    const Chance product{a.fraction * b.fraction, a.depth + b.depth};
    if (product.fraction >= unit && product.fraction <= 1 / unit) return product;
    if (product.fraction == 0) return {};
    if (product.fraction < 1) return {product.fraction / unit, product.depth + 1};
    // NaN stays at the top, where no sum drops it.
    return {product.fraction * unit, product.fraction > 1 ? product.depth - 1 : 0};
  }
  friend double operator/(Chance a, Chance b) {
    return a.fraction / b.fraction *
           (a.depth >= b.depth ? units(a.depth - b.depth) : 1 / units(b.depth - a.depth));
  }

  static double units(int64_t count) {
    constexpr double powers[] = {1, unit, 0x1p-512, 0x1p-768, 0};
    return powers[std::min<int64_t>(count, 4)];
  }
};

// One sequence. Its states alternate between a blank and the next label.
class Lattice {
 public:
  Lattice(std::span<const int64_t> labels, int64_t blank, int64_t classes)
      : states_(2 * labels.size() + 1, blank), count_(std::ssize(states_)) {
    for (size_t i = 0; i < labels.size(); ++i) states_[2 * i + 1] = labels[i];
    // ctc_loss has checked its labels. This keeps any other caller within the rows.
    for (int64_t& state : states_) state = std::clamp<int64_t>(state, 0, classes - 1);
  }

  // The chance of all paths. Frame t's log-probabilities begin at scores[t * stride].
  template <class T> Chance forward(const T* scores, int64_t stride, int64_t duration, bool keeps) {
    if (duration == 0) return count_ == 1 ? Chance{1, 0} : Chance{};
    const int64_t kept = keeps ? duration : 2;
    emitted_.assign(kept * count_, {});
    before_.assign(kept * count_, {});
    for (int64_t t = 0; t < duration; ++t, scores += stride) {
      Chance *emitted = &emitted_[t % kept * count_], *now = &before_[t % kept * count_];
      const Chance* last = &before_[(t + kept - 1) % kept * count_];
      const Chance blank = Chance::from_log(scores[states_[0]]);
      for (int64_t s = 0; s < std::min(count_, 2 * t + 2); ++s) {
        emitted[s] = s % 2 == 0 ? blank : Chance::from_log(scores[states_[s]]);
        Chance arriving = t == 0 ? Chance{1, 0} : s == 0 ? last[0] : last[s] + last[s - 1];
        if (may_skip_to(s)) arriving = arriving + last[s - 2];
        now[s] = arriving * emitted[s];
      }
    }
    const Chance* end = &before_[(duration - 1) % kept * count_] + count_;
    return count_ == 1 ? end[-1] : end[-1] + end[-2];
  }

  // Adds each state's share at each time to its class. The forward pass has kept its rows.
  template <class T>
  void backward(Chance whole, int64_t duration, int64_t classes, T* shares) const {
    std::vector<Chance> after(count_);
    after.back() = after[std::max<int64_t>(count_ - 2, 0)] = {1, 0};
    std::vector<double> totals(classes);
    for (int64_t t = duration - 1; t >= 0; --t) {
      for (int64_t s = 0; s < count_; ++s) {
        const Chance through = before_[t * count_ + s] * after[s];
        if (through.fraction != 0) totals[states_[s]] += through / whole;
        after[s] = after[s] * emitted_[t * count_ + s];
      }
      for (int64_t s = 0; s < count_; ++s) {
        shares[t * classes + states_[s]] += static_cast<T>(std::exchange(totals[states_[s]], 0));
        if (s + 1 < count_) after[s] = after[s] + after[s + 1];
        if (s + 2 < count_ && may_skip_to(s + 2)) after[s] = after[s] + after[s + 2];
      }
    }
  }

 private:
  bool may_skip_to(int64_t s) const { return s >= 2 && states_[s] != states_[s - 2]; }

  std::vector<int64_t> states_;
  int64_t count_;
  // For each time and state: the chance of its class, and that of the paths up to it.
  std::vector<Chance> emitted_, before_;
};

template <class T> void run_lattices(const detail::DeviceContext& context, const Tensor& x,
                                     const Tensor& labels, const Tensor& durations,
                                     const Tensor& lengths, int64_t blank, const Tensor& out) {
  const Tensor scores = x.strides()[2] == 1 ? x : dense(context, x, x.dtype());
  const Tensor given[] = {dense(context, labels, DType::int64),
                          dense(context, durations, DType::int64),
                          dense(context, lengths, DType::int64)};
  const auto numbers = [&](int which) {
    return static_cast<const int64_t*>(given[which].raw_data());
  };
  const int64_t steps = x.shape()[1], classes = x.shape()[2], longest = labels.shape()[1];
  const bool wants_shares = out.ndim() == 3;
  detail::parallel_for(
      x.shape()[0], 4096 / (steps * (longest + 1)) + 1, [&](int64_t begin, int64_t end) {
        for (int64_t n = begin; n < end; ++n) {
          const int64_t duration = std::clamp<int64_t>(numbers(1)[n], 0, steps);
          Lattice lattice(
              {numbers(0) + n * longest, size_t(std::clamp<int64_t>(numbers(2)[n], 0, longest))},
              blank, classes);
          const Chance whole =
              lattice.forward(static_cast<const T*>(scores.raw_data()) + n * scores.strides()[0],
                              scores.strides()[1], duration, wants_shares);
          T* result = static_cast<T*>(out.raw_data()) + n * out.strides()[0];
          if (!wants_shares) {
            *result = static_cast<T>(0 - whole.log());
            continue;
          }
          std::fill_n(result, steps * classes, T(0));
          if (whole.fraction != 0) lattice.backward(whole, duration, classes, result);
        }
      });
}

}  // namespace

bool ctc_accepts(const Tensor& x) { return x.size() > 0; }
bool ctc_shares_accepts(const Tensor& x) { return ctc_accepts(x); }

void ctc_kernel(const DeviceContext& context, const Tensor& x, const Tensor& labels,
                const Tensor& durations, const Tensor& lengths, int64_t blank, const Tensor& out) {
  const auto run = x.dtype() == DType::float64 ? run_lattices<double> : run_lattices<float>;
  run(context, x, labels, durations, lengths, blank, out);
}

void ctc_shares_kernel(const DeviceContext& context, const Tensor& x, const Tensor& labels,
                       const Tensor& durations, const Tensor& lengths, int64_t blank,
                       const Tensor& out) {
  ctc_kernel(context, x, labels, durations, lengths, blank, out);
}

}  // namespace argand::cpu
