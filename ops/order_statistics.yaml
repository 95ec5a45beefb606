# Statistics that sort or count.

- op: quantile
  args: (Tensor x, Operand q, int[]? axis=None, bool keepdim=False, str interpolation="linear")
  doc: >
    The value under which the share q lies. A vector of shares gives a first axis. The other
    interpolations are "lower", "higher", "midpoint" and "nearest".
  domain: floating
  promotion: each
  composite: true

- op: nanquantile
  args: (Tensor x, Operand q, int[]? axis=None, bool keepdim=False, str interpolation="linear")
  doc: quantile of the elements that are not NaN.
  domain: floating
  promotion: each
  composite: true

- op: nanmedian
  args: (Tensor x, int[]? axis=None, bool keepdim=False, str mode="avg")
  doc: median of the elements that are not NaN.
  domain: floating
  composite: true

- op: cummax
  args: (Tensor x, int? axis=None)
  doc: The running maximum, and the last place that has it. With no axis, x is flattened.
  domain: ordered
  returns: Tensor[]
  fields: [values, indices]
  composite: true

- op: cummin
  args: (Tensor x, int? axis=None)
  doc: The running minimum, and the last place that has it. With no axis, x is flattened.
  domain: ordered
  returns: Tensor[]
  fields: [values, indices]
  composite: true

- op: _running_extremum
  args: (Tensor x, int axis, bool largest)
  doc: The running maximum or minimum, and the last place that has it.
  domain: ordered
  promotion: wide
  composite: true
  infer_meta: running_extremum_meta(x, axis)
  accepts: {cpu: "running_extremum_accepts(x)"}
  results: [values, places]
  deferrable: true
  batch: leading
  backward:
    x: "_scatter_add(broadcast_to(zeros({}, x.dtype, x.device), x.shape), places, grad_values.value(), axis)"

- op: kthvalue
  args: (Tensor x, int k, int? axis=None, bool keepdim=False)
  doc: The k-th smallest element, from 1, and its place. The axis is the last by default.
  domain: ordered
  returns: Tensor[]
  fields: [values, indices]
  composite: true

- op: mode
  args: (Tensor x, int axis=-1, bool keepdim=False)
  doc: The smallest of the most common elements, and its last place.
  domain: ordered
  returns: Tensor[]
  fields: [values, indices]
  composite: true

- op: unique_consecutive
  args: (Tensor x, int? axis=None)
  doc: One of each run of equal elements or slices, the run of each, and the lengths of the runs.
  returns: Tensor[]
  fields: [values, inverse_indices, counts]
  composite: true

- op: _numbers_up_to
  args: (Indices x)
  doc: The int64 numbers from 0 to the greatest element of x.
  composite: true
  batch: refused

- op: bincount
  args: (Indices x, Tensor? weights=None, int minlength=0)
  doc: How often each integer from 0 on is in a vector, or the sum of its weights.
  composite: true

- op: histogram
  args: (Tensor input, int bins=100, float min=0.0, float max=0.0, Tensor? weight=None, bool density=False)
  doc: >
    The count or the total weight in each of equal bins. If min and max are 0, the data give them.
  domain: ordered
  promotion: each
  composite: true

- op: histogram_bin_edges
  args: (Tensor input, int bins=100, float min=0.0, float max=0.0)
  doc: The edges of those bins.
  domain: floating
  composite: true
