- op: complex
  args: (Operand real, Operand imag)
  doc: The complex number with these parts.
  domain: floating
  pointwise: math::complex
  result: complex
  backward: {real: real(grad), imag: imag(grad)}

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
    x: complex(-grad * _angle_slope(imag(x), real(x)), grad * _angle_slope(real(x), imag(x)))

- op: sgn
  args: (Tensor x)
  doc: The same as sign.
  domain: numeric
  composite: true
  accuracy: rounded
