// The kernels of the normalisations: which layouts they take, and how threads share those. Sums
// across groups or rows are made in pieces that follow from the shape alone, and added in order.
#include <cmath>
#include <complex>

#include "core/parallel.h"
#include "cpu/backend.h"
#include "cpu/gemm/product.h"
#include "cpu/loops.h"
#include "cpu/nn/normalization_kernels.h"
#include "generated/cpu.h"
#include "meta/arrays.h"

namespace argand::cpu {
namespace {

constexpr int64_t normalization_grain = 1 << 15;  // elements

// The sizes of x as [outer, groups, inner], if its axes and its weight fit that form.
std::optional<NormalizedGroups> groups_of(const Shape& shape, const Shape& axes,
                                          const Shape& laid) {
  const int64_t rank = std::ssize(shape);
  if (std::ssize(laid) != rank) return std::nullopt;
  const meta::AxisSet reduced = meta::normalize_axes(axes, rank);
  NormalizedGroups found{};
  found.outer = found.groups = found.inner = found.channels = 1;
  bool along_groups = true, along_inner = true;
  // In a group normalisation the axes are the samples, the groups, the channels and the places.
  bool in_that_order = true;
  int64_t role = 0, channels = 1;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (shape[axis] == 1) continue;
    const bool inside = meta::contains(reduced, axis);
    if (!inside && found.inner > 1) {
      if (found.groups > 1) return std::nullopt;
      found.outer = std::exchange(found.inner, 1);
    }
    (inside ? found.inner : found.groups) *= shape[axis];
    along_groups &= inside == (laid[axis] == 1);
    along_inner &= inside != (laid[axis] == 1);
    const int64_t before = std::exchange(role, 2 * inside + (inside == (laid[axis] == 1)));
    in_that_order &= role >= before;
    if (inside && laid[axis] != 1) channels *= shape[axis];
  }
  found.per_group = along_groups;
  if (along_groups || (along_inner && found.outer == 1)) return found;
  if (!in_that_order || (channels > 1 && found.inner / channels < max_lanes)) return std::nullopt;
  found.per_group = true;
  found.channels = channels;
  return found;
}

// Runs shorter than a vector are better taken across the groups.
bool goes_by_columns(const NormalizedGroups& problem) {
  return problem.per_group && problem.inner < max_lanes;
}

int64_t count_coefficients(const NormalizedGroups& problem) {
  return problem.per_group ? problem.groups * problem.channels : problem.inner;
}

int64_t run_after(const Tensor& x, int64_t axis) {
  return detail::element_count(meta::replace_axes(x.shape(), 0, axis + 1, {}));
}

// Whether the kernel can hold a weight in the dtype that it computes x in.
bool fits_computation(const std::optional<Tensor>& given, const Tensor& x) {
  const DType computed = detail::compute_dtype(x.dtype());
  return !given ||
         (is_inexact(given->dtype()) && promote_types(given->dtype(), computed) == computed);
}

// C is the type of the parts that it computes with.
template <class C> class Normalizer {
 public:
  Normalizer(const DeviceContext& context, const Tensor& x, const std::optional<Tensor>& weight,
             const std::optional<Tensor>& bias, const NormalizedGroups& sizes,
             std::span<const Tensor> results)
      : kernels_(ARGAND_ACTIVE(channel_kernels)(x.dtype())),
        by_group_(ARGAND_ACTIVE(group_kernel)(x.dtype(), sizes.grad != nullptr)),
        computed_(detail::compute_dtype(x.dtype())),
        parts_(is_complex(computed_) ? 2 : 1),
        problem_(sizes),
        x_(dense(context, x, x.dtype())),
        weight_(coefficients(context, weight, 1)),
        bias_(coefficients(context, bias, -0.0)) {
    problem_.x = x_.raw_data();
    problem_.out = results[0].raw_data();
    problem_.weight = weight_.raw_data();
    problem_.bias = bias_.raw_data();
    for (int i = 0; i < 2; ++i)
      problem_.results[i] = static_cast<double*>(results[i + 1].raw_data());
  }

  void run() const {
    if (goes_by_columns(problem_))
      return parts_ == 2 ? by_columns<std::complex<C>, std::complex<double>>()
                         : by_columns<C, double>();
    if (problem_.grad && !problem_.per_group) return differentiate_rows();
    detail::parallel_for(problem_.groups,
                         normalization_grain / (problem_.outer * problem_.inner) + 1,
                         [&](int64_t begin, int64_t end) { by_group_(problem_, begin, end); });
  }

 private:
  // Each sample of a group normalisation gets a copy of its own.
  Tensor coefficients(const DeviceContext& context, const std::optional<Tensor>& given,
                      C otherwise) const {
    const int64_t count = count_coefficients(problem_);
    Tensor own = given ? dense(context, *given, computed_) : Tensor();
    if (given && own.size() == count) return own;
    Tensor filled = detail::new_tensor({count}, computed_);
    C* parts = static_cast<C*>(filled.raw_data());
    const C plain[] = {otherwise, 0};
    const C* repeated = given ? static_cast<const C*>(own.raw_data()) : plain;
    const int64_t period = (given ? own.size() : 1) * parts_;
    for (int64_t i = 0, j = 0; i < count * parts_; ++i, j = j + 1 == period ? 0 : j + 1)
      parts[i] = repeated[j];
    return filled;
  }

  void differentiate_rows() const {
    // Rows whose sums for the weight are made in the compute dtype. Short ones are spread over
    // lanes.
    const int64_t piece = problem_.inner <= max_lanes ? 128 : 32;
    const int64_t length = problem_.inner * parts_, pieces = divide_up(problem_.groups, piece);
    const detail::Scratch memory(pieces * 2 * length * sizeof(C));
    const auto sums_of = [&](int64_t number, int which) {
      return memory.as<C>() + (2 * number + which) * length;
    };
    detail::parallel_for(
        pieces, normalization_grain / (piece * length) + 1, [&](int64_t begin, int64_t end) {
          NormalizedGroups part = problem_;
          for (int64_t number = begin; number < end; ++number) {
            std::fill_n(sums_of(number, 0), 2 * length, 0);
            for (int which = 0; which < 2; ++which) part.inner_sums[which] = sums_of(number, which);
            by_group_(part, number * piece, std::min((number + 1) * piece, problem_.groups));
          }
        });
    for (int which = 0; which < 2; ++which) {
      double* totals = problem_.results[which];
      std::fill_n(totals, length, 0);
      for (int64_t number = 0; number < pieces; ++number) {
        const C* sums = sums_of(number, which);
        for (int64_t i = 0; i < length; ++i) totals[i] += sums[i];
      }
    }
  }

  // Each group's means of the four terms that sum_columns adds.
  template <class Wide>
  std::vector<std::array<Wide, 4>> column_means(const NormalizedColumns& columns) const {
    const auto pieces =
        EvenSplit::at_most(problem_.outer, std::max<int64_t>(256, problem_.outer / 64));
    const int64_t size = 4 * parts_ * columns.columns;
    std::vector<double> sums(pieces.count * size);
    detail::parallel_for(pieces.count, normalization_grain / (pieces.shorter * columns.columns) + 1,
                         [&](int64_t begin, int64_t end) {
                           for (int64_t piece = begin; piece < end; ++piece)
                             kernels_.sum_columns(columns, pieces.start(piece),
                                                  pieces.start(piece + 1),
                                                  sums.data() + piece * size);
                         });
    for (int64_t piece = 1; piece < pieces.count; ++piece) {
      for (int64_t i = 0; i < size; ++i) sums[i] += sums[piece * size + i];
    }
    std::vector<std::array<Wide, 4>> means(problem_.groups);
    const double* sum = sums.data();
    for (int64_t row = 0; row < 4 * parts_; ++row) {
      for (std::array<Wide, 4>& mean : means) {
        double& part = reinterpret_cast<double*>(&mean[row / parts_])[row % parts_];
        for (int64_t i = 0; i < problem_.inner; ++i) part += *sum++;
        part /= static_cast<double>(problem_.outer * problem_.inner);
      }
    }
    return means;
  }

  static double conjugate(double x) { return x; }
  static std::complex<double> conjugate(std::complex<double> z) { return std::conj(z); }

  // Number is C or its complex form, and Wide is the same with 64-bit parts.
  template <class Number, class Wide> void by_columns() const {
    const int64_t width = problem_.groups * problem_.inner;
    std::vector<Number> centres(width), corrections(width), scales(width), shifts(width),
        pulls(width);
    const auto set = [&](std::vector<Number>& array, int64_t group, Wide value) {
      std::fill_n(array.begin() + group * problem_.inner, problem_.inner,
                  static_cast<Number>(value));
    };
    const auto result = [&](int which) { return reinterpret_cast<Wide*>(problem_.results[which]); };
    NormalizedColumns columns{problem_.x,    nullptr,        problem_.out,
                              width,         centres.data(), corrections.data(),
                              scales.data(), shifts.data(),  pulls.data()};
    if (problem_.centred) {
      const auto means = column_means<Wide>(columns);
      for (int64_t group = 0; group < problem_.groups; ++group)
        set(centres, group, means[group][0]);
    }
    columns.grad = problem_.grad;
    const auto means = column_means<Wide>(columns);

    const auto count = static_cast<double>(problem_.outer * problem_.inner);
    // Within this range, the square of the scale times a gradient stays in range too.
    const double limit = std::ldexp(1.0, std::numeric_limits<C>::max_exponent / 2);
    std::vector<int64_t> extreme;
    for (int64_t group = 0; group < problem_.groups; ++group) {
      const auto [deviation, square, pull, product] = means[group];
      const Wide correction = problem_.centred ? deviation : 0;
      const double variance = std::max(std::real(square) - std::norm(correction), 0.0),
                   spread = variance + problem_.epsilon;
      if (!(spread < limit && spread > 1 / limit && std::isfinite(std::abs(product))))
        extreme.push_back(group);
      const double scale = 1 / std::sqrt(spread);
      const Wide gain = scale * Wide(static_cast<const Number*>(problem_.weight)[group]);
      set(corrections, group, correction);
      if (problem_.grad) {
        const Wide aligned = (product - conjugate(correction) * pull) * scale;
        set(pulls, group, conjugate(gain));
        set(scales, group, -std::real(aligned * scale * conjugate(gain)));
        set(shifts, group, problem_.centred ? -pull * conjugate(gain) : 0);
        result(0)[group] = aligned * count;
        result(1)[group] = pull * count;
      } else {
        set(scales, group, gain);
        set(shifts, group, static_cast<const Number*>(problem_.bias)[group]);
        result(0)[group] = Wide(centres[group * problem_.inner]) + correction;
        problem_.results[1][group] = variance;
      }
    }
    detail::parallel_for(
        problem_.outer, normalization_grain / width + 1,
        [&](int64_t begin, int64_t end) { kernels_.map_columns(columns, begin, end); });
    for (const int64_t group : extreme) by_group_(problem_, group, group + 1);
  }

  ChannelKernels kernels_;
  GroupKernel by_group_;
  DType computed_;
  int64_t parts_;
  NormalizedGroups problem_;
  Tensor x_, weight_, bias_;
};

void run_normalization(const DeviceContext& context, const void* grad, const Tensor& x,
                       const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                       const Shape& axes, const Shape& laid, bool centred, double epsilon,
                       std::span<const Tensor> results) {
  NormalizedGroups problem = groups_of(x.shape(), axes, laid).value_or(NormalizedGroups());
  problem.grad = grad;
  problem.centred = centred;
  problem.epsilon = epsilon;
  if (detail::real_dtype(x.dtype()) == DType::float64)
    return Normalizer<double>(context, x, weight, bias, problem, results).run();
  Normalizer<float>(context, x, weight, bias, problem, results).run();
}

}  // namespace

