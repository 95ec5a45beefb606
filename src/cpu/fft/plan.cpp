#include "cpu/fft/plan.h"

#include <pthread.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <mutex>
#include <numbers>

#include "cpu/fft/lines.h"
#include "cpu/isa.h"

namespace argand::cpu {

ARGAND_PER_ISA(const FourierKernels<float>& float_fourier_kernels())
ARGAND_PER_ISA(const FourierKernels<double>& double_fourier_kernels())

template <> const FourierKernels<float>& fourier_kernels() {
  return ARGAND_ACTIVE(float_fourier_kernels)();
}
template <> const FourierKernels<double>& fourier_kernels() {
  return ARGAND_ACTIVE(double_fourier_kernels)();
}

namespace {

// Longer columns would leave the cache, so they are transformed one at a time, as rows.
constexpr int64_t longest_column = 1 << 14;

// exp(-2 pi i k / n), from two tables of about sqrt(n) entries in extended precision. Only the
// first octant is computed, so the symmetries and the values on the axes are exact.
class RootsOfUnity {
 public:
  explicit RootsOfUnity(int64_t n) : n_(n) {
    while (int64_t{2} << 2 * shift_ < n) ++shift_;
    const auto turn = [n](int64_t step) {
      const long double angle = std::numbers::pi_v<long double> / 2 * step / n;
      return Complex<long double>{std::cos(angle), std::sin(angle)};
    };
    for (int64_t i = 0; i < int64_t{1} << shift_; ++i) fine_.push_back(turn(i));
    for (int64_t i = 0; i <= n / 2; i += int64_t{1} << shift_) coarse_.push_back(turn(i));
  }

  template <class T> Complex<T> at(int64_t k) const {
    const int64_t quadrant = 4 * k / n_;
    const int64_t within = 4 * k - quadrant * n_;
    const int64_t step = std::min(within, n_ - within);
    const auto a = coarse_[step >> shift_], b = fine_[step & ((int64_t{1} << shift_) - 1)];
    auto cosine = static_cast<T>(a.re * b.re - a.im * b.im);
    auto sine = static_cast<T>(a.re * b.im + a.im * b.re);
    if (step != within) std::swap(cosine, sine);
    switch (quadrant % 4) {
      case 0: return {cosine, -sine};
      case 1: return {-sine, -cosine};
      case 2: return {-cosine, sine};
      default: return {sine, cosine};
    }
  }

 private:
  int64_t n_;
  int shift_ = 0;
  std::vector<Complex<long double>> fine_, coarse_;
};

// The radices of the stages, or nothing if a prime factor is too large. The first stage needs no
// twiddles, so it gets the largest.
std::optional<std::vector<int>> radices_of(int64_t length) {
  std::vector<int> radices;
  int twos = __builtin_ctzll(length);
  length >>= twos;
  while (twos > 0) {
    const int taken = twos == 4 ? 2 : std::min(twos, 3);
    radices.push_back(1 << taken);
    twos -= taken;
  }
  for (int prime = 3; prime <= max_radix && length > 1; prime += 2) {
    for (; length % prime == 0; length /= prime) radices.push_back(prime);
  }
  if (length > 1) return std::nullopt;
  std::ranges::sort(radices, std::greater());
  while (radices.size() < 2) radices.push_back(1);
  return radices;
}

int64_t vectors_in(int64_t count, int64_t width) { return (count + width - 1) / width; }

// The number of rows that makes the least work of a length as a matrix, or 0 if none fills vectors.
int64_t best_rows(int64_t length, int64_t width) {
  const auto work = [width](int64_t points, int64_t columns) {
    // A pass costs its loads and stores, and then arithmetic that grows with the radix.
    double passes = 0;
    const std::vector<int> radices = radices_of(points).value();
    for (const int radix : radices) passes += 1 + (radix % 2 ? radix / 5.0 : radix / 10.0);
    // Short columns pay for their calls, and long ones leave the first cache.
    const double penalty = 8 / double(points) + double(points) / 1024;
    return double(vectors_in(columns, width) * points) * (passes + penalty);
  };
  int64_t best = 0;
  double least = HUGE_VAL;
  for (int64_t rows = width; rows * rows <= length; ++rows) {
    if (length % rows != 0) continue;
    const double total = work(rows, length / rows) + work(length / rows, rows);
    if (total >= least) continue;
    least = total;
    best = rows;
  }
  return best;
}

// The least length from `minimum` on that is a power of two times 1, 3, 5, 9, 15 or 25.
int64_t convenient_length(int64_t minimum) {
  int64_t best = INT64_MAX;
  for (int64_t length : {1, 3, 5, 9, 15, 25}) {
    while (length < minimum) length *= 2;
    best = std::min(best, length);
  }
  return best;
}

// Plans of every type, the most recently used first.
class PlanCache {
 public:
  static PlanCache& instance() {
    static PlanCache* const cache = [] {
      const auto unlock = [] { mutex_.unlock(); };
      pthread_atfork([] { mutex_.lock(); }, unlock, unlock);
      return new PlanCache;
    }();
    return *cache;
  }

  std::shared_ptr<const void> find(const void* type, int64_t length) {
    const std::scoped_lock lock(mutex_);
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (entry->type != type || entry->length != length) continue;
      entries_.splice(entries_.begin(), entries_, entry);
      return entry->plan;
    }
    return nullptr;
  }

