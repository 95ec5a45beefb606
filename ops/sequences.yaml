# Dynamic programmes over sequences.

- op: ctc_loss
  namespace: nn.functional
  args: (Tensor log_probs, Indices labels, Indices input_lengths, Indices label_lengths, int blank=0, str reduction="mean", *, bool zero_infinity=False)
  doc: >
    Connectionist temporal classification of [time, batch, classes] logits, which need not be
    normalised. The mean first divides by the labels' lengths.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: _ctc
  args: (Tensor x, Indices labels, Indices durations, Indices lengths, int blank)
  doc: >
    Minus the log-probability of each row of labels, from [batch, time, classes] log-probabilities.
  domain: floating
  promotion: wide
  composite: true
  infer_meta: ctc_meta(x, labels, durations, lengths)
  accepts: {cpu: "ctc_accepts(x)"}
  batch: joined
  backward: {x: "multiply(expand_dims(negative(grad), {1, 2}), _ctc_shares(x, labels, durations, lengths, blank))"}

- op: _ctc_shares
  args: (Tensor x, Indices labels, Indices durations, Indices lengths, int blank)
  doc: The share of that probability whose paths emit each class at each time, or 0 if there is no path.
  domain: floating
  promotion: wide
  composite: true
  infer_meta: ctc_shares_meta(x, labels, durations, lengths)
  accepts: {cpu: "ctc_shares_accepts(x)"}
  batch: parts

- op: rnnt_loss
  namespace: nn.functional
  args: (Tensor input, Indices label, Indices input_lengths, Indices label_lengths, int blank=0, float fastemit_lambda=0.001, str reduction="mean")
  doc: >
    The transducer loss of [batch, time, labels + 1, classes] log-probabilities. The gradient of
    emitting a label is multiplied by 1 + fastemit_lambda.
  domain: floating
  promotion: wide
  amp: wide
  composite: true

- op: edit_distance
  namespace: nn.functional
  args: (Indices input, Indices label, bool normalized=True, int[]? ignored_tokens=None, Indices? input_length=None, Indices? label_length=None)
  doc: >
    Levenshtein's distance between each row of input and of label, as a column of the default float.
    If normalized, it is divided by the label's length.
  composite: true

- op: gather_tree
  namespace: nn.functional
  args: (Tensor ids, Indices parents)
  doc: The whole sequences of a beam search, from the [time, batch, beam] choices and their parents.
  composite: true

- op: viterbi_decode
  namespace: text
  args: (Tensor potentials, Tensor transition_params, Indices lengths, bool include_bos_eos_tag=True)
  doc: >
    The best score and its path of tags, for [batch, time, tags] scores and those from each tag to
    each. Paths are filled up with 0 to the greatest length. With include_bos_eos_tag, the last row
    of the transitions scores the first tag, and the row before it the last.
  domain: floating
  promotion: wide
  returns: Tensor[]
  fields: [scores, paths]
  composite: true
