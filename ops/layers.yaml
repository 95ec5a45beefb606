- op: linear
  namespace: nn.functional
  args: (Tensor x, Tensor weight, Tensor? bias=None)
  doc: x @ weight + bias, with a weight of shape [in, out].
  domain: inexact
  promotion: none
  amp: narrow
  composite: true

- op: pad
  namespace: nn.functional
  args: (Tensor x, int[] pad, str mode="constant", Scalar value=0, str? data_format=None, bool pad_from_left_axis=True)
  doc: >
    Adds the sizes in pad before and after the spatial axes, the last one first. A constant pad may
    instead have a pair for every axis. The other modes are "reflect", "replicate" and "circular".
  keeps_float8: true
  composite: true
  infer_meta: pad_meta(x, pad, mode, data_format, pad_from_left_axis)
  kernel: pad_kernel(x, pad, mode, data_format, pad_from_left_axis)
  accepts: {cpu: "pad_accepts(x, pad, mode)"}
  deferrable: true
  batch: parts

- op: embedding
  namespace: nn.functional
  args: (Indices x, Tensor weight, int? padding_idx=None)
  doc: The rows of weight that x names. The row padding_idx reads as zeros.
  composite: true

- op: one_hot
  namespace: nn.functional
  args: (Indices x, int num_classes)
  doc: A last axis in the default dtype, with 1 at each index and 0 elsewhere.
  composite: true

- op: dropout
  namespace: nn.functional
  args: (Tensor x, float p=0.5, int[]? axis=None, bool training=True, str mode="upscale_in_train")
  doc: >
    Zeroes each element with probability p, choosing anew only along axis if it is given. The rest
    are divided by 1 - p; with the mode "downscale_in_infer", inference multiplies by it instead.
  domain: inexact
  composite: true

- op: layer_norm
  namespace: nn.functional
  args: (Tensor x, int[] normalized_shape, Tensor? weight=None, Tensor? bias=None, float epsilon=1e-05)
  doc: Gives the last axes a mean of 0 and a mean squared modulus of 1, then scales and shifts.
  domain: inexact
  promotion: each
  amp: wide
  composite: true

- op: rms_norm
  namespace: nn.functional
  args: (Tensor x, int[] normalized_shape, Tensor? weight=None, float epsilon=1e-05)
  doc: Gives the last axes a mean squared modulus of 1, then scales.
  domain: inexact
  promotion: each
  amp: wide
  composite: true

- op: batch_norm
  namespace: nn.functional
  args: (Tensor x, Tensor running_mean, Tensor running_var, Tensor? weight=None, Tensor? bias=None, bool training=False, float momentum=0.9, float epsilon=1e-05, str data_format="NCHW", bool? use_global_stats=None)
  doc: >
    Normalises each channel. Training uses the batch's mean and biased variance, and moves the
    running ones towards them in place by 1 - momentum.
  domain: inexact
  promotion: each
  writes: true
  composite: true

- op: _normalize
  args: (Tensor x, Tensor? weight, Tensor? bias, int[] axes, int[] laid, bool centred, float epsilon, DType? total=None)
  doc: >
    Normalises along the axes, then scales and shifts by tensors of the shape `laid`, which has the
    rank of x. The mean and the variance have 64-bit parts, keep the axes and carry no gradient.
    `total` is for _normalize_backward.
  domain: inexact
  promotion: each
  composite: normalize_composite(x, weight, bias, axes, laid, centred, epsilon)
  infer_meta: normalize_meta(x, weight, bias, axes, laid, centred, epsilon)
  kernel: normalize_kernel(x, weight, bias, axes, laid, centred, epsilon)
  results: [y, mean, variance]
  accepts: {cpu: "normalize_accepts(x, weight, bias, axes, laid)", cuda: "normalize_accepts(x, weight, bias)"}
  deferrable: true
  batch: normalize
  backward:
    "x, weight, bias": _normalize_backward(grad_y, x, weight, axes, laid, centred, epsilon, total)

- op: _normalize_backward
  args: (Tensor? grad, Tensor x, Tensor? weight, int[] axes, int[] laid, bool centred, float epsilon, DType? total=None)
  doc: The gradients of _normalize. Those of the weight and the bias have the dtype `total`, or else 64-bit parts.
  domain: inexact
  promotion: each
  composite: true
  infer_meta: true
  kernel: normalize_backward_kernel(grad, x, weight, axes, laid, centred, epsilon)
  results: [for_x, for_weight, for_bias]
  accepts: {cpu: "normalize_backward_accepts(grad, x, weight, axes, laid)", cuda: "normalize_backward_accepts(grad, x, weight)"}
  deferrable: true
  batch: parts

