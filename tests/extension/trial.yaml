- op: cube
  args: (Tensor x, /)
  doc: The third power. Its "doc" */ stays text \
  domain: numeric
  pointwise: cube
  in_place: true
  derivative: {x: 3 * t * square(x)}

- op: bump
  args: (Tensor x, float width=1.0, *, bool negated=False)
  doc: exp(-(x / width) ** 2), or its negation.
  domain: floating
  amp: wide
  pointwise: bump
  accuracy: elementary
  derivative: {x: t * out * x * (-2 / (width * width))}

- op: power
  args: (Tensor z)
  doc: abs(z) ** 2, which is not holomorphic.
  domain: inexact
  pointwise: power
  result: real
  backward: {z: "grad * _times(z, 2)"}

- op: _times
  args: (Tensor x, int count)
  doc: count * x.
  domain: inexact
  pointwise: times
  derivative: {x: "_times(t, count)"}

- op: is_between
  args: (Tensor x, Operand low, Operand high)
  doc: Where low <= x < high.
  domain: ordered_numeric
  pointwise: is_between
  result: boolean

# Argand has an operator of this name too.
- op: sign
  args: (Condition keep, Tensor x)
  doc: x where keep holds, and -x elsewhere.
  domain: floating
  pointwise: signed_by
  derivative: {x: "sign(keep, t)"}
