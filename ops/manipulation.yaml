- op: broadcast_arrays
  args: (Tensor[] *arrays)
  doc: Read-only views of the tensors in their common shape. Each keeps its dtype.
  promotion: each
  returns: Tensor[]
  composite: true

- op: concat
  args: (Tensor[] arrays, /, *, int? axis=0)
  doc: The tensors joined along an axis, in their common dtype; flattened first if the axis is None.
  composite: true

- op: _concat
  args: (Tensor[] arrays, int axis, int[] sizes)
  doc: concat, given each tensor's size along an axis that is not negative.
  deferrable: true
  infer_meta: concat_meta(arrays, axis)
  kernel: concat_kernel(arrays, axis)
  batch: leading
  linear: jointly
  backward: {arrays: "split(grad, sizes, axis)"}

- op: stack
  args: (Tensor[] arrays, /, *, int axis=0)
  doc: Tensors of one shape joined along a new axis, in their common dtype.
  composite: true

- op: unstack
  args: (Tensor x, /, *, int axis=0)
  doc: A view for each position along the axis.
  returns: Tensor[]
  composite: true

- op: split
  args: (Tensor x, Sections num_or_sections, int axis=0)
  doc: Views of that many equal pieces, or of pieces with the listed sizes, one of which may be -1.
  returns: Tensor[]
  composite: true

- op: expand_dims
  args: (Tensor x, /, int[] axis=0)
  doc: A view with new axes of size 1 at these positions of the result.
  composite: true
  in_place: view

- op: unsqueeze
  args: (Tensor x, int[] axis)
  doc: A view with new axes of size 1, inserted one after another.
  composite: true
  in_place: view

- op: squeeze
  args: (Tensor x, /, int[] axis)
  doc: A view without these axes, which must have size 1.
  composite: true
  in_place: view

- op: flip
  args: (Tensor x, /, *, int[]? axis=None)
  doc: A view with these axes reversed; all of them by default.
  composite: true

- op: moveaxis
  args: (Tensor x, int[] source, int[] destination, /)
  doc: A view with some axes moved, and the others in their old order.
  composite: true
  in_place: view

- op: roll
  args: (Tensor x, /, int[] shift, *, int[]? axis=None)
  doc: The elements shifted cyclically along the axes; in row-major order if none is given.
  composite: true

- op: _rolled
  args: (Tensor x, int[] shifts, bool back)
  doc: roll with a shift for every axis, or its inverse.
  composite: true
  batch: rolled
  linear: jointly
  backward: {x: "_rolled(grad, shifts, !back)"}

- op: repeat
  args: (Tensor x, Counts repeats, /, *, int? axis=None)
  doc: Each position along the axis repeated, all alike or each by its own count; of the flattened x if no axis is given.
  composite: true

- op: _repeated_positions
  args: (Tensor counts)
  doc: Each position of a 1-D tensor of integers, as often as it says.
  composite: true
  batch: refused
  backward: {counts: grad}

- op: tile
  args: (Tensor x, int[] repetitions, /)
  doc: The whole of x repeated along each axis. The shorter of the shape and the repetitions gets leading ones.
  composite: true

- op: diff
  args: (Tensor x, /, *, int axis=-1, int n=1, Tensor? prepend=None, Tensor? append=None)
  doc: The n-th differences of neighbours along the axis, after joining prepend and append to x.
  domain: numeric
  composite: true

- op: as_real
  args: (Tensor x)
  doc: A view with the real and imaginary parts along a new last axis.
  domain: complex
  composite: true

- op: _as_real
  args: (Tensor x)
  doc: as_real, for x that is known to be complex.
  view: true
  backward: {x: _as_complex(grad)}

- op: as_complex
  args: (Tensor x)
  doc: >
    The complex numbers whose parts lie along a last axis of size 2. A view where strides allow;
    bfloat16 is copied to complex64.
  domain: floating
  composite: true

- op: _as_complex
  args: (Tensor x)
  doc: as_complex, for x whose dtype is that of a complex number's parts.
  view: true
  batch: leading
  backward: {x: _as_real(grad)}