  void keep(const void* type, int64_t length, std::shared_ptr<const void> plan) {
    if (length > most_points) return;
    // Freed after the lock is released, since the allocator has a lock of its own.
    std::list<Entry> dropped;
    const std::scoped_lock lock(mutex_);
    entries_.push_front({type, length, std::move(plan)});
    points_ += length;
    while (entries_.size() > most_plans || points_ > most_points) {
      points_ -= entries_.back().length;
      dropped.splice(dropped.end(), entries_, std::prev(entries_.end()));
    }
  }

 private:
  static constexpr size_t most_plans = 64;
  static constexpr int64_t most_points = 1 << 23;

  struct Entry {
    const void* type;
    int64_t length;
    std::shared_ptr<const void> plan;
  };

  static inline std::mutex mutex_;
  std::list<Entry> entries_;
  int64_t points_ = 0;
};

}  // namespace

template <class T> ColumnPlan<T>::ColumnPlan(int64_t length) : length_(length), order_{0} {
  const RootsOfUnity roots(length);
  const std::vector<int> radices = radices_of(length).value();
  // The stages point into the table, so it must never move.
  twiddles_.reserve(length + radices.size() * max_radix);
  int64_t span = 1;
  for (const int radix : radices) {
    const int64_t step = length / (span * radix);
    const Complex<T>* first = twiddles_.data() + twiddles_.size();
    stages_.push_back({radix, span, first + radix, first});
    for (int i = 0; i < radix; ++i) twiddles_.push_back(roots.at<T>(i * step * span));
    for (int64_t k = 0; k < span; ++k) {
      for (int i = 1; i < radix; ++i) twiddles_.push_back(roots.at<T>(i * k * step));
    }
    if (span > 1) {
      const size_t known = order_.size();
      for (size_t i = known; i < known * radix; ++i) order_.push_back(order_[i - known] + step);
    }
    span *= radix;
  }
}

template <class T> MatrixPlan<T>::MatrixPlan(int64_t rows, int64_t columns)
    : down(rows),
      across(columns),
      twiddles(rows * (columns + fourier_kernels<T>().width) * sizeof(Complex<T>)) {
  const FourierKernels<T>& kernels = fourier_kernels<T>();
  const int width = kernels.width;
  const RootsOfUnity roots(rows * columns);
  T* parts = twiddles.as<T>();
  for (int64_t next = 0; next < columns; next += width) {
    const int64_t first = std::min(next, columns - width);
    for (int64_t row = 0; row < rows; ++row, parts += 2 * width) {
      for (int lane = 0; lane < width; ++lane) {
        const auto root = roots.at<T>(row * (first + kernels.column_of_lane(lane)));
        parts[lane] = root.re;
        parts[width + lane] = root.im;
      }
    }
  }
}

template <class T> ChirpPlan<T>::ChirpPlan(int64_t length)
    : padded(std::make_shared<FourierPlan<T>>(convenient_length(2 * length - 1))),
      chirp(length * sizeof(Complex<T>)),
      filter(padded->length * sizeof(Complex<T>)) {
  const int64_t size = padded->length;
  const RootsOfUnity roots(2 * length);
  // The filter is transformed in double precision whatever T is.
  std::vector<complex128> wide(size);
  for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
    const auto root = roots.at<double>(square);
    chirp.as<Complex<T>>()[k] = {T(root.re), T(root.im)};
    wide[k] = wide[(size - k) % size] = {root.re, -root.im};
  }
  const auto transform = [&](const FourierPlan<double>& plan) {
    transform_rows<double>(plan, {wide.data(), size, wide.data(), size, 1}, {false, 1});
  };
  if constexpr (std::is_same_v<T, double>) {
    transform(*padded);
  } else {
    transform(FourierPlan<double>(size));
  }
  for (int64_t k = 0; k < size; ++k)
    filter.as<Complex<T>>()[k] = {T(wide[k].re / double(size)), T(wide[k].im / double(size))};
}

template <class T> FourierPlan<T>::FourierPlan(int64_t length) : length(length) {
  if (!radices_of(length)) {
    chirp.emplace(length);
    return;
  }
  if (const int64_t rows = best_rows(length, fourier_kernels<T>().width))
    matrix.emplace(rows, length / rows);
  if (!matrix || length <= longest_column) columns.emplace(length);
}

template <class T> RealFourierPlan<T>::RealFourierPlan(int64_t length) : half(length / 2) {
  const RootsOfUnity roots(length);
  for (int64_t k = 0; k <= length / 4; ++k) {
    const auto root = roots.at<T>(k);
    turns.push_back({root.im, -root.re});
  }
}

template <class Plan> std::shared_ptr<const Plan> cached_plan(int64_t length) {
  static char type;
  PlanCache& cache = PlanCache::instance();
  if (auto found = cache.find(&type, length)) return std::static_pointer_cast<const Plan>(found);
  auto plan = std::make_shared<const Plan>(length);
  cache.keep(&type, length, plan);
  return plan;
}

template std::shared_ptr<const FourierPlan<float>> cached_plan(int64_t);
template std::shared_ptr<const FourierPlan<double>> cached_plan(int64_t);
template std::shared_ptr<const RealFourierPlan<float>> cached_plan(int64_t);
template std::shared_ptr<const RealFourierPlan<double>> cached_plan(int64_t);

}  // namespace argand::cpu
