- op: mean
  args: (Tensor x, /, *, int[]? axis=None, bool keepdims=False)
  doc: The mean, with no overflow on the way; NaN of no elements.
  domain: inexact
  promotion: none
  amp: wide
  composite: true
  batch: leading
  linear: jointly
  backward: {x: "_mean_backward(grad, x.shape, axis)"}

- op: _mean_backward
  args: (Tensor grad, int[] shape, int[]? axis)
  doc: The gradient of mean.
  composite: true

- op: var
  args: (Tensor x, /, *, int[]? axis=None, float correction=0.0, bool keepdims=False)
  doc: The variance, the sum of |x - mean|² over N - correction. It is real, and NaN unless that divisor is positive.
  domain: inexact
  promotion: none
  amp: wide
  composite: true
  batch: leading
  backward: {x: "_spread_backward(grad, x, None, axis, correction)"}

- op: std
  args: (Tensor x, /, *, int[]? axis=None, float correction=0.0, bool keepdims=False)
  doc: The square root of var, even where var itself would overflow. Its gradient at 0 is 0.
  domain: inexact
  promotion: none
  amp: wide
  composite: true

- op: _wide_std
  args: (Tensor x, int[]? axis, float correction, bool keepdims)
  doc: std in float64, so that the gradient finds a narrower dtype's deviation in range.
  domain: inexact
  promotion: none
  composite: true
  batch: leading
  backward: {x: "_spread_backward(grad, x, out, axis, correction)"}

- op: _spread_backward
  args: (Tensor grad, Tensor x, Tensor? deviation, int[]? axis, float correction)
  doc: The gradient of var, or of std if its result is given.
  promotion: none
  composite: true

- op: _zero_for_nan
  args: (Tensor x, /)
  doc: x, with 0 in place of each NaN.
  domain: inexact
  pointwise: math::zero_for_nan
  backward: {x: "where(isnan(x), 0, grad)"}

- op: nansum
  args: (Tensor x, int[]? axis=None, DType? dtype=None, bool keepdim=False)
  doc: The sum of the elements that are not NaN.
  amp: wide
  composite: true

- op: nanmean
  args: (Tensor x, int[]? axis=None, bool keepdim=False)
  doc: The mean of the elements that are not NaN.
  domain: inexact
  promotion: widest
  amp: wide
  composite: true

- op: isclose
  args: (Operand x, Operand y, float rtol=1e-05, float atol=1e-08, bool equal_nan=False)
  doc: Where x equals y, or |x - y| <= atol + rtol * |y| with y finite.
  promotion: wide
  composite: true

- op: allclose
  args: (Operand x, Operand y, float rtol=1e-05, float atol=1e-08, bool equal_nan=False)
  doc: Whether isclose holds everywhere, as a 0-D tensor.
  promotion: wide
  composite: true
