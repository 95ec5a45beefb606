// prod, running products and their gradients. Where a partial product leaves the range of float64,
// powers of two are moved out of the factors, which rounds nothing, and put back at the end.
#include <cmath>
#include <numeric>

#include "argand/arithmetic.h"
#include "executor/execute.h"
#include "generated/composites.h"
#include "ops/flags.h"
#include "ops/fused.h"
#include "ops/precision.h"
#include "ops/ranges.h"
#include "ops/reductions.h"

namespace argand::ops {

using detail::widest_dtype;
using plan::Program;
using plan::Reducer;
using plan::Term;

namespace {

// The product of two such numbers is a normal float64.
constexpr SizeRange half_range{0x1p-500, 0x1p500};

// Factors whose running products stay near 1, and the exponent that each of those products lacks.
// A factor of 0 lowers the exponent by `drop`.
ScaledTensor levelled(const Tensor& x, int64_t axis, double drop = 0) {
  const Tensor wide = astype(x, widest_dtype(x.dtype()), false), values = wide.detach();
  const Tensor own = _exponent(values), rest = log2(abs(_ldexp(values, -own)));
  const Tensor log2_sizes = where(equal(values, 0), -drop, where(isfinite(rest), own + rest, 0));
  const Tensor levels = round(_running_sum(log2_sizes, axis));
  return {_ldexp(wide, _shifted(levels, axis, 0) - levels), levels};
}

// Whether no product of `count` numbers of this dtype can leave the range of float64.
bool always_fits(DType dtype, int64_t count) {
  const DType part = detail::real_dtype(dtype);
  return part != DType::float64 && count <= (part == DType::float16 ? 40 : 6);
}

// The reduced axes of x as the rows of a matrix, and the way back.
class AsRows {
 public:
  AsRows(const Tensor& x, const Along& along) : order_(x.shape()) {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {},
                      [&](int64_t i) { return std::pair(meta::contains(along.axes(), i), i); });
    const Tensor arranged = permute_dims(x, order_);
    shape_ = arranged.shape();
    rows_ = _reshape(arranged, {-1, along.count()});
  }

  const Tensor& rows() const { return rows_; }
  Tensor restored(const Tensor& rows) const { return _unpermute(_reshape(rows, shape_), order_); }