// Fewer columns than these would leave most lanes idle.
bool normalize_accepts(const Tensor& x, const std::optional<Tensor>& weight,
                       const std::optional<Tensor>& bias, const Shape& axes, const Shape& laid) {
  if (!is_inexact(x.dtype()) || x.size() == 0 || !fits_computation(weight, x) ||
      !fits_computation(bias, x))
    return false;
  const std::optional<NormalizedGroups> found = groups_of(x.shape(), axes, laid);
  return found && (!goes_by_columns(*found) || found->inner * found->groups >= 8);
}

bool normalize_backward_accepts(const std::optional<Tensor>& grad, const Tensor& x,
                                const std::optional<Tensor>& weight, const Shape& axes,
                                const Shape& laid) {
  return grad && grad->dtype() == x.dtype() &&
         normalize_accepts(x, weight, std::nullopt, axes, laid);
}

bool rescale_channels_accepts(const Tensor& x, const Tensor& centre, const Tensor& scale,
                              const Tensor& shift, int64_t axis) {
  if (!is_floating_point(x.dtype()) || !x.is_contiguous() || axis < 0 || axis >= x.ndim())
    return false;
  const int64_t length = axis == x.ndim() - 1 ? x.shape()[axis] : run_after(x, axis);
  return length >= 8 && fits_computation(centre, x) && fits_computation(scale, x) &&
         fits_computation(shift, x);
}

