- op: sigmoid
  args: (Tensor x)
  doc: The logistic function 1 / (1 + exp(-x)).
  domain: inexact
  pointwise: math::sigmoid
  accuracy: special
  derivative: {x: t * out * sigmoid(-x)}

- op: logit
  args: (Tensor x, float? eps=None)
  doc: log(x / (1 - x)). With eps, a real x is first clipped to [eps, 1 - eps].
  domain: inexact
  amp: wide
  composite: true
  accuracy: special
  in_place: true

- op: _logit
  args: (Tensor x, float eps)
  doc: logit, where a negative eps stands for none.
  domain: inexact
  pointwise: math::logit
  accuracy: special
  derivative:
    x: >-
      t / x / (1 - x) if eps < 0 else where((real(x) < eps) | (1 - real(x) < eps), 0, t / x / (1 -
      x))

- op: relu
  args: (Tensor x)
  doc: maximum(x, 0). Its gradient at 0 is 0.
  namespace: nn.functional
  domain: ordered
  pointwise: math::relu
  backward: {x: "_where_not_positive(out, 0, grad)"}

- op: _where_not_positive
  args: (Tensor x, Operand x1, Operand x2)
  doc: where(x <= 0, x1, x2), in one pass.
  domain: floating
  pointwise: math::where_not_positive
  backward: {x: null, x1: "_where_not_positive(x, grad, 0)", x2: "_where_not_positive(x, 0, grad)"}

- op: leaky_relu
  args: (Tensor x, float negative_slope=0.01)
  doc: x where it is positive, and negative_slope * x elsewhere.
  namespace: nn.functional
  domain: floating
  pointwise: math::leaky_relu
  accuracy: special
  backward: {x: "_where_not_positive(x, negative_slope * grad, grad)"}

- op: gelu
  args: (Tensor x, bool approximate=False)
  doc: x times the normal distribution function, or times its approximation by tanh.
  namespace: nn.functional
  domain: floating_so_far
  pointwise: math::gelu
  accuracy: special
  derivative: {x: t * (_gelu_tanh_derivative(x) if approximate else _gelu_derivative(x))}

- op: _gelu_derivative
  args: (Tensor x, /)
  doc: The derivative of gelu.
  domain: floating
  pointwise: math::gelu_derivative
  accuracy: special
  derivative: {x: "t * sqrt(0.5 / pi) * _gaussian(x, 0.5) * (2 - square(_clip(x, -40, 40)))"}

- op: _gelu_tanh_derivative
  args: (Tensor x, /)
  doc: The derivative of the approximation of gelu.
  domain: floating
  pointwise: math::gelu_tanh_derivative
  accuracy: special
  derivative:
    x: >-
      t * _sech_squared(sqrt(2 / pi) * x * (1 + 0.044715 * x * x)) * sqrt(2 / pi) * (1 + 0.26829 *
      square(_clip(x, -40, 40)) - sqrt(2 / pi) * _clip(x, -40, 40) * square(1 + 0.134145 *
      square(_clip(x, -40, 40))) * tanh(sqrt(2 / pi) * x * (1 + 0.044715 * x * x)))

- op: silu
  args: (Tensor x)
  doc: x * sigmoid(x).
  namespace: nn.functional
  domain: inexact
  pointwise: math::silu
  accuracy: special
  derivative: {x: t * _silu_derivative(x)}

- op: _silu_derivative
  args: (Tensor x, /)
  doc: The derivative of silu.
  domain: inexact
  pointwise: math::silu_derivative
  accuracy: special
  derivative: {x: "t * 0.25 * _sech_squared(0.5 * x) * (2 - where(isinf(x), 0, x) * tanh(0.5 * x))"}

- op: softplus
  args: (Tensor x, float beta=1.0, float threshold=20.0)
  doc: log(1 + exp(beta * x)) / beta, and x where beta * x is above the threshold.
  namespace: nn.functional
  domain: floating_so_far
  amp: wide
  pointwise: math::softplus
  accuracy: special
  derivative: {x: "where(beta * x > threshold, t, t * sigmoid(beta * x))"}

