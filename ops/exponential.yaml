- op: exp
  args: (Tensor x, /)
  doc: The exponential.
  domain: inexact
  amp: wide
  pointwise: math::exp
  accuracy: elementary
  derivative: {x: t * out}

- op: expm1
  args: (Tensor x, /)
  doc: exp(x) - 1, accurate near 0.
  domain: inexact
  amp: wide
  pointwise: math::expm1
  accuracy: elementary
  derivative: {x: t * exp(x)}

- op: log
  args: (Tensor x, /)
  doc: The natural logarithm, with the cut on the negative real axis.
  domain: inexact
  amp: wide
  pointwise: math::log
  accuracy: elementary
  derivative: {x: t / x}

- op: log1p
  args: (Tensor x, /)
  doc: log(1 + x), accurate near 0.
  domain: inexact
  amp: wide
  pointwise: math::log1p
  accuracy: elementary
  derivative: {x: t / (1 + x)}

- op: log2
  args: (Tensor x, /)
  doc: The logarithm to base 2.
  domain: inexact
  amp: wide
  pointwise: math::log2
  accuracy: elementary
  derivative: {x: t * (1 / log(2)) / x}

- op: log10
  args: (Tensor x, /)
  doc: The logarithm to base 10.
  domain: inexact
  amp: wide
  pointwise: math::log10
  accuracy: elementary
  derivative: {x: t * (1 / log(10)) / x}

- op: logaddexp
  args: (Operand x1, Operand x2, /)
  doc: log(exp(x1) + exp(x2)), without overflow; the principal value if complex.
  domain: inexact
  amp: wide
  pointwise: math::logaddexp
  accuracy: elementary
  derivative:
    x1: t * sigmoid(where(isinf(x1) & (real(x1) == real(x2)), 0, x1 - x2))
    x2: t * sigmoid(where(isinf(x1) & (real(x1) == real(x2)), 0, x2 - x1))

- op: xlogy
  args: (Operand x, Operand y)
  doc: x * log(y), and 0 where x is 0 unless y is NaN.
  domain: inexact
  amp: wide
  pointwise: math::xlogy
  accuracy: special
  # An impossible event, whose logarithm is infinite, has no gradient if the loss leaves it out.
  derivative:
    x: _weighted_share(t, log(where((x == 0) & (y == 0), 1, y)))
    y: _weighted_share(t, x / where((x == 0) & (y == 0), 1, y))
