// The activations that are no single formula.
#include "argand/arithmetic.h"
#include "ops/fused.h"
#include "ops/nn/images.h"
#include "ops/precision.h"

namespace argand::ops {

Tensor softshrink_composite(const Tensor& x, double threshold) {
  if (!(threshold >= 0)) fail<ValueError>("the threshold must not be negative, but is ", threshold);
  if (!is_complex(x.dtype())) return _softshrink(x, threshold);
  return astype(modrelu(widened(x), -threshold), x.dtype(), false);
}

Tensor celu_composite(const Tensor& x, double alpha) {
  if (alpha == 0) fail<ValueError>("alpha must not be 0");
  return _celu(x, alpha);
}

Tensor hardtanh_composite(const Tensor& x, double min, double max) {
  if (!(min <= max)) fail<ValueError>("min is ", min, ", which is not at most max, ", max);
  return _hardtanh(x, min, max);
}

Tensor prelu_composite(const Tensor& x, const Tensor& weight, const std::string& data_format) {
  if (weight.size() == 1) return _prelu(x, _reshape(weight, {}));
  const int64_t axis = channel_axis(x, data_format);
  if (weight.shape() != Shape{x.shape()[axis]})
    fail<ValueError>("the weight is ", weight.shape(), ", for ", x.shape()[axis], " channels");
  return _prelu(x, laid_along(weight, axis, x.ndim()));
}

Tensor rrelu_composite(const Tensor& x, double lower, double upper, bool training) {
  if (!(0 <= lower && lower <= upper && upper <= 1))
    fail<ValueError>("[", lower, ", ", upper, "] must lie in [0, 1]");
  if (!training) return leaky_relu(x, (lower + upper) / 2);
  return _prelu(x, uniform(x.shape(), x.dtype(), lower, upper, 0, x.device()));
}

Tensor glu_composite(const Tensor& x, int64_t axis) {
  const std::vector<Tensor> halves = split(x, 2, axis);
  return _glu(halves[0], halves[1]);
}

Tensor swiglu_composite(const Tensor& x, const std::optional<Tensor>& y) {
  const std::vector<Tensor> both = y ? std::vector{x, *y} : split(x, 2, -1);
  return _swiglu(both[0], both[1]);
}

Tensor maxout_composite(const Tensor& x, int64_t groups, int64_t axis) {
  axis = meta::normalize_axis(axis, x.ndim());
  const int64_t size = x.shape()[axis];
  if (groups < 1 || size % groups != 0)
    fail<ValueError>(size, " channels do not form runs of ", groups);
  return max(regrouped(x, axis, 1, {size / groups, groups}), Shape{axis + 1});
}

Tensor gumbel_softmax_composite(const Tensor& x, double temperature, bool hard, int64_t axis) {
  if (!(temperature > 0))
    fail<ValueError>("the temperature must be positive, but is ", temperature);
  plan::Program program;
  // A draw of 0 would give an infinite noise.
  const plan::Term unit = maximum(program.input(rand(x.shape(), x.dtype(), x.device())), 0x1p-60);
  Tensor shares = softmax(
      evaluate(program, (program.input(x) - log(-log(unit))) / temperature, x.dtype()), axis);
  if (!hard || x.ndim() == 0 || x.size() == 0) return shares;
  return put_along_axis(zeros_like(x), argmax(shares, axis, true), 1, axis) +
         (shares - shares.detach());
}

}  // namespace argand::ops