void rescale_channels_kernel(const DeviceContext& context, const Tensor& x, const Tensor& centre,
                             const Tensor& scale, const Tensor& shift, int64_t axis,
                             const Tensor& out) {
  const DType computed = detail::compute_dtype(x.dtype());
  const Tensor given[] = {dense(context, centre, computed), dense(context, scale, computed),
                          dense(context, shift, computed)};
  const bool last = axis == x.ndim() - 1;
  const RescaledChannels problem{x.raw_data(),
                                 out.raw_data(),
                                 last ? centre.size() : run_after(x, axis),
                                 last ? 0 : centre.size(),
                                 given[0].raw_data(),
                                 given[1].raw_data(),
                                 given[2].raw_data()};
  const auto rescale = ARGAND_ACTIVE(channel_kernels)(x.dtype()).rescale;
  detail::parallel_for(x.size() / problem.length, 2 * normalization_grain / problem.length + 1,
                       [&](int64_t begin, int64_t end) { rescale(problem, begin, end); });
}

void normalize_kernel(const DeviceContext& context, const Tensor& x,
                      const std::optional<Tensor>& weight, const std::optional<Tensor>& bias,
                      const Shape& axes, const Shape& laid, bool centred, double epsilon,
                      std::span<const Tensor> results) {
  run_normalization(context, nullptr, x, weight, bias, axes, laid, centred, epsilon, results);
}

