- op: logsumexp
  args: (Tensor x, int[]? axis=None, bool keepdim=False)
  doc: The logarithm of the sum of exp(x), with no overflow.
  domain: inexact
  amp: wide
  composite: true
  backward: {x: "_logsumexp_backward(grad, x, axis)"}

- op: _logsumexp_backward
  args: (Tensor grad, Tensor x, int[]? axis)
  doc: The gradient of logsumexp.
  promotion: wide
  composite: true

- op: softmax
  namespace: nn.functional
  args: (Tensor x, int axis=-1, DType? dtype=None)
  doc: exp(x) over its sum along the axis, computed wide and rounded once. x is first cast to dtype, if given.
  domain: inexact
  amp: wide
  composite: true

- op: _softmax
  args: (Tensor x, int[]? axis)
  doc: softmax over any axes.
  domain: inexact
  composite: softmax_over
  backward: {x: "_softmax_backward(grad, out, axis)"}

- op: _softmax_backward
  args: (Tensor grad, Tensor out, int[]? axis)
  doc: The gradient of _softmax.
  composite: true

- op: _softmax_rows
  args: (Tensor x, bool log)
  doc: softmax or its logarithm along the last axis, a row at a time.
  domain: floating
  devices: cpu
  deferrable: true
  infer_meta: rows_meta(x)

- op: _softmax_rows_backward
  args: (Tensor grad, Tensor shares)
  doc: The gradient of softmax along the last axis, from its result.
  domain: floating
  devices: cpu
  deferrable: true
  infer_meta: row_pairs_meta(grad, shares)

- op: log_softmax
  namespace: nn.functional
  args: (Tensor x, int axis=-1, DType? dtype=None)
  doc: x - logsumexp(x) along the axis, computed wide and rounded once. x is first cast to dtype, if given.
  domain: inexact
  amp: wide
  composite: true

- op: _log_softmax
  args: (Tensor x, int[]? axis)
  doc: log_softmax over any axes.
  domain: inexact
  composite: log_softmax_over
  backward: {x: "_log_softmax_backward(grad, x, axis)"}

- op: _log_softmax_backward
  args: (Tensor grad, Tensor x, int[]? axis)
  doc: The gradient of _log_softmax.
  promotion: wide
  composite: true
