// softmax and its logarithms. Each shifts x by its largest real part, so that exp cannot overflow.
#include "argand/autograd.h"
#include "generated/composites.h"
#include "ops/execute.h"
#include "ops/fused.h"
#include "ops/reductions.h"

namespace argand::ops {

using plan::Program;
using plan::Reducer;
using plan::Term;

namespace {

// The largest real part along the axes, which are kept.
Tensor peak_of(const Tensor& x, const Along& along) {
  Program program;
  const DType dtype = detail::compute_dtype(detail::real_dtype(x.dtype()));
  return run_reduction(program, real(program.input(x)), {Reducer::maximum, along.axes()},
                       along.kept(), dtype);
}

// log(sum(exp(x - shift))), in the widest dtype.
Tensor log_total(const Tensor& x, const Tensor& shift, const Along& along) {
  Program program;
  const Term terms = exp(program.input(x) - program.input(shift));
  return log(
      evaluate_sum(program, terms, along.axes(), along.kept(), detail::widest_dtype(x.dtype())));
}

Tensor cast_to(const Tensor& x, std::optional<DType> dtype) {
  return astype(x, dtype.value_or(x.dtype()), false);
}

// A 0-D tensor is one element along its axis 0 or -1.
std::optional<Shape> one_axis(const Tensor& x, int64_t axis) {
  const int64_t normal = meta::normalize_axis(axis, std::max<int64_t>(x.ndim(), 1));
  return x.ndim() == 0 ? Shape() : Shape{normal};
}

}  // namespace

Tensor logsumexp_composite(const Tensor& x, const std::optional<Shape>& axis, bool keepdim) {
  const Along along(x.shape(), axis);
  const Tensor peak = peak_of(x, along);
  // Without a shift, infinite peaks give the right infinities.
  const Tensor shift = where(isinf(peak), 0, peak);
  return astype(_reshape(add(log_total(x, shift, along), shift), along.result(keepdim)), x.dtype(),
                false);
}

Tensor logsumexp_backward_composite(const Tensor& grad, const Tensor& x,
                                    const std::optional<Shape>& axis) {
  return multiply(_reshape(grad, Along(x.shape(), axis).kept()), conj(_softmax(x, axis)));
}

Tensor softmax_composite(const Tensor& x, int64_t axis, std::optional<DType> dtype) {
  return _softmax(cast_to(x, dtype), one_axis(x, axis));
}

Tensor softmax_over(const Tensor& x, const std::optional<Shape>& axis) {
  const Along along(x.shape(), axis);
  if (suits_rows(x, along)) return _softmax_rows(x, false);
  const DType computed = detail::compute_dtype(x.dtype());
  Program first;
  const Tensor terms = run(first, exp(first.input(x) - first.input(peak_of(x, along))), computed);
  Program adding;
  const Tensor total = evaluate_sum(adding, adding.input(terms), along.axes(), along.kept(),
                                    detail::widest_dtype(computed));
  const Tensor scale = astype(reciprocal(total), computed, false);
  Tensor out = computed == x.dtype() ? terms : empty(x.shape(), x.dtype(), x.device());
  Program second;
  run_into(second, second.input(terms) * second.input(scale), out);
  return out;
}

Tensor softmax_backward_composite(const Tensor& grad, const Tensor& out,
                                  const std::optional<Shape>& axis) {
  const Along along(out.shape(), axis);
  const bool recorded = is_grad_enabled() && (grad.requires_grad() || out.requires_grad());
  if (!recorded && suits_rows(out, along) && grad.shape() == out.shape())
    return _softmax_rows_backward(grad, out);
  Program first;
  const Term products = first.input(grad) * conj(first.input(out));
  const Tensor total =
      evaluate_sum(first, products, along.axes(), along.kept(), detail::compute_dtype(out.dtype()));
  Program second;
  return evaluate(second, conj(second.input(out)) * (second.input(grad) - second.input(total)),
                  out.dtype());
}

Tensor log_softmax_composite(const Tensor& x, int64_t axis, std::optional<DType> dtype) {
  return _log_softmax(cast_to(x, dtype), one_axis(x, axis));
}

Tensor log_softmax_over(const Tensor& x, const std::optional<Shape>& axis) {
  const Along along(x.shape(), axis);
  if (suits_rows(x, along)) return _softmax_rows(x, true);
  const Tensor peak = peak_of(x, along);
  const Tensor total = astype(log_total(x, peak, along), detail::compute_dtype(x.dtype()), false);
  Program program;
  return run(program, (program.input(x) - program.input(peak)) - program.input(total), x.dtype());
}

Tensor log_softmax_backward_composite(const Tensor& grad, const Tensor& x,
                                      const std::optional<Shape>& axis) {
  Program program;
  const Term shares =
      conj(program.input(_softmax(x, axis))) * program.input(sum(grad, axis, std::nullopt, true));
  return evaluate(program, program.input(grad) - shares, x.dtype());
}

}  // namespace argand::ops
