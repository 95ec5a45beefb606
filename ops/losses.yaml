# Each computes in at least 32 bits. `reduction` is "mean", "sum" or "none".

- op: mse_loss
  namespace: nn.functional
  args: (Tensor input, Tensor label, str reduction="mean")
  doc: The squared modulus of the difference.
  domain: inexact
  amp: wide
  composite: true

- op: l1_loss
  namespace: nn.functional
  args: (Tensor input, Tensor label, str reduction="mean")
  doc: The modulus of the difference.
  domain: inexact
  amp: wide
  composite: true

- op: cross_entropy
  namespace: nn.functional
  args: (Tensor input, Tensor label, Tensor? weight=None, int ignore_index=-100, str reduction="mean", bool soft_label=False, int axis=-1, bool use_softmax=True, float label_smoothing=0.0)
  doc: >
    Minus the log-probability of each label, which is a class's number or, with soft_label, a
    distribution. The mean is weighted by each label's weight.
  domain: floating
  promotion: each
  amp: wide
  composite: true

- op: _log_likelihood
  args: (Tensor x, Indices label, int axis)
  doc: The element of log_softmax(x) that each label names, in the compute dtype. The labels keep the axis.
  domain: floating
  composite: true
  infer_meta: true
  kernel: log_likelihood_kernel(x, label)
  accepts: {cpu: "log_likelihood_accepts(x, axis)"}
  deferrable: true
  batch: leading
  backward: {x: "_log_likelihood_backward(grad, x, label, axis)"}

- op: _log_likelihood_backward
  args: (Tensor grad, Tensor x, Indices label, int axis)
  doc: The gradient of _log_likelihood.
  domain: floating
  promotion: each
  composite: true
  infer_meta: true
  kernel: log_likelihood_backward_kernel(grad, x, label)
  accepts: {cpu: "log_likelihood_backward_accepts(x, axis)"}
  deferrable: true
  batch: leading

- op: binary_cross_entropy_with_logits
  namespace: nn.functional
  args: (Tensor logit, Tensor label, Tensor? weight=None, str reduction="mean", Tensor? pos_weight=None)
  doc: The cross-entropy of sigmoid(logit) with the label, with no overflow.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: _logistic_loss
  args: (Tensor x, Tensor y, Operand weight)
  doc: weight * y * softplus(-x) + (1 - y) * softplus(x).
  domain: floating
  pointwise: math::logistic_loss
  accuracy: special
  derivative:
    x: t * ((1 - y) * sigmoid(x) - weight * y * sigmoid(-x))
    y: t * ((weight - 1) * softplus(where(x > 0, -x, x), 1, inf) - where(x > 0, x, weight * x))
    weight: t * y * softplus(where((y == 0) & isinf(x), 0, -x), 1, inf)
