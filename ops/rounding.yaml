# imag(real(grad)) is an exact zero, even where grad is infinite.

- op: floor
  args: (Tensor x, /)
  doc: The greatest whole number not above x.
  domain: ordered
  pointwise: math::floor
  backward: {x: imag(real(grad))}

- op: ceil
  args: (Tensor x, /)
  doc: The least whole number not below x.
  domain: ordered
  pointwise: math::ceil
  backward: {x: imag(real(grad))}

- op: trunc
  args: (Tensor x, /)
  doc: The whole part of x.
  domain: ordered
  pointwise: math::trunc
  backward: {x: imag(real(grad))}

- op: round
  args: (Tensor x, /)
  doc: The nearest whole number, with ties to even; each part, if complex.
  pointwise: math::round
  backward: {x: imag(real(grad))}

- op: floor_divide
  args: (Operand x1, Operand x2, /)
  doc: The floor of the exact quotient x1 / x2. Integer division by zero gives 0.
  domain: ordered_numeric
  pointwise: math::floor_divide
  accuracy: rounded
  backward: {x1: imag(real(grad)), x2: imag(real(grad))}

- op: remainder
  args: (Operand x1, Operand x2, /)
  doc: The remainder with the sign of x2, as in Python. For integers it is 0 where x2 is.
  domain: ordered_numeric
  pointwise: math::remainder
  accuracy: rounded
  derivative: {x1: t, x2: "-t * floor_divide(x1, x2)"}

- op: positive
  args: (Tensor x, /)
  doc: A copy of x.
  domain: numeric
  pointwise: math::positive
  derivative: {x: t}

- op: copysign
  args: (Operand x1, Operand x2, /)
  doc: The size of x1 with the sign of x2.
  domain: floating
  pointwise: math::copysign
  backward: {x1: "grad * sign(x1) * copysign(1, x2)", x2: imag(real(grad))}

- op: nextafter
  args: (Operand x1, Operand x2, /)
  doc: The neighbour of x1 in the direction of x2.
  domain: floating
  keeps_float8: true
  composite: true
  accuracy: exact
  in_place: true

- op: _nextafter
  args: (Tensor x1, Tensor x2, int digits)
  doc: nextafter in the format with this many significant bits.
  domain: floating
  pointwise: math::nextafter
  backward: {x1: grad, x2: imag(real(grad))}

- op: maximum
  args: (Operand x1, Operand x2, /)
  doc: The larger of the two; NaN propagates. A tie shares the gradient equally.
  domain: ordered
  pointwise: math::maximum
  backward:
    x1: where(x1 == x2, 0.5 * grad, where(x2 > x1, 0, grad))
    x2: where(x1 == x2, 0.5 * grad, where(x1 > x2, 0, grad))

- op: minimum
  args: (Operand x1, Operand x2, /)
  doc: The smaller of the two; NaN propagates. A tie shares the gradient equally.
  domain: ordered
  pointwise: math::minimum
  backward:
    x1: where(x1 == x2, 0.5 * grad, where(x2 < x1, 0, grad))
    x2: where(x1 == x2, 0.5 * grad, where(x1 < x2, 0, grad))

- op: clip
  args: (Tensor x, /, Operand? min=None, Operand? max=None)
  doc: x limited to [min, max]; NaN propagates. At a limit the gradient goes to x.
  domain: ordered
  composite: true
  accuracy: exact
  promotion: none
  in_place: true

- op: _clip
  args: (Tensor x, Operand low, Operand high)
  doc: x limited to [low, high].
  domain: ordered
  pointwise: math::clip
  backward:
    x: where((x < low) | (x > high), 0, grad)
    low: where((x < low) & (low <= high), grad, 0)
    high: where((x > high) | (low > high), grad, 0)

- op: lerp
  args: (Operand x, Operand y, Operand weight)
  doc: x + weight * (y - x), rounded once, and exact at weights 0 and 1.
  domain: inexact
  pointwise: math::lerp
  accuracy: special
  derivative: {x: t * (1 - weight), y: t * weight, weight: t * (y - x)}