- op: crelu
  args: (Tensor x)
  doc: relu of the real and of the imaginary part.
  namespace: nn.functional
  domain: inexact
  pointwise: math::crelu
  backward:
    x: complex(_where_not_positive(real(out), 0, real(grad)), _where_not_positive(imag(out), 0, imag(grad)))

- op: modrelu
  args: (Tensor x, Operand bias)
  doc: relu(abs(x) + bias) * sign(x). Only the real part of bias is used.
  namespace: nn.functional
  domain: inexact
  pointwise: math::modrelu
  accuracy: special
  # Along x the slope is 1, and across it the gain out / x.
  backward:
    x: >-
      where(out == 0, 0, sign(x) * complex(real(conj(sign(x)) * grad), imag(conj(sign(x)) * grad) *
      (abs(out) / where(x == 0, 1, abs(x)))))
    bias: where(out == 0, 0, real(conj(sign(x)) * grad))

- op: elu
  namespace: nn.functional
  args: (Tensor x, float alpha=1.0)
  doc: x where it is positive, and otherwise alpha * (exp(x) - 1).
  domain: floating
  formula: where(x > 0, x, alpha * expm1(x))
  backward:
    x: where(x > 0, grad, grad * alpha * exp(minimum(x, 1)))

- op: celu
  namespace: nn.functional
  args: (Tensor x, float alpha=1.0)
  doc: x where it is positive, and otherwise alpha * (exp(x / alpha) - 1).
  domain: floating
  composite: true
  in_place: true

- op: _celu
  args: (Tensor x, float alpha)
  doc: celu of a checked alpha.
  domain: floating
  formula: where(x > 0, x, alpha * expm1(x / alpha))
  backward:
    x: where(x > 0, grad, grad * exp(where(x > 0, 0, x) / alpha))

- op: selu
  namespace: nn.functional
  args: (Tensor x, float scale=1.0507009873554805, float alpha=1.6732632423543772)
  doc: scale * elu(x, alpha).
  domain: floating
  formula: scale * elu(x, alpha)
  backward:
    x: scale * where(x > 0, grad, grad * alpha * exp(minimum(x, 1)))

- op: relu6
  namespace: nn.functional
  args: (Tensor x)
  doc: x clipped to [0, 6].
  domain: floating
  formula: _clip(x, 0, 6)
  backward:
    x: _where_between(x, grad, 0, 6)

- op: hardtanh
  namespace: nn.functional
  args: (Tensor x, float min=-1.0, float max=1.0)
  doc: x clipped to [min, max].
  domain: floating
  composite: true
  in_place: true

- op: _hardtanh
  args: (Tensor x, float min, float max)
  doc: hardtanh of checked limits.
  domain: floating
  formula: _clip(x, min, max)
  backward:
    x: _where_between(x, grad, min, max)

- op: hardsigmoid
  namespace: nn.functional
  args: (Tensor x, float slope=0.1666667, float offset=0.5)
  doc: slope * x + offset, clipped to [0, 1].
  domain: floating
  formula: _hardsigmoid(x, slope, offset)
  backward:
    x: _where_between(_hardsigmoid(x, slope, offset), slope * grad, 0, 1)

- op: hardswish
  namespace: nn.functional
  args: (Tensor x)
  doc: x * relu6(x + 3) / 6.
  domain: floating
  formula: _hardswish(x)
  backward:
    x: _hardswish_gradient(x, grad)

- op: hardshrink
  namespace: nn.functional
  args: (Tensor x, float threshold=0.5)
  doc: 0 where the modulus is at most the threshold, and otherwise x.
  domain: inexact
  formula: _where_beyond(x, x, threshold)
  backward:
    x: _where_beyond(x, grad, threshold)

- op: softshrink
  namespace: nn.functional
  args: (Tensor x, float threshold=0.5)
  doc: x with its modulus less the threshold, or 0.
  domain: inexact
  composite: true
  in_place: true

