- op: sigmoid
  args: (Tensor x)
  doc: The logistic function 1 / (1 + exp(-x)).
  domain: inexact
  pointwise: math::sigmoid
  accuracy: special
  in_place: true
  derivative: {x: t * out * sigmoid(-x)}

- op: logit
  args: (Tensor x, float? eps=None)
  doc: log(x / (1 - x)). With eps, a real x is first clipped to [eps, 1 - eps].
  domain: inexact
  amp: wide
  composite: true
  accuracy: special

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
  in_place: true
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
