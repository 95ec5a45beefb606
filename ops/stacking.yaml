# More ways to join, split and lay out tensors.

- op: hstack
  args: (Tensor[] x)
  doc: Joins along the second axis, or vectors along their only one.
  composite: true

- op: vstack
  args: (Tensor[] x)
  doc: Joins along the first axis, with vectors as rows.
  composite: true

- op: dstack
  args: (Tensor[] x)
  doc: Joins along the third axis, with vectors as [1, n, 1] and matrices as [m, n, 1].
  composite: true

- op: column_stack
  args: (Tensor[] x)
  doc: Joins along the second axis, with vectors as columns.
  composite: true

- op: block_diag
  args: (Tensor[] inputs)
  doc: The matrices along a diagonal, with zeros around them. A vector is one row.
  composite: true

- op: tensor_split
  args: (Tensor x, Sections num_or_indices, int axis=0)
  doc: Views of this many nearly equal pieces, or of the pieces between these indices.
  returns: Tensor[]
  composite: true

- op: hsplit
  args: (Tensor x, Sections num_or_indices)
  doc: tensor_split along the second axis, or the only one.
  returns: Tensor[]
  composite: true

- op: vsplit
  args: (Tensor x, Sections num_or_indices)
  doc: tensor_split along the first of at least two axes.
  returns: Tensor[]
  composite: true

- op: dsplit
  args: (Tensor x, Sections num_or_indices)
  doc: tensor_split along the third axis.
  returns: Tensor[]
  composite: true

- op: rot90
  args: (Tensor x, int k=1, int[] axes=(0, 1))
  doc: A view, turned k times from the first of the two axes towards the second.
  composite: true

- op: unflatten
  args: (Tensor x, int axis, int[] shape)
  doc: x with these sizes in place of one axis. One of them may be -1.
  composite: true
  in_place: view

- op: unfold
  args: (Tensor x, int axis, int size, int step)
  doc: >
    A view of windows along the axis, whose elements form a new last axis. It is read-only if they
    overlap.
  composite: true

- op: as_strided
  args: (Tensor x, int[] shape, int[] stride, int offset=0)
  doc: >
    The elements at offset + index · stride in the row-major order of x, counted in elements. It is
    a view if x is contiguous and no element is taken twice.
  composite: true

- op: diagflat
  args: (Tensor x, int offset=0)
  doc: A matrix with the flattened x on a diagonal.
  composite: true

- op: tril_indices
  args: (int row, int col, Offset offset=0, *, Device? device=None)
  doc: The rows and the columns of a lower triangle, as [2, count] in row-major order.
  composite: true

- op: triu_indices
  args: (int row, int? col=None, Offset offset=0, *, Device? device=None)
  doc: The rows and the columns of an upper triangle, as [2, count] in row-major order.
  composite: true

- op: logspace
  args: (Scalar start, Scalar stop, int num, float base=10.0, DType? dtype=None, *, Device? device=None)
  doc: The base to the powers linspace(start, stop, num).
  composite: true

- op: vander
  args: (Tensor x, int? n=None, bool increasing=False)
  doc: The first n powers of each element of a vector, as a row.
  domain: numeric
  composite: true

- op: cartesian_prod
  args: (Tensor[] x)
  doc: A row for each choice of one element from each vector. One vector gives a copy.
  composite: true

- op: combinations
  args: (Tensor x, int r=2, bool with_replacement=False)
  doc: A row for each choice of r elements of a vector, in their order.
  composite: true
