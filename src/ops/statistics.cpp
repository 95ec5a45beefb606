// Means, variances and closeness.
#include <cmath>

#include "argand/settings.h"
#include "executor/execute.h"
#include "generated/composites.h"
#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/ranges.h"
#include "ops/reductions.h"

namespace argand::ops {

using detail::real_dtype;
using detail::widest_dtype;
using plan::Program;
using plan::Term;

namespace {

Term wide_input(Program& program, const Tensor& x) {
  return program.convert(program.input(x), widest_dtype(x.dtype()));
}

// Narrower dtypes have room to spare in their 64-bit totals.
bool can_leave_range(DType dtype) { return real_dtype(dtype) == DType::float64; }

DType result_for(const Tensor& x) {
  return is_inexact(x.dtype()) ? x.dtype() : get_default_dtype();
}

bool holds_everywhere(const Tensor& mask) { return usually(all(mask)); }

// In the widest dtype, with the reduced axes kept.
Tensor wide_mean(const Tensor& x, const Along& along) {
  const DType wide = widest_dtype(x.dtype());
  const auto count = static_cast<double>(along.count());
  Program plain;
  Tensor means =
      divide(evaluate_sum(plain, plain.input(x), along.axes(), along.kept(), wide), count);
  if (!can_leave_range(x.dtype()) || count == 0 || holds_everywhere(isfinite(means))) return means;
  // The sum may have overflowed. A power of two scales it exactly.
  const double scale = std::ldexp(1.0, -64);
  Program scaled;
  const Tensor totals =
      evaluate_sum(scaled, scaled.input(x) * scale, along.axes(), along.kept(), wide);
  return where(isfinite(means), means, divide(totals, count * scale));
}

// The mean, to more digits than x has: a large mean that is rounded would shift every deviation.
class Centre {
 public:
  // Without `refined`, a float64 mean keeps its rounding error.
  Centre(const Tensor& x, const Along& along, bool refined = true) : x_(x) {
    const auto count = static_cast<double>(along.count());
    const DType wide = widest_dtype(x.dtype());
    Program program;
    if (real_dtype(x.dtype()) == DType::float32) {
      mean_ = divide(
          evaluate_sum(program, wide_input(program, x), along.axes(), along.kept(), wide), count);
      return;
    }
    mean_ = wide_mean(x, along);
    if (!refined || !can_leave_range(x.dtype())) return;
    // A second pass finds the rounding error, which is too small to be added to the mean.
    const Term residual = program.input(x.detach()) - program.input(mean_.detach());
    const Tensor total = evaluate_sum(program, residual, along.axes(), along.kept(), wide);
    error_ = divide(where(isfinite(total), total, 0), count);
  }

  const Tensor& mean() const { return mean_; }
  Term deviations(Program& program) const {
    const Term rough = wide_input(program, x_) - program.input(mean_);
    return error_.defined() ? rough - program.input(error_) : rough;
  }

 private:
  Tensor x_, mean_, error_;
};

double divisor(const Along& along, double correction) {
  const double freedom = static_cast<double>(along.count()) - correction;
  return freedom > 0 ? freedom : NAN;
}

// The sum of the squared deviations, with the axes kept.
Tensor sum_of_squares(const Centre& centre, const Along& along) {
  Program program;
  return evaluate_sum(program, squared_modulus(centre.deviations(program)), along.axes(),
                      along.kept(), DType::float64);
}

// The variance, or with `root` the standard deviation, in float64.
Tensor spread(const Tensor& given, const std::optional<Shape>& axis, double correction,
              bool keepdims, bool root) {
  const Tensor x = as_inexact(given);
  const Along along(x.shape(), axis);
  const auto finish = [&](const Tensor& totals) {
    const Tensor variance = divide(totals, divisor(along, correction));
    return root ? sqrt(variance) : variance;
  };
  const Centre centre(x, along, false);
  const Tensor totals = sum_of_squares(centre, along);
  Tensor result = finish(totals);
  if (can_leave_range(x.dtype()) && x.size() > 0) {
    // The squares must be in range, and far above that of the mean's rounding error.
    Program program;
    const Term total = program.input(totals), size = squared_modulus(program.input(centre.mean()));
    const Term least = size * (static_cast<double>(along.count()) * 0x1p-44) + 1e-280;
    const Tensor right =
        run(program, logical_and(greater(total, least), isfinite(total)), DType::boolean);
    if (!holds_everywhere(right)) {
      const Tensor exponents = largest_exponent(x, axis);
      const Tensor small =
          finish(sum_of_squares(Centre(_ldexp(x, negative(exponents)), along), along));
      result = where(right, result, _ldexp(small, root ? exponents : multiply(exponents, 2)));
    }
  }
  return _reshape(result, along.result(keepdims));
}

// The gradient of var, or of std if `deviation` is defined.
Tensor spread_gradient(const Tensor& grad, const Tensor& x, const Tensor& deviation,
                       const Along& along, double correction) {
  const Centre centre(x, along);
  Program program;
  Term slope = centre.deviations(program);
  if (deviation.defined())
    slope = slope / program.input(where(equal(deviation, 0), HUGE_VAL, deviation));
  const Tensor seeds = multiply(astype(_reshape(grad, along.kept()), DType::float64, false),
                                (deviation.defined() ? 1 : 2) / divisor(along, correction));
  return evaluate(program, slope * program.input(seeds), x.dtype());
}

}  // namespace

Tensor mean_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdims) {
  const Along along(x.shape(), axis);
  return astype(_reshape(wide_mean(as_inexact(x), along), along.result(keepdims)), result_for(x),
                false);
}

