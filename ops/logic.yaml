- op: less
  args: (Operand x1, Operand x2, /)
  doc: Where x1 < x2.
  domain: ordered
  pointwise: math::less
  result: boolean

- op: less_equal
  args: (Operand x1, Operand x2, /)
  doc: Where x1 <= x2.
  domain: ordered
  pointwise: math::less_equal
  result: boolean

- op: greater
  args: (Operand x1, Operand x2, /)
  doc: Where x1 > x2.
  domain: ordered
  pointwise: math::greater
  result: boolean

- op: greater_equal
  args: (Operand x1, Operand x2, /)
  doc: Where x1 >= x2.
  domain: ordered
  pointwise: math::greater_equal
  result: boolean

- op: isnan
  args: (Tensor x, /)
  doc: Where x, or either part of it, is NaN.
  pointwise: math::isnan
  result: boolean

- op: isinf
  args: (Tensor x, /)
  doc: Where x, or either part of it, is infinite.
  pointwise: math::isinf
  result: boolean

- op: isfinite
  args: (Tensor x, /)
  doc: Where x is neither infinite nor NaN.
  pointwise: math::isfinite
  result: boolean

- op: signbit
  args: (Tensor x, /)
  doc: Where the sign bit is set, as it is for -0.
  domain: ordered
  pointwise: math::signbit
  result: boolean

- op: logical_and
  args: (Operand x1, Operand x2, /)
  doc: Where both are nonzero.
  domain: logical
  pointwise: math::logical_and
  result: boolean

- op: logical_or
  args: (Operand x1, Operand x2, /)
  doc: Where either is nonzero.
  domain: logical
  pointwise: math::logical_or
  result: boolean

- op: logical_xor
  args: (Operand x1, Operand x2, /)
  doc: Where exactly one is nonzero.
  domain: logical
  pointwise: math::logical_xor
  result: boolean

- op: logical_not
  args: (Tensor x, /)
  doc: Where x is zero.
  domain: logical
  pointwise: math::logical_not
  result: boolean

- op: bitwise_and
  args: (Operand x1, Operand x2, /)
  doc: x1 & x2.
  domain: integral
  pointwise: math::bitwise_and

- op: bitwise_or
  args: (Operand x1, Operand x2, /)
  doc: x1 | x2.
  domain: integral
  pointwise: math::bitwise_or

- op: bitwise_xor
  args: (Operand x1, Operand x2, /)
  doc: x1 ^ x2.
  domain: integral
  pointwise: math::bitwise_xor

- op: bitwise_invert
  args: (Tensor x, /)
  doc: ~x. On bool it is a logical not.
  domain: integral
  pointwise: math::bitwise_invert

- op: bitwise_left_shift
  args: (Operand x1, Operand x2, /)
  doc: x1 << x2. A count that is negative or at least the width gives 0.
  domain: integer
  pointwise: math::bitwise_left_shift

- op: bitwise_right_shift
  args: (Operand x1, Operand x2, /)
  doc: x1 >> x2. A count that is negative or at least the width leaves only the sign.
  domain: integer
  pointwise: math::bitwise_right_shift
