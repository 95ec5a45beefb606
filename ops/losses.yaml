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

- op: _cross_entropy
  args: (Tensor x, Indices label, Tensor? weight, int ignore_index, int axis, str reduction)
  doc: >
    cross_entropy of logits and plain labels, which keep the axis. The divisor is what the losses
    were divided by. Neither it nor the weight has a gradient.
  domain: floating
  promotion: each
  composite: labelled_loss
  infer_meta: cross_entropy_meta(x, label, weight, axis, reduction)
  results: [loss, divisor]
  accepts: {cuda: "cross_entropy_accepts(x, weight)"}
  batch: refused
  backward: {x: "_cross_entropy_backward(grad_loss, x, label, weight, divisor, ignore_index, axis)"}

- op: _cross_entropy_backward
  args: (Tensor? grad, Tensor x, Indices label, Tensor? weight, Tensor divisor, int ignore_index, int axis)
  doc: The gradient of _cross_entropy.
  domain: floating
  promotion: each
  composite: true
  infer_meta: cross_entropy_backward_meta(grad, x, label, weight, divisor, axis)
  accepts: {cuda: "cross_entropy_backward_accepts(grad, x, weight)"}
  deferrable: true
  batch: parts

- op: _log_likelihood
  args: (Tensor x, Indices label, int axis)
  doc: The element of log_softmax(x) that each label names, in the compute dtype. The labels keep the axis.
  domain: floating
  keeps_float8: true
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
  keeps_float8: true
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

- op: nll_loss
  namespace: nn.functional
  args: (Tensor input, Indices label, Tensor? weight=None, int ignore_index=-100, str reduction="mean")
  doc: Minus each label's log-probability, with the classes along the second axis.
  domain: floating
  amp: wide
  composite: true

- op: _binary_cross_entropy
  args: (Tensor x, Tensor y)
  doc: The loss of one element, with each logarithm at least -100.
  domain: floating
  formula: -(y * maximum(log(x), -100) + (1 - y) * maximum(log1p(-x), -100))
  backward:
    x: grad * (x - y) / maximum(x * (1 - x), 1e-12)
    y: grad * (maximum(log1p(-x), -100) - maximum(log(x), -100))

- op: binary_cross_entropy
  namespace: nn.functional
  args: (Tensor input, Tensor label, Tensor? weight=None, str reduction="mean")
  doc: The cross-entropy of probabilities with the label. Each logarithm is at least -100.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: kl_div
  namespace: nn.functional
  args: (Tensor input, Tensor label, str reduction="mean", bool log_target=False)
  doc: label * (log(label) - input). The reduction may also be "batchmean".
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: _huber
  args: (Tensor x, float delta)
  doc: x ** 2 / 2 up to a modulus of delta, and linear beyond.
  domain: inexact
  formula: _real_huber(abs(x), delta)
  result: real
  backward:
    x: grad * where(abs(x) <= delta, x, delta * sign(x))

- op: smooth_l1_loss
  namespace: nn.functional
  args: (Tensor input, Tensor label, str reduction="mean", float delta=1.0, bool is_huber=True)
  doc: Huber's loss of the difference. Without is_huber it is divided by delta.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: margin_ranking_loss
  namespace: nn.functional
  args: (Tensor input, Tensor other, Tensor label, float margin=0.0, str reduction="mean")
  doc: relu(margin - label * (input - other)).
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: hinge_embedding_loss
  namespace: nn.functional
  args: (Tensor input, Tensor label, float margin=1.0, str reduction="mean")
  doc: The input where the label is 1, and relu(margin - input) where it is -1.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: cosine_embedding_loss
  namespace: nn.functional
  args: (Tensor input1, Tensor input2, Tensor label, float margin=0.0, str reduction="mean")
  doc: >
    1 - c where the label is 1 and relu(c - margin) where it is -1, for the real part c of the rows'
    cosine.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: triplet_margin_loss
  namespace: nn.functional
  args: (Tensor input, Tensor positive, Tensor negative, float margin=1.0, float p=2.0, float epsilon=1e-06, bool swap=False, str reduction="mean")
  doc: >
    relu(margin + the distance to positive - that to negative). With swap, positive's distance to
    negative counts if it is less.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: soft_margin_loss
  namespace: nn.functional
  args: (Tensor input, Tensor label, str reduction="mean")
  doc: log(1 + exp(-label * input)).
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: multi_label_soft_margin_loss
  namespace: nn.functional
  args: (Tensor input, Tensor label, Tensor? weight=None, str reduction="mean")
  doc: The mean of binary_cross_entropy_with_logits along the last axis.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: multi_margin_loss
  namespace: nn.functional
  args: (Tensor input, Indices label, int p=1, float margin=1.0, Tensor? weight=None, str reduction="mean")
  doc: >
    The sum of relu(margin - the label's score + each other score) ** p, over the number of classes.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: multi_label_margin_loss
  namespace: nn.functional
  args: (Tensor input, Indices label, str reduction="mean")
  doc: >
    That loss for each of the labels of a row, which end at the first -1, against the other classes.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: poisson_nll_loss
  namespace: nn.functional
  args: (Tensor input, Tensor label, bool log_input=True, bool full=False, float epsilon=1e-08, str reduction="mean")
  doc: >
    Minus the log-probability of a count. With full, Stirling's formula stands for its factorial.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: gaussian_nll_loss
  namespace: nn.functional
  args: (Tensor input, Tensor label, Tensor variance, bool full=False, float epsilon=1e-06, str reduction="mean")
  doc: Minus the log-density of a normal distribution, with its constant if full is set.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: sigmoid_focal_loss
  namespace: nn.functional
  args: (Tensor logit, Tensor label, Tensor? normalizer=None, float alpha=0.25, float gamma=2.0, str reduction="sum")
  doc: >
    The cross-entropy, weighted by alpha for a label of 1, and by the power gamma of the chance of a
    miss.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: dice_loss
  namespace: nn.functional
  args: (Tensor input, Indices label, float epsilon=1e-05)
  doc: >
    The mean of 1 - the Dice coefficient. The classes are the last axis, which has size 1 in the
    label.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: hsigmoid_loss
  namespace: nn.functional
  args: (Tensor input, Indices label, int num_classes, Tensor weight, Tensor? bias=None, Indices? path_table=None, Indices? path_code=None)
  doc: >
    For each row, the sum of the logistic losses along its label's path in a binary tree, which has a
    row of the weight at each inner node. The tree is the complete one, unless path_table lists each
    row's nodes up to the first -1, and path_code its turns.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: npair_loss
  namespace: nn.functional
  args: (Tensor anchor, Tensor positive, Indices labels, float l2_reg=0.002)
  doc: >
    The cross-entropy of the rows' inner products with the pairs that have equal labels, plus a
    quarter of l2_reg times the mean squared norms. Complex rows give the real part of the product.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: margin_cross_entropy
  namespace: nn.functional
  args: (Tensor logits, Indices label, float margin1=1.0, float margin2=0.5, float margin3=0.0, float scale=64.0, *, str reduction="mean")
  doc: >
    The cross-entropy of scale times these cosines, where that of the label's angle t has become
    cos(margin1 * t + margin2) - margin3.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: class_center_sample
  namespace: nn.functional
  args: (Indices label, int num_classes, int num_samples)
  doc: >
    Each label's place in a sample of the classes, and that sample: the labels' own classes in order,
    then random others until there are num_samples.
  returns: Tensor[]
  composite: true
