- op: lgamma
  args: (Tensor x)
  doc: log(abs(gamma(x))) for real x, and the principal branch of log gamma for complex x.
  domain: inexact
  amp: wide
  pointwise: math::lgamma
  accuracy: special
  derivative: {x: t * digamma(x)}

- op: erf
  args: (Tensor x)
  doc: The error function.
  domain: inexact
  amp: wide
  pointwise: math::erf
  accuracy: special
  derivative: {x: "t * (2 / sqrt(pi)) * _gaussian(x, 1)"}

- op: erfc
  args: (Tensor x)
  doc: 1 - erf(x), accurate in its tail.
  domain: inexact
  amp: wide
  pointwise: math::erfc
  accuracy: special
  derivative: {x: "t * (-2 / sqrt(pi)) * _gaussian(x, 1)"}

- op: erfinv
  args: (Tensor x)
  doc: The inverse of erf on [-1, 1].
  domain: floating_so_far
  amp: wide
  pointwise: math::erfinv
  accuracy: special
  derivative: {x: "t * (sqrt(pi) / 2) * _gaussian(erfinv(x), -1)"}

- op: _gaussian
  args: (Tensor x, float rate)
  doc: exp(-rate * x ** 2).
  domain: inexact
  pointwise: math::gaussian
  accuracy: special
  derivative: {x: t * (-2 * rate) * (x * out)}

- op: i0
  args: (Tensor x)
  doc: The modified Bessel function of the first kind and order 0.
  domain: floating_so_far
  amp: wide
  pointwise: math::i0
  accuracy: special
  derivative: {x: t * i1(x)}

- op: i1
  args: (Tensor x)
  doc: The modified Bessel function of the first kind and order 1.
  domain: floating_so_far
  amp: wide
  pointwise: math::i1
  accuracy: special
  derivative: {x: "t * _i0_derivative(x, 2)"}

- op: _i0_derivative
  args: (Tensor x, int n)
  doc: The n-th derivative of i0.
  domain: floating
  pointwise: math::i0_derivative
  accuracy: special
  derivative: {x: "t * _i0_derivative(x, n + 1)"}

- op: i0e
  args: (Tensor x)
  doc: exp(-abs(x)) * i0(x).
  domain: floating_so_far
  amp: wide
  pointwise: math::i0e
  accuracy: special
  derivative: {x: "t * sign(x) * _i0e_derivative(abs(x), 1)"}

- op: i1e
  args: (Tensor x)
  doc: exp(-abs(x)) * i1(x).
  domain: floating_so_far
  amp: wide
  pointwise: math::i1e
  accuracy: special
  derivative: {x: "t * (_i0e_derivative(abs(x), 1) + _i0e_derivative(abs(x), 2))"}

- op: _i0e_derivative
  args: (Tensor x, int n)
  doc: The n-th derivative of i0e from the right, for x that is not negative.
  domain: floating
  pointwise: math::i0e_derivative
  accuracy: special
  derivative: {x: "t * _i0e_derivative(x, n + 1)"}

- op: gammainc
  args: (Operand x, Operand y)
  doc: The regularised lower incomplete gamma function of shape x, integrated up to y.
  domain: floating_so_far
  amp: wide
  pointwise: math::gammainc
  accuracy: special
  derivative: {x: "t * _gammainc_shape_derivative(x, y, 1)", y: "t * _gamma_density(x, y, 0)"}

- op: gammaincc
  args: (Operand x, Operand y)
  doc: 1 - gammainc(x, y), accurate in its tail.
  domain: floating_so_far
  amp: wide
  pointwise: math::gammaincc
  accuracy: special
  derivative: {x: "-t * _gammainc_shape_derivative(x, y, 1)", y: "-t * _gamma_density(x, y, 0)"}

- op: _gammainc_shape_derivative
  args: (Tensor a, Tensor x, int n)
  doc: The n-th derivative of gammainc in its shape.
  domain: floating
  pointwise: math::gammainc_shape_derivative
  accuracy: special
  derivative: {a: "t * _gammainc_shape_derivative(a, x, n + 1)", x: "t * _gamma_density(a, x, n)"}

- op: _gamma_quantile_derivative
  args: (Tensor a, Tensor x)
  doc: The derivative of log x in a, where gammainc(a, x) is held fixed.
  domain: floating
  pointwise: math::gamma_quantile_derivative
  accuracy: special
  derivative:
    a: -t * (_gammainc_shape_derivative(a, x, 2) / (x * _gamma_density(a, x, 0)) + out * (log(x) - digamma(a)))
    x: -t * (log(x) - digamma(a) + out * (a - x)) / x

- op: _poisson_quantile
  args: (Tensor rate, Tensor u)
  doc: The least count whose Poisson distribution function exceeds u, for a rate up to 100.
  domain: floating
  pointwise: math::poisson_quantile
  derivative: {rate: 0 * t, u: 0 * t}

- op: _gamma_density
  args: (Tensor a, Tensor x, int n)
  doc: The n-th derivative in a of x ** (a - 1) * exp(-x) / gamma(a).
  domain: floating
  pointwise: math::gamma_density
  accuracy: special
  derivative:
    a: t * _gamma_density(a, x, n + 1)
    x: t * (out * (a - 1 - x) + (n * _gamma_density(a, x, n - 1) if n else 0)) / x
