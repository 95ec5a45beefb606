- op: add
  args: (Operand x1, Operand x2, /)
  doc: The sum x1 + x2. On bool it is a logical or.
  pointwise: math::add
  interleaved: separate
  accuracy: rounded
  derivative: {x1: t, x2: t}

- op: subtract
  args: (Operand x1, Operand x2, /)
  doc: The difference x1 - x2.
  domain: numeric
  pointwise: math::subtract
  interleaved: separate
  accuracy: rounded
  derivative: {x1: t, x2: -t}

- op: multiply
  args: (Operand x1, Operand x2, /)
  doc: The product x1 * x2. On bool it is a logical and.
  pointwise: math::multiply
  interleaved: mixed
  accuracy: rounded
  derivative: {x1: t * x2, x2: t * x1}

- op: divide
  args: (Operand x1, Operand x2, /)
  doc: The quotient x1 / x2.
  domain: inexact
  pointwise: math::divide
  accuracy: rounded
  derivative: {x1: t / x2, x2: -t * (x1 / x2 / x2)}

- op: negative
  args: (Tensor x, /)
  doc: The negation -x.
  domain: numeric
  pointwise: math::negative
  interleaved: separate
  derivative: {x: -t}

- op: sqrt
  args: (Tensor x, /)
  doc: The principal square root, with the cut on the negative real axis.
  domain: inexact
  pointwise: math::sqrt
  accuracy: rounded
  derivative: {x: t / (2 * out)}

- op: abs
  args: (Tensor x, /)
  doc: The absolute value, or modulus. Its gradient at 0 is 0.
  pointwise: math::abs
  result: real
  accuracy: rounded
  backward: {x: grad * sign(x)}

- op: sign
  args: (Tensor x, /)
  doc: The unit number x / abs(x), and 0 at 0.
  domain: numeric
  pointwise: math::sign
  accuracy: rounded
  # Only the part of grad across the direction of x turns it.
  backward:
    x: where(x == 0, 0, (grad - sign(x) * real(conj(sign(x)) * grad)) / where(x == 0, 1, abs(x)))

- op: conj
  args: (Tensor x, /)
  doc: The complex conjugate. Any other input is returned itself.
  pointwise: math::conj
  interleaved: separate
  identity_on_real: true
  linear: jointly
  backward: {x: conj(grad)}

- op: _real
  term: real
  args: (Tensor x, /)
  doc: A copy of the real part of complex input. Any other input is returned itself.
  pointwise: math::real
  result: real
  identity_on_real: true
  linear: jointly
  backward: {x: grad}

- op: _imag
  term: imag
  args: (Tensor x, /)
  doc: A copy of the imaginary part; zeros for input that is not complex.
  pointwise: math::imag
  result: real
  linear: jointly
  backward: {x: _times_i(grad)}

- op: _times_i
  args: (Tensor x, /)
  doc: The imaginary number i * x, with a real part of 0 even for infinite x.
  domain: floating
  pointwise: math::times_i
  result: complex
  linear: jointly
  backward: {x: imag(grad)}

- op: equal
  args: (Operand x1, Operand x2, /)
  doc: Where x1 == x2.
  pointwise: math::equal
  result: boolean

- op: not_equal
  args: (Operand x1, Operand x2, /)
  doc: Where x1 != x2.
  pointwise: math::not_equal
  result: boolean

- op: where
  args: (Condition condition, Operand x1, Operand x2, /)
  doc: x1 where the condition holds, and x2 elsewhere.
  pointwise: math::where
  linear: jointly
  backward: {x1: "where(condition, grad, 0)", x2: "where(condition, 0, grad)"}
