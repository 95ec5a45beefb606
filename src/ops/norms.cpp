// Vector and matrix norms. They sum in 64 bits, and no power overflows where the norm fits.
#include <cmath>

#include "ops/fused.h"
#include "ops/matrices.h"
#include "ops/reductions.h"

namespace argand::ops {

using detail::real_dtype;
using detail::widest_dtype;
using plan::Program;
using plan::Term;

namespace {

// The largest or the least of sizes, which of none is 0 or infinity.
Tensor extreme_size(const Tensor& sizes, const std::optional<Shape>& axis, bool largest) {
  if (Along(sizes.shape(), axis).count() == 0)
    return sum(sizes, axis, std::nullopt, true) + (largest ? 0 : HUGE_VAL);
  return largest ? max(sizes, axis, true) : min(sizes, axis, true);
}

// The sum of |x / scale|^order in float64, with the axes kept.
Tensor sum_of_powers(const Tensor& x, const Along& along, double order, const Tensor& scale = {}) {
  Program program;
  Term value = program.convert(program.input(x), widest_dtype(x.dtype()));
  Term power;
  if (order == 2 && !scale.defined()) {
    power = squared_modulus(value);
  } else {
    value = scale.defined() ? abs(value) / program.input(scale) : abs(value);
    power = order == 1 ? value : pow(value, order);
  }
  return evaluate_sum(program, power, along.axes(), along.kept(), DType::float64);
}

Tensor wide_norm(const Tensor& x, const std::optional<Shape>& axis, double order) {
  const Along along(x.shape(), axis);
  const auto root_of = [&](const Tensor& total) {
    return order == 2 ? sqrt(total) : pow(total, 1 / order);
  };
  if (order == 1) return sum_of_powers(x, along, 1);
  if (order == 2) {
    const Tensor total = sum_of_powers(x, along, 2);
    if (real_dtype(x.dtype()) != DType::float64 ||
        all(logical_and(greater(total, 1e-280), isfinite(total))).item().to<bool>())
      return root_of(total);
  }
  const Tensor extreme =
      extreme_size(abs(astype(x, widest_dtype(x.dtype()), false)), axis, order > 0);
  const Tensor usual = logical_and(greater(extreme, 0), isfinite(extreme));
  return where(usual, root_of(sum_of_powers(x, along, order, where(usual, extreme, 1))) * extreme,
               extreme);
}

}  // namespace

Tensor power_norm_composite(const Tensor& x, const std::optional<Shape>& axis, double ord) {
  return astype(wide_norm(x, axis, ord), detail::compute_dtype(real_dtype(x.dtype())), false);
}

Tensor power_norm_backward_composite(const Tensor& grad, const Tensor& x, const Tensor& out,
                                     const std::optional<Shape>& /*axis*/, double ord) {
  Program program;
  const Term value = program.input(x), norm = program.input(out);
  const Term divisor = where(equal(norm, 0), HUGE_VAL, norm);
  Term slope = ord == 2 ? value / divisor : sign(value);
  if (ord != 1 && ord != 2) {
    const Term vanishes = logical_or(equal(value, 0), equal(norm, 0));
    slope = slope * where(vanishes, 0, pow(where(vanishes, 1, abs(value) / divisor), ord - 1));
  }
  return evaluate(program, slope * program.input(grad), x.dtype());
}

Tensor vector_norm_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdims,
                             double ord) {
  if (std::isnan(ord)) fail<ValueError>("the order is NaN");
  const Tensor values = as_inexact(x);
  Tensor norms;
  if (ord == 0) {
    norms = count_nonzero(x, axis, true);
  } else {
    norms = std::isinf(ord) ? extreme_size(abs(widened(values)), axis, ord > 0)
                            : _power_norm(values, axis, ord);
  }
  return rounded_like(_reshape(norms, Along(x.shape(), axis).result(keepdims)), x);
}

Tensor matrix_norm_composite(const Tensor& x, bool keepdims, const std::optional<NormOrder>& ord) {
  const Stack stack(x.shape());
  const NormOrder order = ord.value_or("fro");
  if (order == NormOrder("fro")) return linalg::vector_norm(x, Shape{-2, -1}, keepdims);
  const Tensor wide = widened(as_inexact(x));
  const auto* number = std::get_if<double>(&order);
  Tensor norms;
  if (order == NormOrder("nuc")) {
    norms = sum(linalg::svdvals(wide), Shape{-1});
  } else if (!number) {
    fail<ValueError>("a named order is 'fro' or 'nuc', not '", std::get<std::string>(order), "'");
  } else if (std::abs(*number) == 2) {
    norms = extreme_size(linalg::svdvals(wide), Shape{-1}, *number > 0);
  } else if (std::abs(*number) == 1 || std::isinf(*number)) {
    const Tensor sums = _power_norm(wide, Shape{std::isinf(*number) ? -1 : -2}, 1);
    norms = extreme_size(sums, Shape{-2, -1}, *number > 0);
  } else {
    fail<ValueError>("the order of a matrix norm is 1, 2 or inf with either sign, not ", *number);
  }
  return rounded_like(_reshape(norms, keepdims ? stack.with({1, 1}) : stack.batch), x);
}

Tensor norm_composite(const Tensor& x, const std::optional<NormOrder>& p,
                      const std::optional<Shape>& axis, bool keepdim) {
  if (!p || *p == NormOrder("fro")) return linalg::vector_norm(x, axis, keepdim);
  const auto* number = std::get_if<double>(&*p);
  if (number && (!axis || axis->size() != 2)) return linalg::vector_norm(x, axis, keepdim, *number);
  if (axis ? axis->size() != 2 : x.ndim() != 2)
    fail<ValueError>("the order '", std::get<std::string>(*p), "' needs two axes, but x is ",
                     x.shape());
  const Tensor norms = linalg::matrix_norm(axis ? moveaxis(x, *axis, {-2, -1}) : x, false, p);
  return _reshape(norms, Along(x.shape(), axis).result(keepdim));
}

}  // namespace argand::ops