Tensor mean_backward_composite(const Tensor& grad, const Shape& shape,
                               const std::optional<Shape>& axis) {
  return _unreduce(divide(grad, static_cast<double>(Along(shape, axis).count())), shape, axis);
}

Tensor var_composite(const Tensor& x, const std::optional<Shape>& axis, double correction,
                     bool keepdims) {
  return astype(spread(x, axis, correction, keepdims, false), real_dtype(result_for(x)), false);
}

Tensor std_composite(const Tensor& x, const std::optional<Shape>& axis, double correction,
                     bool keepdims) {
  return astype(_wide_std(x, axis, correction, keepdims), real_dtype(result_for(x)), false);
}

Tensor wide_std_composite(const Tensor& x, const std::optional<Shape>& axis, double correction,
                          bool keepdims) {
  return spread(x, axis, correction, keepdims, true);
}

Tensor spread_backward_composite(const Tensor& grad, const Tensor& x,
                                 const std::optional<Tensor>& deviation,
                                 const std::optional<Shape>& axis, double correction) {
  const Along along(x.shape(), axis);
  if (!deviation) return spread_gradient(grad, x, {}, along, correction);
  const Tensor size = _reshape(*deviation, along.kept());
  constexpr SizeRange safe{1e-280, 1e280};
  if (!can_leave_range(x.dtype()) || x.size() == 0 || all_within(size, safe))
    return spread_gradient(grad, x, size, along, correction);
  // The gradient of std does not depend on the scale of x.
  const Tensor exponents = where(lies_within(size, safe), 0, largest_exponent(x, axis));
  const Tensor scaled = _ldexp(x, negative(exponents));
  return spread_gradient(grad, scaled, _wide_std(scaled, axis, correction, true), along,
                         correction);
}

Tensor nansum_composite(const Tensor& x, const std::optional<Shape>& axis,
                        std::optional<DType> dtype, bool keepdim) {
  if (!is_inexact(x.dtype())) return sum(x, axis, dtype, keepdim);
  if (dtype && *dtype != x.dtype()) return sum(_zero_for_nan(x), axis, dtype, keepdim);
  const Along along(x.shape(), axis);
  Program program;
  return evaluate_sum(program, _zero_for_nan(program.input(x)), along.axes(), along.result(keepdim),
                      x.dtype());
}

Tensor nanmean_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdim) {
  const Tensor present = equal(x, x);
  const Tensor share = mean(astype(present, DType::float64), axis, keepdim);
  // A slice with no numbers gives NaN, and its gradient stays 0.
  const Tensor none = equal(share, 0);
  return where(none, NAN, divide(mean(where(present, x, 0), axis, keepdim), where(none, 1, share)));
}

Tensor isclose_composite(const Tensor& x, const Tensor& y, double rtol, double atol,
                         bool equal_nan) {
  Program program;
  const Term same = equal(program.input(x), program.input(y));
  const Term a = wide_input(program, x);
  const Term b = wide_input(program, y);
  const Term close =
      logical_or(same, logical_and(less_equal(abs(a - b), atol + rtol * abs(b)), isfinite(b)));
  return run(program, equal_nan ? logical_or(close, logical_and(isnan(a), isnan(b))) : close,
             DType::boolean);
}

Tensor allclose_composite(const Tensor& x, const Tensor& y, double rtol, double atol,
                          bool equal_nan) {
  return all(isclose(x, y, rtol, atol, equal_nan));
}

}  // namespace argand::ops
