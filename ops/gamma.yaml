- op: digamma
  args: (Tensor x)
  doc: The logarithmic derivative of the gamma function. It is ∓inf at ±0, and NaN at negative integers.
  domain: inexact
  amp: wide
  pointwise: math::digamma
  accuracy: special
  derivative: {x: "t * _polygamma(x, 1)"}

- op: polygamma
  args: (Tensor x, int n)
  doc: The n-th derivative of digamma.
  domain: inexact
  amp: wide
  composite: true
  accuracy: special
  in_place: true

- op: _polygamma
  args: (Tensor x, int n)
  doc: The n-th derivative of digamma, for n of at least 1.
  domain: inexact
  pointwise: math::polygamma
  accuracy: special
  derivative: {x: "t * _polygamma(x, n + 1)"}
