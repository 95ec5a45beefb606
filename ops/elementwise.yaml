# Elementwise functions that are written with others.

- op: deg2rad
  args: (Tensor x)
  doc: Degrees as radians.
  domain: inexact
  formula: x * (pi / 180)
  derivative:
    x: t * (pi / 180)

- op: rad2deg
  args: (Tensor x)
  doc: Radians as degrees.
  domain: inexact
  formula: x * (180 / pi)
  derivative:
    x: t * (180 / pi)

- op: frac
  args: (Tensor x)
  doc: x - trunc(x).
  domain: ordered_numeric
  formula: x - trunc(x)
  backward:
    x: grad

- op: fmax
  args: (Operand x, Operand y)
  doc: The larger of the two, or the one that is not NaN.
  domain: ordered
  formula: where((x >= y) | isnan(y), x, y)
  backward:
    x: where((x >= y) | isnan(y), grad, 0)
    y: where((x >= y) | isnan(y), 0, grad)

- op: fmin
  args: (Operand x, Operand y)
  doc: The smaller of the two, or the one that is not NaN.
  domain: ordered
  formula: where((x <= y) | isnan(y), x, y)
  backward:
    x: where((x <= y) | isnan(y), grad, 0)
    y: where((x <= y) | isnan(y), 0, grad)

- op: heaviside
  args: (Operand x, Operand y)
  doc: 0 where x is negative, y where it is 0, and 1 where it is positive.
  domain: ordered
  formula: where(logical_not(x), y, where(isnan(x), x, x > 0))
  backward:
    x: imag(real(grad))
    y: where(x == 0, grad, 0)

- op: isposinf
  args: (Tensor x)
  doc: Where x is plus infinity.
  domain: ordered
  formula: x == inf
  result: boolean

- op: isneginf
  args: (Tensor x)
  doc: Where x is minus infinity.
  domain: ordered
  formula: x == -inf
  result: boolean

- op: isreal
  args: (Tensor x)
  doc: Where the imaginary part is 0.
  composite: true

- op: nan_to_num
  args: (Tensor x, float nan=0.0, float? posinf=None, float? neginf=None)
  doc: >
    x with numbers for NaN and the infinities, in each part. By default those become the largest
    finite numbers.
  in_place: true
  composite: true

- op: gcd
  args: (Operand x, Operand y)
  doc: The greatest common divisor, which is not negative.
  domain: integer
  in_place: true
  composite: true

- op: lcm
  args: (Operand x, Operand y)
  doc: The least common multiple, which is not negative.
  domain: integer
  in_place: true
  composite: true

- op: ldexp
  args: (Tensor x, Operand y)
  doc: x * 2 ** y for a real y, even where the power alone would leave the range.
  domain: inexact
  promotion: each
  in_place: true
  composite: true

- op: frexp
  args: (Tensor x)
  doc: The mantissa, of size in [0.5, 1), and the power of two that x is the product of.
  domain: floating
  promotion: wide
  returns: Tensor[]
  fields: [mantissa, exponent]
  composite: true

- op: multigammaln
  args: (Tensor x, int p)
  doc: The logarithm of the multivariate gamma function of dimension p.
  domain: inexact
  promotion: widest
  in_place: true
  composite: true
