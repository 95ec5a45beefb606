- op: sin
  args: (Tensor x, /)
  doc: The sine.
  domain: inexact
  pointwise: math::sin
  accuracy: elementary
  derivative: {x: t * cos(x)}

- op: cos
  args: (Tensor x, /)
  doc: The cosine.
  domain: inexact
  pointwise: math::cos
  accuracy: elementary
  derivative: {x: -t * sin(x)}

- op: tan
  args: (Tensor x, /)
  doc: The tangent.
  domain: inexact
  amp: wide
  pointwise: math::tan
  accuracy: elementary
  derivative: {x: t * _sec_squared(x)}

- op: _sec_squared
  args: (Tensor x, /)
  doc: 1 / cos(x) ** 2.
  domain: inexact
  pointwise: math::sec_squared
  accuracy: special
  derivative: {x: 2 * t * tan(x) * out}

- op: asin
  args: (Tensor x, /)
  doc: The principal inverse sine.
  domain: inexact
  pointwise: math::asin
  accuracy: elementary
  derivative: {x: t * _asin_derivative(x)}

- op: acos
  args: (Tensor x, /)
  doc: The principal inverse cosine.
  domain: inexact
  pointwise: math::acos
  accuracy: elementary
  derivative: {x: -t * _asin_derivative(x)}

- op: _asin_derivative
  args: (Tensor x, /)
  doc: 1 / sqrt(1 - x ** 2).
  domain: inexact
  pointwise: math::asin_derivative
  accuracy: special
  derivative: {x: t * (x * out) * out * out}

- op: atan
  args: (Tensor x, /)
  doc: The principal inverse tangent.
  domain: inexact
  pointwise: math::atan
  accuracy: elementary
  derivative: {x: t * _atan_derivative(x)}

- op: _atan_derivative
  args: (Tensor x, /)
  doc: 1 / (1 + x ** 2).
  domain: inexact
  pointwise: math::atan_derivative
  accuracy: special
  derivative: {x: -2 * t * (x * out) * out}

- op: atan2
  args: (Operand x1, Operand x2, /)
  doc: The angle of the point (x2, x1), in [-pi, pi]. Its gradient at the origin is 0.
  domain: floating
  pointwise: math::atan2
  accuracy: elementary
  derivative: {x1: "t * _angle_derivative(x2, x1)", x2: "-t * _angle_derivative(x1, x2)"}

- op: _angle_derivative
  args: (Operand x1, Operand x2, /)
  doc: x1 / (x1 ** 2 + x2 ** 2), and 0 at the origin.
  domain: floating
  pointwise: math::angle_derivative
  accuracy: special
  derivative:
    x1: t * (_angle_derivative(x2, x1) - out) * (_angle_derivative(x2, x1) + out)
    x2: -2 * t * out * _angle_derivative(x2, x1)

- op: sinc
  args: (Tensor x)
  doc: sin(pi * x) / (pi * x), and 1 at 0.
  domain: inexact
  pointwise: math::sinc
  accuracy: special
  derivative: {x: "t * _sinc_derivative(x, 1)"}

- op: _sinc_derivative
  args: (Tensor x, int n)
  doc: The n-th derivative of sinc.
  domain: inexact
  pointwise: math::sinc_derivative
  accuracy: special
  derivative: {x: "t * _sinc_derivative(x, n + 1)"}
