- op: complex
  args: (Operand real, Operand imag)
  doc: The complex number with these parts.
  domain: floating
  pointwise: math::complex
  result: complex
  linear: jointly
  backward: {real: real(grad), imag: imag(grad)}

- op: real
  args: (Tensor x, /)
  doc: A view of the real part of complex input. Any other input is returned itself.
  composite: true
  accuracy: exact

- op: imag
  args: (Tensor x, /)
  doc: A view of the imaginary part; read-only zeros for input that is not complex.
  composite: true
  accuracy: exact

- op: _real_part
  args: (Tensor x)
  doc: real, for x that is known to be complex.
  view: true
  backward: {x: grad}

- op: _imag_part
  args: (Tensor x)
  doc: imag, for x that is known to be complex.
  view: true
  backward: {x: _times_i(grad)}

- op: polar
  args: (Operand abs, Operand angle)
  doc: The complex number with this modulus and angle.
  domain: floating
  pointwise: math::polar
  accuracy: elementary
  result: complex
  backward: {abs: "real(grad * polar(1, -angle))", angle: "imag(grad * polar(abs, -angle))"}

- op: angle
  args: (Tensor x)
  doc: The argument, in [-pi, pi]. Its gradient at 0 is 0.
  domain: inexact
  pointwise: math::angle
  accuracy: elementary
  result: real
  backward:
    x: complex(-grad * _angle_derivative(imag(x), real(x)), grad * _angle_derivative(real(x), imag(x)))

- op: sgn
  args: (Tensor x)
  doc: The same as sign.
  domain: numeric
  composite: true
  accuracy: rounded
  in_place: true
