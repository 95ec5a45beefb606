- op: logsumexp
  args: (Tensor x, int[]? axis=None, bool keepdim=False)
  doc: The logarithm of the sum of exp(x), with no overflow.
  domain: inexact
  amp: wide
  composite: true
  batch: leading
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
  in_place: true

- op: _softmax
  args: (Tensor x, int[]? axis)
  doc: softmax over any axes.
  domain: inexact
  composite: softmax_over
  infer_meta: like_meta(x)
  kernel: softmax_kernel(x, axis)
  accepts: {cpu: suits_rows, cuda: suits_rows}
  deferrable: true
  batch: leading
  backward: {x: "_softmax_backward(grad, out, axis)"}

- op: _softmax_backward
  args: (Tensor grad, Tensor out, int[]? axis)
  doc: The gradient of _softmax.
  composite: true
  infer_meta: softmax_backward_meta(out)
  kernel: softmax_backward_kernel(grad, out, axis)
  accepts: {cpu: true, cuda: true}
  deferrable: true
  batch: leading

- op: log_softmax
  namespace: nn.functional
  args: (Tensor x, int axis=-1, DType? dtype=None)
  doc: x - logsumexp(x) along the axis, computed wide and rounded once. x is first cast to dtype, if given.
  domain: inexact
  amp: wide
  composite: true
  in_place: true

- op: _log_softmax
  args: (Tensor x, int[]? axis)
  doc: log_softmax over any axes.
  domain: inexact
  composite: log_softmax_over
  infer_meta: like_meta(x)
  kernel: log_softmax_kernel(x, axis)
  accepts: {cpu: suits_rows, cuda: suits_rows}
  deferrable: true
  batch: leading
  backward: {x: "_log_softmax_backward(grad, x, axis)"}

- op: _log_softmax_backward
  args: (Tensor grad, Tensor x, int[]? axis)
  doc: The gradient of _log_softmax.
  promotion: wide
  composite: true
  infer_meta: like_meta(x)
  kernel: log_softmax_backward_kernel(grad, x, axis)
  accepts: {cpu: true, cuda: true}
  deferrable: true
  batch: leading

- op: _if_winner
  args: (Tensor share, Operand won, Operand lost)
  doc: won where the share is that of the winner of a confident row, and lost elsewhere.
  domain: floating
  pointwise: math::if_winner
  backward: {share: null, won: "_if_winner(share, grad, 0)", lost: "_if_winner(share, 0, grad)"}

- op: _weighted_share
  args: (Operand weight, Operand share)
  doc: weight * share, and 0 where the weight is 0 even if the share is NaN.
  domain: inexact
  pointwise: math::weighted_share
  derivative:
    weight: t * where((weight == 0) & isnan(share), 0, share)
    share: t * weight

- op: _possible_share
  args: (Operand weight, Operand share, Operand x)
  doc: _weighted_share, and 0 where the real part of x is -inf.
  domain: inexact
  pointwise: math::possible_share
  derivative:
    weight: t * where((real(x) == -inf) | ((weight == 0) & isnan(share)), 0, share)
    share: where(real(x) == -inf, 0, t * weight)
    x: null
