// Vector and matrix norms. They sum in 64 bits, and no power overflows where the norm fits.
#include <cfloat>
#include <cmath>

#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/linalg/matrices.h"
#include "ops/ranges.h"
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
    power = is_complex(x.dtype()) ? squared_modulus(value) : _summed_square(value);
  } else {
    value = scale.defined() ? abs(value) / program.input(scale) : abs(value);
    power = order == 1 ? value : pow(value, order);
  }
  return evaluate_sum(program, power, along.axes(), along.kept(), DType::float64);
}

// norm_of(x), with the axes kept, for a norm that chooses among sums or sizes. Those that overflow
// would all tie and share the gradient, so x is then made smaller first.
template <class Norm> Tensor without_false_ties(const Tensor& x, const Norm& norm_of) {
  Tensor norms = norm_of(x);
  if (!is_on_tape(x) || !rarely(any(isinf(norms)))) return norms;
  const Tensor exponents = astype(isinf(norms), real_dtype(x.dtype())) * 32;
  return _ldexp(norm_of(_ldexp(x, -exponents)), exponents);
}

// A matrix norm other than Frobenius's, with the axes kept.
Tensor ordered_matrix_norm(const Tensor& x, const NormOrder& order) {
  const auto* number = std::get_if<double>(&order);
  if (order == NormOrder("nuc"))
    return as_column(sum(linalg::svdvals(x), Shape{-1}, std::nullopt, true));
  if (!number)
    fail<ValueError>("a named order is 'fro' or 'nuc', not '", std::get<std::string>(order), "'");
  if (std::abs(*number) == 2)
    return as_column(extreme_size(linalg::svdvals(x), Shape{-1}, *number > 0));
  if (std::abs(*number) != 1 && !std::isinf(*number))
    fail<ValueError>("the order of a matrix norm is 1, 2 or inf with either sign, not ", *number);
  return extreme_size(_wide_norm(x, Shape{std::isinf(*number) ? -1 : -2}, 1), Shape{-2, -1},
                      *number > 0);
}

// The gradient from norms that are normal numbers, or 0, in the dtype of `norms`.
Tensor norm_gradient(const Tensor& grad, const Tensor& x, const Tensor& norms, double order) {
  Program program;
  if (order == 1) {
    const Tensor seeds = astype(grad, detail::compute_dtype(real_dtype(x.dtype())), false);
    return evaluate(program, sign(program.input(x)) * program.input(seeds), x.dtype());
  }
  const Term value = program.convert(program.input(x), promote_types(x.dtype(), norms.dtype()));
  if (order == 2 && real_dtype(x.dtype()) != DType::float64 && norms.dtype() == DType::float64) {
    // In float64, the quotient of two narrower numbers is in range.
    Program lines;
    const Term norm = lines.input(norms);
    const Tensor factors =
        evaluate(lines, lines.input(grad) / where(equal(norm, 0), HUGE_VAL, norm), DType::float64);
    return evaluate(program, value * program.input(factors), x.dtype());
  }
  const Term norm = program.input(norms), divisor = where(equal(norm, 0), HUGE_VAL, norm);
  if (order == 2) return evaluate(program, value / divisor * program.input(grad), x.dtype());
  const Term vanishes = logical_or(equal(value, 0), equal(norm, 0));
  const Term power = where(vanishes, 0, pow(where(vanishes, 1, abs(value) / divisor), order - 1));
  return evaluate(program, sign(value) * power * program.input(grad), x.dtype());
}

}  // namespace

Tensor wide_norm_composite(const Tensor& x, const std::optional<Shape>& axis, double ord) {
  const Along along(x.shape(), axis);
  const auto root_of = [&](const Tensor& total) {
    return ord == 2 ? sqrt(total) : pow(total, 1 / ord);
  };
  if (ord == 1) return sum_of_powers(x, along, 1);
  constexpr SizeRange safe{1e-280, DBL_MAX};
  Tensor squares;
  if (ord == 2) {
    squares = sum_of_powers(x, along, 2);
    if (real_dtype(x.dtype()) != DType::float64 || all_within(squares, safe)) return sqrt(squares);
  }
  const Tensor extreme =
      extreme_size(abs(astype(x, widest_dtype(x.dtype()), false)), axis, ord > 0);
  const Tensor usual = logical_and(greater(extreme, 0), isfinite(extreme));
  const Tensor norms = where(
      usual, root_of(sum_of_powers(x, along, ord, where(usual, extreme, 1))) * extreme, extreme);
  return ord == 2 ? where(lies_within(squares, safe), sqrt(squares), norms) : norms;
}

Tensor power_norm_composite(const Tensor& x, const std::optional<Shape>& axis, double ord) {
  return astype(_wide_norm(x, axis, ord), detail::compute_dtype(real_dtype(x.dtype())), false);
}

Tensor power_norm_backward_composite(const Tensor& grad, const Tensor& x, const Tensor& out,
                                     const std::optional<Shape>& axis, double ord) {
  const SizeRange range = normal_range(DType::float64);
  if (ord == 1 || real_dtype(x.dtype()) != DType::float64 || x.size() == 0 ||
      all_within(out, range))
    return norm_gradient(grad, x, out, ord);
  // Only a norm of negative order can underflow to 0.
  const Tensor normal = lies_within(out, range);
  const Tensor right = ord < 0 ? normal : logical_or(normal, equal(out, 0));
  if (usually(all(right))) return norm_gradient(grad, x, out, ord);
  // The gradient does not depend on the scale of x.
  const Tensor scaled = _ldexp(x, where(right, 0, where(less(out, 1), 200, -200)));
  return norm_gradient(grad, scaled, _wide_norm(scaled, axis, ord), ord);
}

Tensor vector_norm_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdims,
                             double ord) {
  if (std::isnan(ord)) fail<ValueError>("the order is NaN");
  const Tensor values = as_inexact(x);
  Tensor norms;
  if (ord == 0) {
    norms = count_nonzero(x, axis, true);
  } else if (std::isinf(ord)) {
    const auto extreme = [&](const Tensor& a) { return extreme_size(abs(a), axis, ord > 0); };
    norms = is_complex(x.dtype()) ? without_false_ties(widened(values), extreme)
                                  : extreme(widened(values));
  } else {
    norms = _wide_norm(values, axis, ord);
  }
  return rounded_like(_reshape(norms, Along(x.shape(), axis).result(keepdims)), x);
}

Tensor matrix_norm_composite(const Tensor& x, bool keepdims, const std::optional<NormOrder>& ord) {
  const Stack stack(x.shape());
  const NormOrder order = ord.value_or("fro");
  if (order == NormOrder("fro")) return linalg::vector_norm(x, Shape{-2, -1}, keepdims);
  const Tensor norms = without_false_ties(
      widened(as_inexact(x)), [&](const Tensor& a) { return ordered_matrix_norm(a, order); });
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
