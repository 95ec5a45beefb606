- op: sinh
  args: (Tensor x, /)
  doc: The hyperbolic sine.
  domain: inexact
  amp: wide
  pointwise: math::sinh
  accuracy: elementary
  derivative: {x: t * cosh(x)}

- op: cosh
  args: (Tensor x, /)
  doc: The hyperbolic cosine.
  domain: inexact
  amp: wide
  pointwise: math::cosh
  accuracy: elementary
  derivative: {x: t * sinh(x)}

- op: tanh
  args: (Tensor x, /)
  doc: The hyperbolic tangent.
  domain: inexact
  pointwise: math::tanh
  accuracy: elementary
  derivative: {x: t * _sech_squared(x)}

- op: _sech_squared
  args: (Tensor x, /)
  doc: 1 / cosh(x) ** 2.
  domain: inexact
  pointwise: math::sech_squared
  accuracy: special
  derivative: {x: -2 * t * tanh(x) * out}

- op: asinh
  args: (Tensor x, /)
  doc: The principal inverse hyperbolic sine.
  domain: inexact
  pointwise: math::asinh
  accuracy: elementary
  derivative: {x: t * _asinh_derivative(x)}

- op: _asinh_derivative
  args: (Tensor x, /)
  doc: 1 / sqrt(1 + x ** 2).
  domain: inexact
  pointwise: math::asinh_derivative
  accuracy: special
  derivative: {x: -t * (x * out) * out * out}

- op: acosh
  args: (Tensor x, /)
  doc: The principal inverse hyperbolic cosine.
  domain: inexact
  pointwise: math::acosh
  accuracy: elementary
  # Subtracting, unlike adding, keeps the imaginary -0 that picks a side of the cut.
  derivative: {x: t * rsqrt(x - 1) * rsqrt(x - -1)}

- op: atanh
  args: (Tensor x, /)
  doc: The principal inverse hyperbolic tangent.
  domain: inexact
  pointwise: math::atanh
  accuracy: elementary
  derivative: {x: t / (1 - x) / (1 + x)}
