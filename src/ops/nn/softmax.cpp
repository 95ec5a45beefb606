// softmax and its logarithms. Each shifts x by its largest real part, so that exp cannot overflow.
#include <cmath>

#include "executor/execute.h"
#include "generated/composites.h"
#include "ops/fused.h"
#include "ops/ranges.h"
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

// softmax(x) for a gradient. In a row with no finite peak it is NaN, which the caller masks. No
// mask would keep that NaN out of a higher derivative, so on the tape the row is a constant.
Tensor shares_of(const Tensor& x, const std::optional<Shape>& axis) {
  if (!is_on_tape(x)) return _softmax(x, axis);
  const Tensor defined = isfinite(peak_of(x.detach(), Along(x.shape(), axis)));
  return where(defined, _softmax(where(defined, x, 0), axis), NAN);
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
  const Tensor shares = shares_of(x, axis);
  Program program;
  const Term seed = program.input(_reshape(grad, Along(x.shape(), axis).kept()));
  return evaluate(program, _possible_share(seed, conj(program.input(shares)), program.input(x)),
                  x.dtype());
}

Tensor softmax_composite(const Tensor& x, int64_t axis, std::optional<DType> dtype) {
  return _softmax(cast_to(x, dtype), one_axis(x, axis));
}

Tensor softmax_over(const Tensor& x, const std::optional<Shape>& axis) {
  const Along along(x.shape(), axis);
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
  const DType computed = detail::compute_dtype(out.dtype());
  // A constant may be taken from grad. The winner's own leaves it out of the mean. Along other
  // axes than the last, that extra pass is spent only on 16-bit shares, which round to 1 so soon.
  Tensor pivot;
  if (!is_complex(computed) && (computed != out.dtype() || out.ndim() == 0 ||
                                meta::contains(along.axes(), out.ndim() - 1))) {
    Program choosing;
    const Term own = _if_winner(choosing.input(out.detach()), choosing.input(grad.detach()), 0);
    pivot = evaluate_sum(choosing, own, along.axes(), along.kept(), computed);
  }
  const auto seed = [&](Program& program) {
    return pivot.defined() ? program.input(grad) - program.input(pivot) : program.input(grad);
  };
  Program first;
  const Tensor mean = evaluate_sum(first, _weighted_share(seed(first), conj(first.input(out))),
                                   along.axes(), along.kept(), computed);
  Program second;
  return evaluate(second,
                  _weighted_share(seed(second) - second.input(mean), conj(second.input(out))),
                  out.dtype());
}

Tensor log_softmax_composite(const Tensor& x, int64_t axis, std::optional<DType> dtype) {
  return _log_softmax(cast_to(x, dtype), one_axis(x, axis));
}

Tensor log_softmax_over(const Tensor& x, const std::optional<Shape>& axis) {
  const Along along(x.shape(), axis);
  const Tensor peak = peak_of(x, along);
  const Tensor total = astype(log_total(x, peak, along), detail::compute_dtype(x.dtype()), false);
  Program program;
  return run(program, (program.input(x) - program.input(peak)) - program.input(total), x.dtype());
}

Tensor log_softmax_backward_composite(const Tensor& grad, const Tensor& x,
                                      const std::optional<Shape>& axis) {
  const Along along(x.shape(), axis);
  const Tensor shares = shares_of(x, axis), total = sum(grad, axis, std::nullopt, true);
  Program first;
  const Term taken = _weighted_share(first.input(total), conj(first.input(shares)));
  Tensor plain = evaluate(first, first.input(grad) - taken, x.dtype());
  if (is_complex(x.dtype())) return plain;
  // A row's gradients sum to 0.
  Program others;
  const Tensor rest = evaluate_sum(others, _if_winner(others.input(shares), 0, others.input(plain)),
                                   along.axes(), along.kept(), x.dtype());
  return _if_winner(shares, negative(rest), plain);
}

}  // namespace argand::ops
