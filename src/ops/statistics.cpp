// Means, variances and closeness.
#include <cmath>

#include "argand/settings.h"
#include "generated/composites.h"
#include "ops/execute.h"
#include "ops/fused.h"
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

bool holds_everywhere(const Tensor& mask) { return all(mask).item().to<bool>(); }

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

// A second pass removes the mean's rounding error, so that equal elements have no spread at all.
Tensor refined(const Tensor& centre, const Tensor& x, const Along& along) {
  if (!can_leave_range(x.dtype())) return centre;
  Program program;
  const Term residual = program.input(x.detach()) - program.input(centre.detach());
  const Tensor total = evaluate_sum(program, residual, along.axes(), along.kept(), x.dtype());
  return add(centre, divide(where(isfinite(total), total, 0), static_cast<double>(along.count())));
}

double divisor(const Along& along, double correction) {
  const double freedom = static_cast<double>(along.count()) - correction;
  return freedom > 0 ? freedom : NAN;
}

// The variance, or with `root` the standard deviation.
Tensor spread(const Tensor& given, const std::optional<Shape>& axis, double correction,
              bool keepdims, bool root) {
  const Tensor x = as_inexact(given);
  const Along along(x.shape(), axis);
  const Tensor mean = refined(wide_mean(x, along), x, along);
  Program plain;
  const Term squares = squared_modulus(wide_input(plain, x) - plain.input(mean));
  const Tensor totals = evaluate_sum(plain, squares, along.axes(), along.kept(), DType::float64);
  Tensor result = divide(totals, divisor(along, correction));
  if (root) result = sqrt(result);

  if (can_leave_range(x.dtype()) && x.size() > 0) {
    const Tensor in_range = logical_and(greater(totals, 1e-280), less(totals, HUGE_VAL));
    if (!holds_everywhere(in_range)) {
      // The squares overflowed or underflowed, so they are taken relative to the largest element.
      const Tensor largest = max(maximum(abs(real(x)), abs(imag(x))), axis, true);
      const Tensor scale = pow(2.0, clip(floor(log2(largest)), -1000, 1000));
      Program scaled;
      const Term unit = scaled.input(scale);
      const Term relative = squared_modulus(scaled.input(x) / unit - scaled.input(mean) / unit);
      const Tensor small =
          divide(evaluate_sum(scaled, relative, along.axes(), along.kept(), DType::float64),
                 divisor(along, correction));
      result =
          where(in_range, result, multiply(root ? sqrt(small) : multiply(small, scale), scale));
    }
  }
  return astype(_reshape(result, along.result(keepdims)), real_dtype(result_for(given)), false);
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
  return spread(x, axis, correction, keepdims, false);
}

Tensor std_composite(const Tensor& x, const std::optional<Shape>& axis, double correction,
                     bool keepdims) {
  return spread(x, axis, correction, keepdims, true);
}

Tensor spread_backward_composite(const Tensor& grad, const Tensor& x,
                                 const std::optional<Tensor>& deviation,
                                 const std::optional<Shape>& axis, double correction) {
  const Along along(x.shape(), axis);
  const Tensor centre =
      refined(mean(astype(x, widest_dtype(x.dtype()), false), axis, true), x, along);
  Program program;
  Term slope = wide_input(program, x) - program.input(centre);
  if (deviation) {
    const Term size = program.input(_reshape(*deviation, along.kept()));
    slope = slope / where(equal(size, 0), HUGE_VAL, size);
  }
  const double factor = (deviation ? 1 : 2) / divisor(along, correction);
  return evaluate(program, slope * factor * program.input(_reshape(grad, along.kept())), x.dtype());
}

Tensor nansum_composite(const Tensor& x, const std::optional<Shape>& axis,
                        std::optional<DType> dtype, bool keepdim) {
  return sum(is_inexact(x.dtype()) ? where(isnan(x), 0, x) : x, axis, dtype, keepdim);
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
