- op: square
  args: (Tensor x, /)
  doc: x * x.
  domain: numeric
  amp: wide
  pointwise: math::square
  accuracy: rounded
  derivative: {x: 2 * (t * x)}

- op: reciprocal
  args: (Tensor x, /)
  doc: 1 / x.
  domain: inexact
  amp: wide
  pointwise: math::reciprocal
  accuracy: rounded
  derivative: {x: -t / x / x}

- op: rsqrt
  args: (Tensor x)
  doc: 1 / sqrt(x).
  domain: inexact
  amp: wide
  pointwise: math::rsqrt
  accuracy: special
  derivative: {x: -0.5 * t * rsqrt(x) / x}

- op: hypot
  args: (Operand x1, Operand x2, /)
  doc: sqrt(x1 ** 2 + x2 ** 2), without overflow. Its gradient at the origin is 0.
  domain: floating
  pointwise: math::hypot
  accuracy: elementary
  derivative: {x1: "t * real(sign(complex(x1, x2)))", x2: "t * imag(sign(complex(x1, x2)))"}

- op: pow
  args: (Operand x1, Operand x2, /)
  doc: >-
    x1 to the power x2; the principal value if complex. An integer to a negative power is the
    truncated quotient, so 0 unless x1 is 1 or -1.
  domain: numeric
  amp: wide
  pointwise: math::pow
  accuracy: elementary
  derivative:
    x1: t * _pow_derivative(x1, x2)
    x2: t * xlogy(out, where((x1 == 0) & (real(x2) >= 0), 1, x1))

- op: _simple_power
  args: (Tensor x, float exponent)
  doc: pow for one of the exponents that take only products, a quotient or a root.
  domain: inexact
  pointwise: math::simple_power
  accuracy: rounded
  derivative: {x: "t * _pow_derivative(x, exponent)"}

- op: _pow_derivative
  args: (Operand x1, Operand x2, /)
  doc: x2 * x1 ** (x2 - 1), and 0 where x2 is 0.
  domain: inexact
  pointwise: math::pow_derivative
  accuracy: special
  derivative:
    x1: t * x2 * _pow_derivative(x1, where((x1 == 0) & (x2 == 0), 0, x2 - 1))
    x2: t * (pow(x1, x2 - 1) + xlogy(out, x1))

- op: _exponent
  args: (Tensor x, /)
  doc: floor(log2) of the size of x or of its larger part, and 0 for 0, infinity and NaN.
  domain: inexact
  pointwise: math::binary_exponent
  result: real
  backward: {x: null}

- op: _ldexp
  args: (Operand x, Operand k, /)
  doc: x * 2 ** k for a whole number k of any size, rounded once.
  domain: inexact
  pointwise: math::times_power_of_two
  backward: {x: "_ldexp(grad, k)", k: null}

- op: _outside
  args: (Tensor x, float low, float high)
  doc: 1 where the size of x or of its larger part is NaN or outside [low, high], and otherwise 0.
  domain: inexact
  pointwise: math::outside
  result: real
  backward: {x: null}

- op: _outlying
  args: (Tensor x, float low, float high)
  doc: The same as _outside, but 0 for 0, infinity and NaN.
  domain: inexact
  pointwise: math::outlying
  result: real
  backward: {x: null}
