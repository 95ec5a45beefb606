- op: sort
  args: (Tensor x, /, *, int axis=-1, bool descending=False, bool stable=True)
  doc: The elements in order along the axis. It is always stable, NaN counts as the greatest, and -0 equals 0.
  domain: ordered
  composite: sort_composite(x, axis, descending)

- op: argsort
  args: (Tensor x, /, *, int axis=-1, bool descending=False, bool stable=True)
  doc: The indices that sort x.
  domain: ordered
  composite: argsort_composite(x, axis, descending)

- op: topk
  args: (Tensor x, int k, int? axis=None, bool largest=True, bool sorted=True)
  doc: >
    The k largest or smallest elements along the axis (the last by default) and their indices, always
    in order. NaN counts as the greatest, and the earlier of equal elements comes first.
  domain: ordered
  returns: Tensor[]
  fields: [values, indices]
  composite: topk_composite(x, k, axis, largest)

- op: median
  args: (Tensor x, int? axis=None, bool keepdim=False, str mode="avg")
  doc: >
    The middle element; NaN if there is one. Of two, "avg" takes their mean, in the default float for
    integers, and "min" the lower.
  domain: ordered
  composite: true

- op: searchsorted
  args: (Tensor x1, Operand x2, /, *, str side="left", Indices? sorter=None)
  doc: Where each element of x2 would go in the sorted 1-D x1, or in x1[sorter], with NaN last.
  domain: ordered
  composite: true

- op: unique_values
  args: (Tensor x, /)
  doc: >
    The distinct elements in ascending order, complex ones by real and then imaginary part. Every NaN
    is distinct, and -0 equals 0. The first of equal elements gets the gradient.
  composite: true

- op: unique_counts
  args: (Tensor x, /)
  doc: unique_values, and how often each occurs.
  returns: Tensor[]
  fields: [values, counts]
  composite: true

- op: unique_inverse
  args: (Tensor x, /)
  doc: unique_values, and the indices into them that give x again.
  returns: Tensor[]
  fields: [values, inverse_indices]
  composite: true

- op: unique_all
  args: (Tensor x, /)
  doc: unique_values, where each first occurs in the flattened x, the indices that give x again, and the counts.
  returns: Tensor[]
  fields: [values, indices, inverse_indices, counts]
  composite: true

- op: isin
  args: (Operand x1, Operand x2, /, *, bool invert=False)
  doc: Whether each element of x1 equals some element of x2.
  composite: true

- op: _sort
  args: (Tensor x, bool descending)
  doc: sort along the last axis. The kernel finds no indices.
  domain: ordered
  keeps_float8: true
  composite: sort_rows
  infer_meta: like_meta(x)
  accepts: {cpu: true}
  deferrable: true
  batch: leading

- op: _order
  args: (Tensor x, int count, bool descending)
  doc: The first count indices of a stable sort along the last axis.
  domain: ordered
  infer_meta: order_meta(x, count)
  kernel: order_kernel(x, descending)
  batch: leading

- op: _search
  args: (Tensor sorted, Tensor values, bool right)
  doc: searchsorted, with an equal share of the values for each row of sorted.
  domain: ordered
  infer_meta: search_meta(sorted, values)
  batch: search