 private:
  Shape order_, shape_;
  Tensor rows_;
};

// `products` with those computed again that are not normal, unless 0 or infinity is the answer.
Tensor mended_products(const Tensor& products, const Tensor& x, const Along& along) {
  Program program;
  const Tensor log2_sizes = evaluate_sum(program, log2(abs(program.input(x))), along.axes(),
                                         products.shape(), DType::float64);
  const Tensor right = logical_or(lies_within(products, normal_range(products.dtype())),
                                  where(less(log2_sizes, -1100), equal(products, 0),
                                        logical_and(greater(log2_sizes, 1100), isinf(products))));
  // The modulus of a complex number may overflow, and then says nothing.
  const Tensor settled =
      is_complex(x.dtype()) ? logical_and(right, less(log2_sizes, HUGE_VAL)) : right;
  if (usually(all(settled))) return products;
  const ScaledTensor again = scaled_product(AsRows(x, along).rows());
  return where(settled, products,
               _reshape(_ldexp(again.fraction, again.exponent), products.shape()));
}

Tensor products_before(const Tensor& x, int64_t axis) {
  return _shifted(_running_product(x, axis), axis, 1);
}

ScaledTensor scaled_products_before(const Tensor& rows) {
  const ScaledTensor factors = levelled(rows, 1);
  return {products_before(factors.fraction, 1), _shifted(factors.exponent, 1, 0)};
}

// Products of such factors cannot come back into range once they have underflowed.
bool only_shrink(const Tensor& x) { return all_within(x, {0, is_complex(x.dtype()) ? 0.7 : 1}); }

// Whether the running products along the axis can be used as they are in a gradient.
bool stay_in_range(const Tensor& products, const Tensor& x, int64_t axis) {
  if (all_within(products, half_range) || only_shrink(x)) return true;
  const Tensor ended = greater(_running_maximum(astype(equal(x, 0), DType::float32), axis), 0);
  // What follows a 0 still counts in the gradient for that 0.
  const Tensor others = _running_product(where(equal(x, 0), 1, x.detach()), axis);
  return all_within(where(ended, others, products.detach()), half_range);
}

// Each element gets the product of those before it and those after it.
Tensor gradient_by_scans(const Tensor& grad, const Tensor& x, const Along& along) {
  const AsRows lines(x, along);
  const Tensor &rows = lines.rows(), seeds = _reshape(grad, along.kept());
  const Tensor running = _running_product(rows, 1);
  const Tensor backwards = _running_product(_reversed(rows, 1), 1);
  const SizeRange normal = normal_range(x.dtype());
  if ((all_within(running, normal) && all_within(backwards, normal)) ||
      stay_in_range(running, rows, 1))
    return seeds *
           conj(lines.restored(_shifted(running, 1, 1) * _reversed(_shifted(backwards, 1, 1), 1)));
  const ScaledTensor before = scaled_products_before(rows),
                     after = scaled_products_before(_reversed(rows, 1));
  const Tensor own = _exponent(seeds.detach());
  return _ldexp(
      _ldexp(seeds, -own) * conj(lines.restored(before.fraction * _reversed(after.fraction, 1))),
      lines.restored(before.exponent + _reversed(after.exponent, 1)) + own);
}

// The gradient of running products, in 64 bits. It divides by nothing, so zeros are no special
// case.
Tensor gradient_by_recurrence(const Tensor& grad, const Tensor& x, int64_t axis) {
  const Tensor running = _running_product(x, axis);
  if (x.size() == 0 || stay_in_range(running, x, axis))
    return conj(_shifted(running, axis, 1)) * _reverse_recurrence(x, grad, axis);
  // An element's gradient sums grad times the running product over the places from it on, and that
  // sum is kept relative to its largest term. A 0 ends terms, though not their derivatives.
  const double drop = is_on_tape(x) || is_on_tape(grad) ? 0 : 0x1p24;
  const ScaledTensor factors = levelled(x, axis, drop);
  const Tensor& levels = factors.exponent;
  const Tensor sizes = levels + where(equal(grad, 0), -drop, _exponent(grad.detach()));
  const Tensor largest = _reversed(_running_maximum(_reversed(sizes, axis), axis), axis);
  const Tensor fall = minimum(largest - _shifted(largest, axis, -HUGE_VAL), 0);
  const Tensor sums =
      _reverse_recurrence(_ldexp(factors.fraction, fall), _ldexp(grad, levels - largest), axis);
  return _ldexp(conj(products_before(factors.fraction, axis)) * sums,
                _shifted(levels, axis, 0) - levels + largest);
}

// The same for lines whose running products are moderate, and so have no factor of 0: the sum of
// grad times those products from an element on, over that element.
Tensor gradient_by_quotients(const Tensor& grad, const Tensor& x, const Tensor& running,
                             int64_t axis) {
  Program terms, quotients;
  const Term seed = terms.input(_reversed(grad, axis));
  const Tensor sums = _running_sum(
      evaluate(terms, seed * conj(terms.input(_reversed(running, axis))), running.dtype()), axis);
  const Term total = quotients.input(_reversed(sums, axis));
  return evaluate(quotients, total / conj(quotients.input(x)), x.dtype());
}

}  // namespace

ScaledTensor scaled_product(const Tensor& x) {
  const ScaledTensor factors = levelled(x, -1);
  const Index last = on_axis(-1, x.ndim(), Slice{.start = -1});
  return {_slice(_running_product(factors.fraction, -1), last), _slice(factors.exponent, last)};
}

