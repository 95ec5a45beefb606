- op: linear
  namespace: nn.functional
  args: (Tensor x, Tensor weight, Tensor? bias=None)
  doc: x @ weight + bias, with a weight of shape [in, out].
  domain: inexact
  amp: narrow
  composite: true

- op: pad
  namespace: nn.functional
  args: (Tensor x, int[] pad, str mode="constant", Scalar value=0, str? data_format=None, bool pad_from_left_axis=True)
  doc: >
    Adds the sizes in pad before and after the spatial axes, the last one first. A constant pad may
    instead have a pair for every axis. The other modes are "reflect", "replicate" and "circular".
  composite: true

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