- op: _rescale_channels
  args: (Tensor x, Tensor centre, Tensor scale, Tensor shift, int axis)
  doc: (x - centre) * scale + shift, where those three lie along the axis, in the precision of x.
  domain: inexact
  promotion: each
  composite: true
  infer_meta: true
  accepts: {cpu: true}
  deferrable: true
  batch: rescale_channels
  backward:
    x: _rescale_channels(grad, zeros_like(scale), conj(scale), zeros_like(scale), axis)
    "centre, scale, shift": _rescale_channels_backward(grad, x, centre, scale, axis)

- op: _rescale_channels_backward
  args: (Tensor grad, Tensor x, Tensor centre, Tensor scale, int axis)
  doc: The gradients of _rescale_channels for its centre, scale and shift.
  domain: inexact
  promotion: each
  composite: true
  returns: Tensor[]

- op: scaled_dot_product_attention
  namespace: nn.functional
  args: (Tensor query, Tensor key, Tensor value, Tensor? attn_mask=None, float dropout_p=0.0, bool is_causal=False, bool training=True, float? scale=None)
  doc: >
    Attention on [batch, sequence, heads, size]; key and value may have fewer heads. The mask is
    added to the scores, or is True where a key takes part. A query with no keys gives zeros.
  domain: floating
  promotion: each
  amp: narrow
  composite: true

- op: _attention
  args: (Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? draws, float dropout_p, bool causal, float scale)
  doc: >
    Attention in the compute dtype, on operands of one dtype and batch size. The mask has four axes.
    For dropout, draws holds a uint32 for each query and then each key, for each batch and head. The
    moments are each query's largest score and its sum of exp(score - largest), with no gradient.
  domain: floating
  keeps_float8: true
  promotion: each
  composite: true
  infer_meta: attention_meta(query, key, value, mask, draws)
  results: [mixed, moments]
  accepts: {cpu: "attention_accepts(query, key, value)", cuda: "attention_accepts(query, key, value)"}
  deferrable: true
  batch: joined
  backward:
    "query, key, value": _attention_backward(grad_mixed, query, key, value, mask, draws, mixed, moments, dropout_p, causal, scale)
    mask: _attention_mask_backward(grad_mixed, query, key, value, mask, draws, dropout_p, causal, scale)

- op: _attention_backward
  args: (Tensor? grad, Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? draws, Tensor mixed, Tensor moments, float dropout_p, bool causal, float scale)
  doc: The gradients of _attention. Its results only save a kernel some work.
  domain: floating
  keeps_float8: true
  promotion: each
  composite: attention_backward_composite(grad, query, key, value, mask, draws, dropout_p, causal, scale)
  infer_meta: attention_backward_meta(grad, query, key, value, mask, draws, mixed, moments)
  results: [for_query, for_key, for_value]
  accepts: {cpu: "attention_backward_accepts(grad, query, key, value)", cuda: "attention_backward_accepts(grad, query, key, value)"}
  deferrable: true
  batch: joined

- op: _attention_mask_backward
  args: (Tensor? grad, Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor? draws, float dropout_p, bool causal, float scale)
  doc: The gradient of the scores in _attention.
  domain: floating
  promotion: each
  composite: true

- op: group_norm
  namespace: nn.functional
  args: (Tensor x, int num_groups, float epsilon=1e-05, Tensor? weight=None, Tensor? bias=None, str data_format="NCHW")
  doc: Normalises each group of channels of each sample, then scales and shifts each channel.
  domain: inexact
  promotion: each
  amp: wide
  composite: true

- op: instance_norm
  namespace: nn.functional
  args: (Tensor x, *, Tensor? weight=None, Tensor? bias=None, float eps=1e-05, str data_format="NCHW")
  doc: group_norm with a group for each channel.
  domain: inexact
  promotion: each
  amp: wide
  composite: true

- op: local_response_norm
  namespace: nn.functional
  args: (Tensor x, int size, float alpha=0.0001, float beta=0.75, float k=1.0, str data_format="NCHW")
  doc: >
    x / (k + alpha * m) ** beta, where m is the mean squared modulus over size neighbouring
    channels.
  domain: inexact
  promotion: wide
  amp: wide
  composite: true

- op: alpha_dropout
  namespace: nn.functional
  args: (Tensor x, float p=0.5, bool training=True, *, int[]? axis=None)
  doc: Dropout that keeps the mean and the variance of selu's results.
  domain: floating
  promotion: wide
  composite: true

- op: bilinear
  namespace: nn.functional
  args: (Tensor x1, Tensor x2, Tensor weight, Tensor? bias=None)
  doc: x1 @ weight[k] @ x2 + bias[k] for each pair of rows.
  domain: inexact
  promotion: wide
  amp: narrow
  composite: true

- op: label_smooth
  namespace: nn.functional
  args: (Tensor label, Tensor? prior_dist=None, float epsilon=0.1)
  doc: Moves a share epsilon of each distribution to the prior, which is uniform by default.
  domain: floating
  composite: true

- op: sequence_mask
  namespace: nn.functional
  args: (Indices x, int? maxlen=None, DType? dtype=None)
  doc: A last axis that is 1 before each length and 0 from there on, in int64 by default.
  composite: true