Tensor prod_composite(const Tensor& x, const std::optional<Shape>& axis, std::optional<DType> dtype,
                      bool keepdims) {
  const DType total = total_dtype(x.dtype(), dtype);
  const Tensor factors = cast_for_total(x, total);
  const Along along(x.shape(), axis);
  const bool checked = is_inexact(total) && !always_fits(factors.dtype(), along.count());
  Program program;
  const Term value = program.input(factors);
  Tensor products =
      run_reduction(program, is_inexact(total) ? program.convert(value, total) : value,
                    {Reducer::product, along.axes()}, along.result(keepdims),
                    checked ? widest_dtype(total) : total);
  if (!checked) return products;
  // The reduction turns a subnormal partial product into 0, so any loss of range shows here.
  if (!all_within(products, normal_range(products.dtype())))
    products = mended_products(products, factors, along);
  return astype(products, total, false);
}

Tensor prod_backward_composite(const Tensor& grad, const Tensor& x,
                               const std::optional<Shape>& axis) {
  const Along along(x.shape(), axis);
  if (x.size() == 0) return zeros(x.shape(), x.dtype(), x.device());
  if (is_on_tape(x) || is_on_tape(grad)) return gradient_by_scans(grad, x, along);
  // A line's product over one of its factors is that of the others, if the product is in range.
  const DType computed = detail::compute_dtype(x.dtype());
  Program lines;
  const Tensor products = run_reduction(lines, lines.input(x), {Reducer::product, along.axes()},
                                        along.kept(), widest_dtype(x.dtype()));
  const Tensor seeds = _reshape(grad, along.kept());
  const Tensor scaled = astype(conj(seeds) * products, computed, false);
  const Tensor usual =
      logical_and(lies_within(products, normal_range(DType::float64)),
                  logical_or(lies_within(scaled, normal_range(computed)), equal(seeds, 0)));
  Program program;
  Tensor quotients = evaluate(program, conj(program.input(scaled) / program.input(x)), x.dtype());
  if (usually(all(usual))) return quotients;
  return where(usual, quotients, gradient_by_scans(grad, x, along));
}

Tensor running_product_in_range_composite(const Tensor& x, int64_t axis) {
  Tensor products = _running_product(x, axis);
  if (!is_inexact(x.dtype()) || x.size() == 0 ||
      always_fits(x.dtype(), x.shape()[meta::normalize_axis(axis, x.ndim())]))
    return products;
  const SizeRange normal = normal_range(x.dtype());
  // Narrower products are carried in float64. To leave its range and return takes them 13 steps.
  const bool narrow = detail::real_dtype(x.dtype()) != DType::float64;
  const Index samples = on_axis(axis, x.ndim(), Slice{.step = -12});
  // They are copied first, since a reduction pays for each of their short rows.
  if (all_within(narrow ? clone(_slice(products, samples)) : products, normal)) return products;
  if (only_shrink(x)) return products;
  if (narrow && all_within(_running_product(astype(x, widest_dtype(x.dtype())), axis),
                           normal_range(DType::float64)))
    return products;
  const ScaledTensor factors = levelled(x, axis);
  const Tensor again = _ldexp(_running_product(factors.fraction, axis), factors.exponent);
  return astype(again, x.dtype(), false);
}

Tensor running_product_backward_composite(const Tensor& grad, const Tensor& x, int64_t axis) {
  const auto carefully = [&] {
    const DType wide = widest_dtype(x.dtype());
    return astype(gradient_by_recurrence(astype(grad, wide, false), astype(x, wide, false), axis),
                  x.dtype(), false);
  };
  if (x.size() == 0 || is_on_tape(x) || is_on_tape(grad)) return carefully();
  const Tensor running = _running_product(widened(x), axis);
  const SizeRange range = moderate_range(x.dtype());
  if (all_within(running, range) && !has_outlier(grad))
    return gradient_by_quotients(grad, x, running, axis);
  const Tensor extreme = any(logical_or(logical_not(lies_within(running, range)), is_outlier(grad)),
                             Shape{axis}, true);
  if (rarely(all(extreme))) return carefully();
  return where(extreme, carefully(), gradient_by_quotients(grad, x, running, axis));
}

}  // namespace argand::ops