- op: softsign
  namespace: nn.functional
  args: (Tensor x)
  doc: x / (1 + abs(x)).
  domain: floating
  formula: where(isinf(x), sign(x), x / (1 + abs(x)))
  backward:
    x: grad / (1 + abs(x)) / (1 + abs(x))

- op: tanhshrink
  namespace: nn.functional
  args: (Tensor x)
  doc: x - tanh(x).
  domain: inexact
  formula: x - tanh(x)
  derivative:
    x: t * square(tanh(x))

- op: thresholded_relu
  namespace: nn.functional
  args: (Tensor x, float threshold=1.0, float value=0.0)
  doc: The value where x is at most the threshold, and otherwise x.
  domain: floating
  pointwise: math::thresholded_relu
  accuracy: rounded
  backward:
    x: _where_between(x, grad, threshold, nan)

- op: log_sigmoid
  namespace: nn.functional
  args: (Tensor x)
  doc: log(sigmoid(x)), with no overflow.
  domain: floating_so_far
  formula: -softplus(-x, 1, inf)
  backward:
    x: grad * sigmoid(-x)

- op: mish
  namespace: nn.functional
  args: (Tensor x)
  doc: x * tanh(softplus(x)).
  domain: floating_so_far
  formula: maximum(x, -1000) * tanh(softplus(x, 1, inf))
  backward:
    x: grad * (tanh(softplus(x, 1, inf)) + _clip(x, -1000, 1000) * sigmoid(x) * (1 - square(tanh(softplus(x, 1, inf)))))

- op: stanh
  args: (Tensor x, float scale_a=0.67, float scale_b=1.7159)
  doc: scale_b * tanh(scale_a * x).
  domain: inexact
  formula: scale_b * tanh(scale_a * x)
  derivative:
    x: t * (scale_a * scale_b) / square(cosh(scale_a * x))

- op: _prelu
  args: (Tensor x, Tensor slope)
  doc: x where it is positive, and otherwise slope * x.
  domain: floating
  pointwise: math::prelu
  accuracy: rounded
  backward:
    x: where(x > 0, grad, slope * grad)
    slope: where(x > 0, 0, x * grad)

- op: prelu
  namespace: nn.functional
  args: (Tensor x, Tensor weight, str data_format="NCHW")
  doc: leaky_relu with a learned slope, which is one number or one for each channel.
  domain: floating
  composite: true

- op: rrelu
  namespace: nn.functional
  args: (Tensor x, float lower=0.125, float upper=0.3333333333333333, bool training=True)
  doc: leaky_relu with slopes drawn from [lower, upper) in training, and otherwise their mean.
  domain: floating
  composite: true

- op: glu
  namespace: nn.functional
  args: (Tensor x, int axis=-1)
  doc: The first half along the axis, times the sigmoid of the second.
  domain: inexact
  composite: true

- op: swiglu
  namespace: nn.functional
  args: (Tensor x, Tensor? y=None)
  doc: silu(x) * y. Without y, the two are the halves of the last axis.
  domain: inexact
  composite: true

- op: maxout
  namespace: nn.functional
  args: (Tensor x, int groups, int axis=1)
  doc: The largest of each run of this many along the axis.
  domain: ordered
  composite: true

- op: gumbel_softmax
  namespace: nn.functional
  args: (Tensor x, float temperature=1.0, bool hard=False, int axis=-1)
  doc: >
    softmax of x plus Gumbel noise, over the temperature. With hard it is one-hot, and keeps that
    gradient.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: _swiglu
  args: (Tensor x, Tensor y)
  doc: silu(x) * y.
  domain: inexact
  formula: silu(x) * y
  derivative: {x: t * y * _silu_derivative(x), y: t * silu(x)}

- op: _glu
  args: (Tensor x, Tensor y)
  doc: x * sigmoid(y).
  domain: inexact
  formula: x * sigmoid(y)
  derivative: {x: t * sigmoid(y), y: t * x * sigmoid(y) * sigmoid(-y)}