void normalize_backward_kernel(const DeviceContext& context, const std::optional<Tensor>& grad,
                               const Tensor& x, const std::optional<Tensor>& weight,
                               const Shape& axes, const Shape& laid, bool centred, double epsilon,
                               std::span<const Tensor> results) {
  const Tensor seed = dense(context, grad.value_or(Tensor()), x.dtype());
  const DType widest = detail::widest_dtype(x.dtype());
  const int64_t count =
      count_coefficients(groups_of(x.shape(), axes, laid).value_or(NormalizedGroups()));
  const int64_t size = results[1].size();
  const bool is_final = results[1].dtype() == widest && count == size;
  Tensor wide[] = {results[0], results[1], results[2]};
  for (int i = 1; !is_final && i < 3; ++i) wide[i] = detail::new_tensor({count}, widest);
  run_normalization(context, seed.raw_data(), x, weight, std::nullopt, axes, laid, centred, epsilon,
                    wide);
  for (int i = 1; !is_final && i < 3; ++i) {
    auto* sums = static_cast<double*>(wide[i].raw_data());
    const int64_t parts = is_complex(widest) ? 2 : 1;
    for (int64_t sample = size; sample < count; sample += size) {
      for (int64_t j = 0; j < size * parts; ++j) sums[j] += sums[sample * parts + j];
    }
    plan::Program program;
    program.finish(program.input(detail::alias(wide[i], {laid, results[i].strides(), 0, widest})),
                   results[i].dtype());
    run_program(context, program, results[i]);
  }
}

}  // namespace argand::cpu
