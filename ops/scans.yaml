- op: cumulative_sum
  args: (Tensor x, /, *, int? axis=None, DType? dtype=None, bool include_initial=False)
  doc: The running sums, accumulated as sum is. Only a 1-D x needs no axis.
  promotion: none
  amp: wide
  composite: true
  in_place: true

- op: cumulative_prod
  args: (Tensor x, /, *, int? axis=None, DType? dtype=None, bool include_initial=False)
  doc: The running products, accumulated as prod is. Only a 1-D x needs no axis.
  promotion: none
  amp: wide
  composite: true
  in_place: true

- op: logcumsumexp
  args: (Tensor x, int? axis=None, DType? dtype=None)
  doc: The logarithms of the running sums of exp(x), with no overflow; of the flattened x if no axis is given.
  domain: inexact
  amp: wide
  composite: true

- op: _running_sum
  args: (Tensor x, int axis)
  doc: Running sums in x's own dtype.
  deferrable: true
  infer_meta: scan_meta
  batch: leading
  linear: jointly
  backward: {x: "_reversed(_running_sum(_reversed(grad, axis), axis), axis)"}

- op: _running_product
  args: (Tensor x, int axis)
  doc: Running products in x's own dtype.
  infer_meta: scan_meta
  batch: leading
  backward: {x: "_running_product_backward(grad, x, axis)"}

- op: _running_product_in_range
  args: (Tensor x, int axis)
  doc: _running_product, in which a product that leaves the range does not spoil those after it.
  composite: true
  batch: leading
  backward: {x: "_running_product_backward(grad, x, axis)"}

- op: _running_product_backward
  args: (Tensor grad, Tensor x, int axis)
  doc: The gradient of _running_product. It divides by nothing, so zeros are no special case.
  promotion: widest
  composite: true

- op: _running_maximum
  args: (Tensor x, int axis)
  doc: Running maxima, with no gradient.
  domain: ordered
  deferrable: true
  infer_meta: scan_meta
  batch: leading

- op: _recurrence
  args: (Tensor factor, Tensor term, int axis)
  doc: The y with y[i] = factor[i] * y[i - 1] + term[i] and y[0] = term[0].
  domain: inexact
  promotion: widest
  infer_meta: true
  batch: leading
  backward:
    factor: multiply(_reverse_recurrence(factor, grad, axis), conj(_shifted(out, axis, 0)))
    term: _reverse_recurrence(factor, grad, axis)

- op: _reverse_recurrence
  args: (Tensor factor, Tensor term, int axis)
  doc: The y with y[i] = conj(factor[i + 1]) * y[i + 1] + term[i], which is the adjoint of _recurrence.
  composite: true

- op: _reversed
  args: (Tensor x, int axis)
  doc: A view with one axis reversed.
  composite: true

- op: _shifted
  args: (Tensor x, int axis, Scalar first)
  doc: x moved one place along the axis, with `first` in front and its last element dropped.
  composite: true
